"""From a model's probabilities to each row's label, and whether it is accepted."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from textnb.classifier.predictions import Predictions
from textnb.labelling.several import without_doubtful
from textnb.labelling.shares import reweighted


class Sought(NamedTuple):
    """A label that goes to every row in which its probability reaches the cut-off."""

    place: int
    cut_off: float


class Rule(NamedTuple):
    min_confidence: float = 0.0
    factors: tuple[float, ...] | None = None  # for each label, to move the probabilities to the corpus's own shares
    sought: Sought | None = None
    least_probability: float = 0.0  # with several labels a document, of each that is given

    @property
    def needs_probabilities(self) -> bool:
        return self.factors is not None or self.sought is not None

    def applied(self, found: Predictions) -> Predictions:
        if self.needs_probabilities:
            found = self._chosen_again(found)
        if found.chosen is not None and self.least_probability:
            found = without_doubtful(found, found.chosen, self.least_probability)
        return replace(found, unsure=found.unsure | (found.confidence < self.min_confidence))

    def _chosen_again(self, found: Predictions) -> Predictions:
        own = found.probabilities
        assert own is not None
        probabilities = own if self.factors is None else reweighted(own, np.array(self.factors))
        best = probabilities.argmax(axis=1)
        if self.sought:
            best[own[:, self.sought.place] >= self.sought.cut_off] = self.sought.place
        words = found.words
        if words is not None:  # they spoke for the label that the model chose
            words = [line if same else "" for line, same in zip(words, best == found.best, strict=True)]
        confidence = probabilities[np.arange(len(best)), best]
        return replace(found, best=best, confidence=confidence, probabilities=probabilities, words=words)
