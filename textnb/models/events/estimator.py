"""An event model is a formula: what it counts, and how counts give a word's likelihood. It also takes a matrix."""

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from textnb.encoded import Encoded
from textnb.errors import TextnbError
from textnb.examples import Examples
from textnb.labels import Labels, encode_labels
from textnb.models.counts import Counts
from textnb.models.events.likelihood import Measure, Ratio, Seen, log
from textnb.models.events.model import Events
from textnb.models.events.validation import checked_matrix
from textnb.models.memory import Memory
from textnb.models.predictor import Predictor, require_two_labels
from textnb.models.probability import Priors, checked_alpha
from textnb.models.protocol import Change
from textnb.support.arrays import Floats, Matrix
from textnb.support.frames import Column, Documents, column_names

if TYPE_CHECKING:
    from sklearn.utils import Tags


class EventModel(Predictor):
    """A subclass gives `likelihood`, and whichever other hooks differ."""

    counts_: Counts

    # -1 where `likelihood` is that of the word under the other labels, and so counts against this one.
    direction: ClassVar[int] = 1
    default_priors: ClassVar[str | None] = None
    weighs_absence: ClassVar[bool] = False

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

    def likelihood_of_absence(self, seen: Seen) -> Ratio:
        """P(no such word | label), for a model that `weighs_absence`."""
        return Ratio(1.0, 1.0)

    def absent_weight(self, seen: Seen, measure: Measure = log) -> Floats:
        return measure(self.likelihood_of_absence(seen))

    def word_weight(self, seen: Seen, measure: Measure = log) -> Floats:
        """What one event of a word adds. Scoring starts with every word absent, so a present one undoes that."""
        return self.direction * measure(self.likelihood(seen)) - self.absent_weight(seen, measure)

    def fit(self, X: Documents, y: Column, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the rows of the matrix `X` under the labels `y`, each with any `sample_weight` of 0 or more."""
        self._become(self._tally(X, y, sample_weight))
        vars(self).pop("feature_names_in_", None)
        if (names := column_names(X)) and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, object)
        return self

    def partial_fit(
        self, X: Documents, y: Column, classes: Column | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn more rows, which may bring new labels, and new features as further columns.

        Parameters
        ----------
        X, y, sample_weight : as for `fit`
        classes : labels to list in `classes_` before any row has them; this is optional
        """
        if not self.__sklearn_is_fitted__():
            counts = self.fit(X, y, sample_weight).counts_
        elif (more := self._tally(self._in_order(X), y, sample_weight)).feature_count < self.n_features_in_:
            raise self._wrong_width(more.feature_count)
        else:
            counts = self.counts_ + more
        return self._become(counts if classes is None else counts + Counts.empty(encode_labels(classes)[0]))

    def forget(self, X: Documents, y: Column, sample_weight: ArrayLike | None = None) -> Self:
        """Take back rows `X` that were learnt with these `y` and `sample_weight`. No count may go negative."""
        self._require_fitted()
        return self._become((self.counts_ - self._tally(self._in_order(X), y, sample_weight)).without_empty_labels())

    def merge(self, other: Self) -> Self:
        """Add what `other`, a model of the same class, has learnt from the same columns."""
        self._require_fitted()
        if type(other) is not type(self):
            raise TextnbError(f"a {type(other).__name__} cannot be merged into a {type(self).__name__}")
        other._require_fitted()
        self._check_names(list(getattr(other, "feature_names_in_", ())))
        return self._become(self.counts_ + other.counts_)

    @property
    def labels(self) -> Labels:
        return self._model().labels

    @property
    def n_features_in_(self) -> int:
        return self._model().memory.counts.feature_count

    @property
    def class_count_(self) -> Floats:
        """The weight of each label's documents, in the order of `classes_`."""
        return self._model().memory.counts.sizes

    @property
    def class_log_prior_(self) -> Floats:
        """The natural logarithm of each label's prior, in the order of `classes_`."""
        return self._model().log_priors.copy()

    @property
    def feature_count_(self) -> Floats:
        """The counts, with a row for each label and a column for each feature."""
        return np.array(self._model().counts.cells.T.toarray())

    @property
    def feature_log_prob_(self) -> Floats:
        """log P(feature | label), as labels by features; for the complement model, the weights."""
        labels, features = np.indices((len(self.labels), self.n_features_in_))
        return self._model().evidence(features.ravel(), labels.ravel()).reshape(labels.shape)

    def predict_joint_log_proba(self, X: Documents) -> Floats:
        """log P(label) + log P(document | label), with a row for each row of `X` and a column for each label."""
        model, matrix = self._model(), checked_matrix(self._in_order(X))
        if matrix.shape[1] != self.n_features_in_:
            raise self._wrong_width(matrix.shape[1])
        return model.scores(Encoded.of(matrix))

    def predict_log_proba(self, X: Documents) -> Floats:
        """The natural logarithm of `predict_proba(X)`."""
        scores = self.predict_joint_log_proba(X)
        require_two_labels(self.labels)
        return self._model().posterior(scores)

    def __sklearn_tags__(self) -> "Tags":
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = tags.classifier_tags.poor_score = True
        return tags

    def _become(self, counts: Counts) -> Self:
        blank = Events.of(type(self).__name__, type(self)(checked_alpha(self.alpha), priors=self.priors))
        self._events, self.counts_ = blank.fitted(Memory(counts=counts), Change()), counts
        return self

    def _model(self) -> Events:
        """Kept until the counts or the settings change."""
        self._require_fitted()
        if self._events.formula.alpha != self.alpha or self._events.formula.priors is not self.priors:
            self._become(self.counts_)
        return self._events

    def _tally(self, X: Documents, y: Column, sample_weight: ArrayLike | None) -> Counts:
        matrix, targets = checked_matrix(X), Examples(X, y, sample_weight).targets().of_kind(multi_label=False)
        targets.check_count(matrix.shape[0])
        if 0 in matrix.shape:
            raise TextnbError(f"found 0 feature(s) (shape={matrix.shape}) while a minimum of 1 is required.")
        if not targets.weights_or_ones().any():
            raise TextnbError("every sample weight is zero, so there is nothing to learn")
        return Counts.tally(self.events(matrix), targets)

    def _in_order(self, X: Documents) -> Documents:
        self._check_names(column_names(X) or [])
        return X

    def _check_names(self, names: list[object]) -> None:
        for place, (given, learnt) in enumerate(zip(names, getattr(self, "feature_names_in_", ()), strict=False)):
            if given != learnt:
                raise TextnbError(
                    "The feature names should match those that were passed during fit: "
                    f"column {place + 1} is {given!r}, and was {learnt!r}; order them as in feature_names_in_"
                )

    def _wrong_width(self, width: int) -> TextnbError:
        expected = f"{type(self).__name__} is expecting {self.n_features_in_} features as input"
        return TextnbError(f"X has {width} features, but {expected}")
