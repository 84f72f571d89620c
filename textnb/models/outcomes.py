"""How predictions turned out, in a few numbers for each document, however many labels there are."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from textnb.examples import Targets
from textnb.labels import Labels
from textnb.support.arrays import Array, Flags, Floats


class Outcomes(NamedTuple):
    """Labels are places in `labels`, which may go beyond the model's."""

    labels: Labels
    truth: Array
    predicted: Array
    confidence: Floats
    truth_probability: Floats
    log_odds: Floats  # of the last label against the first, which ranks documents where there are two

    @property
    def right(self) -> Flags:
        right: Flags = self.truth == self.predicted
        return right

    @classmethod
    def of(cls, model_labels: Labels, log_probabilities: Floats, targets: Targets) -> "Outcomes":
        targets.check_count(len(log_probabilities))
        labels = model_labels | targets.labels
        places, truth = labels.places_of(model_labels), labels.places_of(targets.labels)[targets.codes]
        columns = np.full(len(labels), -1)
        columns[places] = np.arange(len(places))
        rows, best, true_columns = np.arange(len(truth)), log_probabilities.argmax(axis=1), columns[truth]
        return cls(
            labels,
            truth,
            places[best],
            np.exp(log_probabilities[rows, best]),
            np.where(true_columns < 0, 0, np.exp(log_probabilities[rows, true_columns])),
            log_probabilities[:, -1] - log_probabilities[:, 0] if len(labels) == 2 else np.zeros(len(truth)),
        )

    @classmethod
    def joined(cls, parts: Sequence["Outcomes"]) -> "Outcomes":
        labels, columns = Labels.union(part.labels for part in parts), []
        for own, truth, predicted, *rest in parts:
            places = labels.places_of(own)
            columns.append((places[truth], places[predicted], *rest))
        return cls(labels, *map(np.concatenate, zip(*columns, strict=True)))

    def take(self, rows: Array) -> "Outcomes":
        labels, *columns = self
        return Outcomes(labels, *(np.asarray(column)[rows] for column in columns))
