"""From a table of blended weights to log scores."""

import math
from typing import NamedTuple

import numpy as np

from textnb.labels import Labels
from textnb.models.blend.excerpt import Excerpt
from textnb.models.blend.members import OPENINGS, PAIRS, PIECES, WORDS
from textnb.models.blend.mixture import Mixture
from textnb.models.blend.regression import tempering
from textnb.models.packed import Cells
from textnb.models.weights import Weights
from textnb.support.arrays import Array, Floats, Matrix
from textnb.support.compiled import inlined, kernel, signed
from textnb.text.vocabulary import LONG_PIECE, OPENING, PIECE, WORD, Vocabulary

# Deriving the weights of just the features at hand costs as much as deriving so many cells of the whole table:
_CELLS_A_CALL, _CELLS_AN_ENTRY = 10_000, 100
_CELLS_UNNOTICED = 500_000  # so many take a hundredth of a second

_tempering = inlined(tempering)


class Demand:
    """How much a model has been asked. The first answers need not wait for the weights of all its features."""

    def __init__(self, cells: int) -> None:
        self._cells_left = cells - _CELLS_UNNOTICED

    def warrants_all(self, matrix: Matrix) -> bool:
        """Whether, with these documents, deriving all the weights has become the cheaper way."""
        if self._cells_left > 0:
            self._cells_left -= _CELLS_A_CALL + _CELLS_AN_ENTRY * matrix.nnz
        return self._cells_left <= 0


class Scaled(NamedTuple):
    """A document's scores are its priors, plus `per_feature` times the sum of its features' weights."""

    scores: Floats  # documents by labels
    factors: Floats  # of the temper
    per_feature: Floats


class Scaling(NamedTuple):
    """What turns sums of blended weights into log scores. A document with no evidence gets the priors."""

    views: Array
    log_priors: Floats
    biases: Floats  # with the log priors
    temper: tuple[float, float]
    prior_shift: Floats

    @classmethod
    def of(cls, table: Excerpt, mixture: Mixture, labels: Labels, prior_shift: Floats) -> "Scaling":
        log_priors = learnt_log_priors(table)
        return cls(table.views, log_priors, log_priors + mixture.label_biases(labels), mixture.temper, prior_shift)

    def applied(self, sums: Floats, matrix: Matrix) -> Scaled:
        """The scores take the place of the sums."""
        factors, per_feature = np.empty(len(sums)), np.empty(len(sums))
        _scale(matrix.indices, matrix.indptr, *self, sums, factors, per_feature)
        return Scaled(sums, factors, per_feature)

    def priors(self, scaled: Scaled) -> Floats:
        """Documents by labels."""
        tempered = scaled.factors[:, None] * self.biases
        return np.where(scaled.per_feature[:, None] > 0, tempered, self.log_priors) + self.prior_shift


def plain_weights(cells: Cells) -> Weights:
    """Weights that are nothing but their cells."""
    feature_count, label_count = cells.shape
    return Weights(cells, np.zeros((feature_count, 0)), np.zeros((0, label_count)), np.zeros(label_count))


def summed(weights: Weights, matrix: Matrix) -> Floats:
    """A repeated feature counts once."""
    return weights.scores(matrix, once=True)


def learnt_log_priors(table: Excerpt) -> Floats:
    """A label whose documents are all left out keeps half of one."""
    documents = table.documents.astype(np.float64)
    documents[documents == 0] = documents[documents > 0].min(initial=table.unit) / 2
    logs: Floats = np.log(documents / documents.sum())
    return logs


def views_of(vocabulary: Vocabulary) -> Array:
    """Exact n-grams, where a model has them, are weighed with the pairs."""
    by_kind = np.full(256, PAIRS, np.uint8)
    by_kind[[WORD, PIECE, LONG_PIECE, OPENING]] = WORDS, PIECES, PIECES, OPENINGS
    return by_kind.take(vocabulary.kinds())


def best_views(matrix: Matrix, views: Array) -> Array:
    """WORDS for a document that has a word; else PIECES if it has one; else PAIRS."""
    best = np.full(matrix.shape[0], PAIRS, np.uint8)
    _find_best_views(matrix.indices, matrix.indptr, views, best)
    return best


def length_factors(matrix: Matrix, views: Array) -> Floats:
    factors = np.empty(matrix.shape[0])
    _find_length_factors(matrix.indices, matrix.indptr, views, factors)
    return factors


@inlined
def _best_view(features: Array, views: Array) -> int:
    best = PAIRS
    for feature in features:
        best = min(best, signed(views[feature]))
        if best == WORDS:
            break
    return best


@inlined
def _length_factor(features: Array, views: Array) -> float:
    """1 / sqrt(features). Unknown words can only have hit other words' buckets, so alone they count 0."""
    return 0.0 if _best_view(features, views) == PAIRS else 1 / math.sqrt(len(features))


@kernel
def _find_best_views(features: Array, bounds: Array, views: Array, best: Array) -> None:
    for document in range(len(best)):
        best[document] = _best_view(features[bounds[document] : bounds[document + 1]], views)


@kernel
def _find_length_factors(features: Array, bounds: Array, views: Array, factors: Floats) -> None:
    for document in range(len(factors)):
        factors[document] = _length_factor(features[bounds[document] : bounds[document + 1]], views)


@kernel
def _scale(
    features: Array,
    bounds: Array,
    views: Array,
    log_priors: Floats,
    biases: Floats,
    temper: tuple[float, float],
    prior_shift: Floats,
    sums: Floats,
    factors: Floats,
    per_feature: Floats,
) -> None:
    """`sums` has a row for each document of the valid matrix, and a column for each label."""
    for document in range(len(sums)):
        row, length = sums[document], _length_factor(features[bounds[document] : bounds[document + 1]], views)
        highest, total = -np.inf, 0.0
        for label in range(len(row)):
            logit = row[label] * length + biases[label]
            highest, total = max(highest, logit), total + logit
        factor = _tempering(highest - total / len(row), temper)
        factors[document], per_feature[document] = factor, factor * length
        for label in range(len(row)):
            prior = factor * biases[label] if length else log_priors[label]
            row[label] = prior + factor * length * row[label] + prior_shift[label]
