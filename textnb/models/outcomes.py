"""How predictions turned out, in a few numbers for each document, however many labels there are."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from textnb.examples import Targets
from textnb.labels import Labels
from textnb.models.probability import log_sigmoid
from textnb.support.arrays import Array, Flags, Floats, Matrix
from textnb.support.sparse import row_of_each_entry, with_columns

NO_LABEL = -1


class LabelSets(NamedTuple):
    """The true and the given labels of documents that may have any number. All are documents by labels."""

    truth: Matrix
    predicted: Matrix  # holds their probabilities
    truth_probabilities: Matrix  # of each true label; 0 for one that the model lacks

    def hits(self) -> Matrix:
        hits: Matrix = self.truth.multiply(self.predicted.astype(bool))
        return hits

    def moved(self, places: Array, width: int) -> "LabelSets":
        return LabelSets._make(with_columns(marks, places, width) for marks in self)


class Outcomes(NamedTuple):
    """Labels are places in `labels`, which may go beyond the model's.

    With several labels a document, `sets` has them. Then `predicted` is the likeliest label, `truth` is the same if
    that is true and otherwise NO_LABEL, and `truth_probability` is that of being right about every label.
    """

    labels: Labels
    truth: Array
    predicted: Array
    confidence: Floats
    truth_probability: Floats
    log_odds: Floats  # of the last label against the first, which ranks documents where there are two
    sets: LabelSets | None = None

    @property
    def right(self) -> Flags:
        """Marks the documents that were given just their true labels."""
        if self.sets is None:
            return self.best_is_right
        true, given, hits = (
            np.diff(marks.indptr) for marks in (self.sets.truth, self.sets.predicted, self.sets.hits())
        )
        right: Flags = (hits == true) & (hits == given)
        return right

    @property
    def best_is_right(self) -> Flags:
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
    def of_sets(cls, model_labels: Labels, log_odds: Floats, chosen: Matrix, targets: Targets) -> "Outcomes":
        """`log_odds` are of each of the model's labels against the rest, and `chosen` has the labels given."""
        targets.check_count(len(log_odds))
        labels = model_labels | targets.labels
        places, rows, best = labels.places_of(model_labels), np.arange(len(log_odds)), log_odds.argmax(axis=1)
        truth = with_columns(targets.matrix, labels.places_of(targets.labels), len(labels))
        is_true = truth[:, places].toarray()
        is_possible = is_true.sum(axis=1) == np.diff(truth.indptr)  # it has no label that the model lacks
        columns = np.full(len(labels), -1)
        columns[places] = np.arange(len(places))
        true_columns = columns[truth.indices]
        chances = np.exp(log_sigmoid(log_odds[row_of_each_entry(truth), true_columns])) * (true_columns >= 0)
        probabilities = csr_array((chances, truth.indices.copy(), truth.indptr), truth.shape)
        return cls(
            labels,
            np.where(is_true[rows, best], places[best], NO_LABEL),
            places[best],
            np.exp(log_sigmoid(log_odds[rows, best])),
            np.exp(log_sigmoid(np.where(is_true, log_odds, -log_odds)).sum(axis=1)) * is_possible,
            np.zeros(len(rows)),
            LabelSets(truth, with_columns(chosen, places, len(labels)), probabilities),
        )

    @classmethod
    def joined(cls, parts: Sequence["Outcomes"]) -> "Outcomes":
        labels, columns, sets = Labels.union(part.labels for part in parts), [], []
        for part in parts:
            places = labels.places_of(part.labels)
            columns.append((np.append(places, NO_LABEL)[part.truth], places[part.predicted], *part[3:-1]))
            if part.sets:
                sets.append(part.sets.moved(places, len(labels)))
        joined = LabelSets._make(vstack(marks, "csr") for marks in zip(*sets, strict=True)) if sets else None
        return cls._make([labels, *map(np.concatenate, zip(*columns, strict=True)), joined])

    def take(self, rows: Array) -> "Outcomes":
        sets = self.sets and LabelSets._make(marks[rows] for marks in self.sets)
        return Outcomes._make([self.labels, *(column[rows] for column in self[1:-1]), sets])
