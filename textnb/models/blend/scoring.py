"""From a table of blended weights to log scores."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from textnb.labels import Labels
from textnb.models.blend.excerpt import Excerpt
from textnb.models.blend.members import PAIRS, PIECES, WORDS
from textnb.models.blend.mixture import Mixture
from textnb.models.weights import Weights
from textnb.support.arrays import Array, Floats, Matrix
from textnb.support.compiled import kernel
from textnb.text.vocabulary import PIECE, WORD, Vocabulary


class Scaled(NamedTuple):
    """A document's scores are `priors` plus `per_feature` times the sum of its features' weights."""

    scores: Floats  # documents by labels
    priors: Floats  # documents by labels
    per_feature: Floats


def plain_weights(cells: Matrix) -> Weights:
    """Weights that are nothing but their cells."""
    feature_count, label_count = cells.shape
    return Weights(cells, np.zeros((feature_count, 0)), np.zeros((0, label_count)), np.zeros(label_count))


def summed(weights: Weights, matrix: Matrix) -> Floats:
    """A repeated feature counts once."""
    return weights.scores(csr_array((np.ones(matrix.nnz), matrix.indices, matrix.indptr), shape=matrix.shape))


def learnt_log_priors(table: Excerpt) -> Floats:
    """A label whose documents are all left out keeps half of one."""
    documents = table.documents.astype(np.float64)
    documents[documents == 0] = documents[documents > 0].min(initial=table.unit) / 2
    logs: Floats = np.log(documents / documents.sum())
    return logs


def views_of(vocabulary: Vocabulary) -> Array:
    """Exact n-grams, where a model has them, are weighed with the pairs."""
    by_kind = np.full(256, PAIRS, np.uint8)
    by_kind[[WORD, PIECE]] = WORDS, PIECES
    return by_kind.take(vocabulary.kinds())


def best_views(matrix: Matrix, views: Array) -> Array:
    """WORDS for a document that has a word; else PIECES if it has one; else PAIRS."""
    best = np.full(matrix.shape[0], PAIRS, np.uint8)
    _find_best_views(matrix.indices, matrix.indptr, views, best)
    return best


@kernel
def _find_best_views(features: Array, bounds: Array, views: Array, best: Array) -> None:
    for document in range(len(best)):
        for feature in features[bounds[document] : bounds[document + 1]]:
            best[document] = min(best[document], views[feature])
            if best[document] == WORDS:
                break


def length_factors(matrix: Matrix, views: Array) -> Floats:
    """1 / sqrt(features). Pairs of unknown words can only have hit other pairs' buckets, so alone they count 0."""
    factors: Floats = (best_views(matrix, views) != PAIRS) / np.sqrt(np.maximum(np.diff(matrix.indptr), 1))
    return factors


def scaled(sums: Floats, matrix: Matrix, table: Excerpt, mixture: Mixture, labels: Labels) -> Scaled:
    """`sums` are those of the blended weights. A document with no evidence gets the priors."""
    lengths, log_priors = length_factors(matrix, table.views), learnt_log_priors(table)
    biases = log_priors + mixture.label_biases(labels)
    factors = mixture.factors(sums * lengths[:, None] + biases)
    priors = np.where(lengths[:, None] > 0, factors[:, None] * biases, log_priors)
    per_feature = factors * lengths
    return Scaled(priors + per_feature[:, None] * sums, priors, per_feature)
