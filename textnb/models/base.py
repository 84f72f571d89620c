"""What every classifier offers once it can give log probabilities."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from textnb.errors import TextnbError
from textnb.labels import Labels, encode_labels
from textnb.models.validation import check_label_count, checked_weights
from textnb.support.arrays import Array, Floats
from textnb.support.estimator import Estimator


class Predictor(Estimator, ABC):
    @property
    @abstractmethod
    def labels(self) -> Labels:
        """The labels learnt so far."""

    @abstractmethod
    def predict_log_proba(self, X: Any) -> Floats:
        """Documents by labels, in the order of `classes_`."""

    @property
    def classes_(self) -> Array:
        return self.labels.array

    def predict_proba(self, X: Any) -> Floats:
        probabilities: Floats = np.exp(self.predict_log_proba(X))
        return probabilities

    def predict(self, X: Any) -> Array:
        """The likeliest label of each document; in a tie, the first in `classes_`."""
        best = self.predict_log_proba(X).argmax(axis=1)
        predicted: Array = self.classes_[best]
        return predicted

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of documents that are given their true label."""
        best = self.predict_log_proba(X).argmax(axis=1)
        truth, codes = encode_labels(y)
        check_label_count(len(best), len(codes))
        both = self.labels | truth
        right = both.places(self.labels.names)[best] == both.places(truth.names)[codes]
        return float(np.average(right, weights=checked_weights(sample_weight, len(codes))))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        tags.target_tags.required = True
        return tags


def require_two_labels(labels: Labels) -> None:
    if len(labels) < 2:
        known = f"only the label {labels.names[0]!r} (one class)" if len(labels) else "no label"
        raise TextnbError(f"the model knows {known}; a second label is needed, so learn documents with another")
