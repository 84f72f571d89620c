"""Each member's score for each label of some documents, and the few labels that a scoresheet keeps of them."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy import uint64

from textnb.models.blend.excerpt import Excerpt
from textnb.models.blend.members import MEMBERS, RANKING, VIEWS, WORDS, CellArrays, add_members
from textnb.models.blend.scoresheet import Rows, bands_of
from textnb.models.blend.scoring import best_views, length_factors
from textnb.support.arrays import Array, Matrix
from textnb.support.compiled import kernel, prefetch

SCORES = len(VIEWS) * len(MEMBERS)  # for each label of a document
_VIEW_COUNT, _WIDTH = len(VIEWS), len(MEMBERS)
_RANKING = np.tile(RANKING, len(VIEWS))
_SCORES_AT_ONCE = 1 << 18  # as many as fit the processor's cache
_LOOK_AHEAD = 8


def member_scores(table: Excerpt, matrix: Matrix) -> Iterator[Array]:
    """The sum of each member's weights in each view, a block at a time: documents by labels by SCORES."""
    cells, label_count = table.cells, len(table.documents)
    weights = CellArrays(table.member_weights(), cells.indices, cells.indptr)
    step = max(_SCORES_AT_ONCE // (label_count * SCORES), 1)
    for start in range(0, matrix.shape[0], step):
        bounds = matrix.indptr[start : start + step + 1]
        scores = np.empty((len(bounds) - 1, label_count, SCORES), np.float32)
        _sum_members(matrix.indices, bounds, table.views, weights, scores.reshape(len(scores), -1))
        yield scores


def mixed(scores: Array, shares: Array) -> Array:
    """Documents by labels, from a block of scores and a share for each of SCORES."""
    sums: Array = scores.reshape(-1, SCORES) @ shares.astype(np.float32).ravel()
    return sums.reshape(scores.shape[:2])


def scored_rows(
    table: Excerpt, matrix: Matrix, blocks: Iterable[Array], truth: Array, svm_sums: Array | None = None
) -> Rows:
    """Of documents that the table lacks, from their `member_scores`. They weigh 1 or 0, and are nameless, not fair."""
    count, label_count, lengths = len(truth), len(table.documents), length_factors(matrix, table.views)
    bands, averaging = bands_of(label_count), np.full(label_count, 1 / label_count, np.float32)
    ranks = bands[:-1] + np.arange(count)[:, None] % np.diff(bands)  # each band's labels take turns to stand for it
    codes = np.empty((count, len(bands)), np.int32)
    scores = np.empty((count, len(bands), SCORES + (svm_sums is not None)), np.float32)
    codes[:, 0], start = truth, 0
    for block in blocks:
        span, places = slice(start, start + len(block)), np.arange(len(block))
        if label_count == len(bands):  # every label is a candidate, so their order does not matter
            codes[span, 1:] = (truth[span, None] + bands[1:]) % label_count
        else:
            weaknesses = mixed(block, -_RANKING)
            weaknesses[places, truth[span]] = np.inf
            codes[span, 1:] = np.argsort(weaknesses, axis=1)[places[:, None], ranks[span]]
        _pick(block, codes[span], averaging @ block, lengths[span].astype(np.float32), scores[span])
        start += len(block)
    if svm_sums is not None:
        margins = np.take_along_axis(svm_sums, codes, axis=1) - svm_sums.mean(axis=1, keepdims=True)
        scores[:, :, SCORES] = margins * lengths[:, None]
    nameless, no = np.zeros(count, np.uint64), np.zeros(count, np.bool_)
    weights = np.where((lengths > 0) & (table.documents[truth] > 0), 1.0, 0.0)
    return Rows(codes.T, scores.T, weights, nameless, nameless, no, best_views(matrix, table.views) != WORDS)


@kernel
def _sum_members(features: Array, bounds: Array, views: Array, weights: CellArrays, scores: Array) -> None:
    """`weights.values` is cells by members, every feature is a row of it, and a document has SCORES for each label."""
    last = len(features) - 1
    for document in range(len(scores)):
        sums = scores[document]
        for place in range(len(sums)):
            sums[place] = 0
        for entry in range(bounds[document], bounds[document + 1]):
            prefetch(weights.bounds, uint64(features[uint64(min(entry + 2 * _LOOK_AHEAD, last))]))
            ahead = uint64(weights.bounds[uint64(features[uint64(min(entry + _LOOK_AHEAD, last))])])
            prefetch(weights.values, ahead * uint64(_WIDTH))
            prefetch(weights.labels, ahead)
            feature = uint64(features[uint64(entry)])
            view = uint64(views[feature])
            for cell in range(uint64(weights.bounds[feature]), uint64(weights.bounds[feature + uint64(1)])):
                add_members(sums, uint64(weights.labels[cell]) * uint64(_VIEW_COUNT) + view, weights.values, cell)


@kernel
def _pick(scores: Array, codes: Array, means: Array, factors: Array, picked: Array) -> None:
    """The scores of each document's labels in `codes`, less their `means` over all labels, and times its factor."""
    for document in range(len(codes)):
        mean, factor = means[document], factors[document]
        for candidate in range(codes.shape[1]):
            own, out = scores[document, codes[document, candidate]], picked[document, candidate]
            for place in range(SCORES):
                out[place] = (own[place] - mean[place]) * factor
