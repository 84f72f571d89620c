"""What every classifier offers once it can give log probabilities."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from textnb.errors import TextnbError
from textnb.examples import Examples, checked_weights
from textnb.labels import Labels
from textnb.models.outcomes import Outcomes
from textnb.support.arrays import Array, Flags, Floats
from textnb.support.estimator import Estimator
from textnb.support.frames import Column, Documents

if TYPE_CHECKING:
    from sklearn.utils import Tags


class Predictor(Estimator, ABC):
    @property
    @abstractmethod
    def labels(self) -> Labels:
        """The labels learnt so far."""

    @abstractmethod
    def predict_log_proba(self, X: Documents) -> Floats:
        """Documents by labels, in the order of `classes_`."""

    @property
    def classes_(self) -> Array:
        """The labels that it has learnt."""
        return self.labels.array

    def predict_proba(self, X: Documents) -> Floats:
        """The probability of each label: a row for each document in `X`, and a column for each of `classes_`."""
        probabilities: Floats = np.exp(self.predict_log_proba(X))
        return probabilities

    def predict(self, X: Documents) -> Array:
        """The likeliest label of each document in `X`. A tie goes to the first in `classes_`."""
        best = self.predict_log_proba(X).argmax(axis=1)
        predicted: Array = self.classes_[best]
        return predicted

    def outcomes(self, examples: Examples) -> Outcomes:
        """How the predictions for some labelled documents turn out."""
        return Outcomes.of(self.labels, self.predict_log_proba(examples.documents), examples.targets())

    def has_learnt(self, examples: Examples) -> Flags:
        """Marks the examples that are known to have been learnt. A model of a matrix keeps no record of them."""
        return np.zeros(len(examples.targets()), np.bool_)

    def score(self, X: Documents, y: Column, sample_weight: ArrayLike | None = None) -> float:
        """The share of the documents `X` that get their true label in `y`, each weighted by any `sample_weight`."""
        right = self.outcomes(Examples(X, y)).right
        return float(np.average(right, weights=checked_weights(sample_weight, len(right))))

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        tags.target_tags.required = True
        return tags


def require_two_labels(labels: Labels) -> None:
    if len(labels) < 2:
        known = f"only the label {labels.names[0]!r} (one class)" if len(labels) else "no label"
        raise TextnbError(f"the model knows {known}; a second label is needed, so learn documents with another")
