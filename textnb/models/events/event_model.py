"""What the event models share. Each says only what it counts, and how counts give a word's likelihood."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from textnb.errors import TextnbError
from textnb.labels import Labels, encode_labels
from textnb.models.base import Predictor, require_two_labels
from textnb.models.counts import Counts
from textnb.models.events.derived import Derived
from textnb.models.events.likelihood import Measure, Ratio, Seen, log, with_zeros, zeros
from textnb.models.probability import Priors, checked_alpha, impossible, log_normalised, log_priors
from textnb.models.validation import check_label_count, checked_matrix, checked_weights
from textnb.support.arrays import Array, Floats, Matrix


class EventModel(Predictor):
    """`alpha` is added to every count; 0 gives maximum likelihood. `priors` are learnt unless given."""

    counts_: Counts
    # -1 where `likelihood` is that of the word under the other labels, and so counts against this one.
    direction: ClassVar[int] = 1

    def __init__(self, alpha: float = 1.0, *, priors: Priors = None) -> None:
        self.alpha = alpha
        self.priors = priors

    @staticmethod
    def events(matrix: Matrix) -> Matrix:
        """What the model counts in each document."""
        return matrix

    @abstractmethod
    def likelihood(self, seen: Seen) -> Ratio:
        """P(word | label). Its logarithm must split into a word's part and a label's where `together` is 0."""

    def word_weight(self, seen: Seen, measure: Measure = log) -> Floats:
        """What one event of a word adds to a label's score."""
        return self.direction * measure(self.likelihood(seen)) - self.absent_weight(seen, measure)

    def absent_weight(self, seen: Seen, measure: Measure = log) -> Floats:
        """What a word adds by being absent. `empty_score` sums it over the vocabulary, so a present word undoes it."""
        return np.zeros(())

    def empty_score(self, cells: Seen, cell_labels: Array, labels: Seen, measure: Measure = log) -> Floats:
        """Each label's log likelihood of a document with no words, from its cells and its totals."""
        return np.zeros(len(labels.documents))

    @property
    def learns_priors(self) -> bool:
        return self.priors is None

    def log_priors(self, labels: Labels, documents: Array) -> Floats:
        return log_priors(
            "uniform" if self.priors is None and not self.learns_priors else self.priors, labels, documents
        )

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._become(self._checked_tally(X, y, sample_weight))

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn more. New labels may come at any time, and new features as further columns."""
        counts = self._checked_tally(X, y, sample_weight)
        if classes is not None:
            counts += Counts.empty(encode_labels(classes)[0])
        if self.__sklearn_is_fitted__():
            if counts.feature_count < self.n_features_in_:
                raise self._wrong_width(counts.feature_count)
            counts = self.counts_ + counts
        return self._become(counts)

    def forget(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Take back rows that were learnt. Refused if a count would go negative."""
        self._require_fitted()
        return self._become((self.counts_ - self._checked_tally(X, y, sample_weight)).without_empty_labels())

    def merge(self, other: Self) -> Self:
        """Add what a model of the same kind has learnt from the same columns."""
        self._require_fitted()
        if type(other) is not type(self):
            raise TextnbError(f"a {type(other).__name__} cannot be merged into a {type(self).__name__}")
        other._require_fitted()
        return self._become(self.counts_ + other.counts_)

    def tally(self, matrix: Matrix, labels: Labels, codes: Array, weights: Floats | None) -> Counts:
        """The counts of a matrix that is known to be valid."""
        return Counts.tally(self.events(matrix), labels, codes, weights)

    def with_counts(self, counts: Counts) -> Self:
        """Another model with these settings."""
        return type(self)(**self.get_params())._become(counts)

    @property
    def labels(self) -> Labels:
        self._require_fitted()
        return self.counts_.labels

    @property
    def n_features_in_(self) -> int:
        self._require_fitted()
        return self.counts_.feature_count

    @property
    def class_count_(self) -> Floats:
        self._require_fitted()
        return self.counts_.documents / self.counts_.unit

    @property
    def class_log_prior_(self) -> Floats:
        return self.log_priors(self.labels, self.class_count_)

    def predict_joint_log_proba(self, X: Any) -> Floats:
        """log P(label) + log P(document | label)."""
        return self.scores(self._checked_input(X))

    def predict_log_proba(self, X: Any) -> Floats:
        return self.posterior(self.scores(self._checked_input(X)))

    def scores(self, matrix: Matrix) -> Floats:
        """Joint log probabilities of a matrix that is known to be valid."""
        events, (logs, zero_factors) = self.events(matrix), self._derived().weights
        if zero_factors is None:
            return logs.scores(events)
        return with_zeros(logs.scores(events), zero_factors.scores(events))

    def posterior(self, scores: Floats) -> Floats:
        """Log probabilities from scores; the priors where every label is impossible."""
        require_two_labels(self.labels)
        if self.alpha == 0:
            scores = np.where(impossible(scores)[:, None], self.class_log_prior_, scores)
        return log_normalised(scores)

    def seen(self, features: Array, labels: Array) -> Seen:
        """The counts of each of these features with the label beside it."""
        return self._derived().seen(features, labels)

    def evidence(self, features: Array, labels: Array) -> Floats:
        """What one event of each feature says for the label beside it: the log likelihood, which may be infinite."""
        ratio = self.likelihood(self.seen(features, labels))
        return self.direction * np.where(zeros(ratio), -np.inf, log(ratio))

    def absence(self, features: Array) -> Floats | None:
        """What each label scores for every word but these being absent, if the model counts that."""
        return None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = tags.classifier_tags.poor_score = True
        return tags

    def _become(self, counts: Counts) -> Self:
        checked_alpha(self.alpha)
        if len(counts.labels):
            self.log_priors(counts.labels, counts.documents)
        self.counts_, self._cache = counts, Derived(type(self)(**self.get_params()), counts)
        return self

    def _derived(self) -> Derived:
        """Kept until the counts or the settings change."""
        self._require_fitted()
        if self._cache.model.alpha != self.alpha or self._cache.model.priors is not self.priors:
            self._become(self.counts_)
        return self._cache

    def _checked_tally(self, X: Any, y: Any, sample_weight: Any) -> Counts:
        matrix, (labels, codes) = checked_matrix(X), encode_labels(y)
        check_label_count(matrix.shape[0], len(codes))
        if 0 in matrix.shape:
            raise TextnbError(f"found 0 feature(s) (shape={matrix.shape}) while a minimum of 1 is required.")
        weights = checked_weights(sample_weight, len(codes))
        if weights is not None and not weights.any():
            raise TextnbError("every sample weight is zero, so there is nothing to learn")
        return self.tally(matrix, labels, codes, weights)

    def _checked_input(self, X: Any) -> Matrix:
        self._require_fitted()
        matrix = checked_matrix(X)
        if matrix.shape[1] != self.n_features_in_:
            raise self._wrong_width(matrix.shape[1])
        return matrix

    def _wrong_width(self, width: int) -> TextnbError:
        expected = f"{type(self).__name__} is expecting {self.n_features_in_} features as input"
        return TextnbError(f"X has {width} features, but {expected}")
