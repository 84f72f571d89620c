"""The one scoring path: a sparse table of weights applied to a sparse matrix of events."""

from typing import NamedTuple

import numpy as np
from numpy import uint64
from scipy.sparse import csr_array

from textnb.models.packed import Cells
from textnb.support.arrays import Array, Floats, Matrix, bounds_of, narrowed
from textnb.support.compiled import kernel, prefetch

_LOOK_AHEAD = 12
_PAD_RATIO = 4
_ONCE = np.zeros(0)  # in place of the amounts of events, if each is 1


class _Sparse(NamedTuple):
    values: Floats
    columns: Array
    bounds: Array

    @classmethod
    def of(cls, matrix: Cells) -> "_Sparse":
        return cls(_as_floats(matrix.data), matrix.indices, matrix.indptr)


class Weights(NamedTuple):
    """One event of feature f adds `cells[f, c] + feature_factors[f] @ label_factors[:, c]` to label c's score.

    A feature has a cell only for the labels that it was seen with, so millions of features by hundreds of labels
    fit in memory. Smoothing gives the rest a weight too, but one that splits into those few factors.
    """

    cells: Cells  # with sorted indices
    feature_factors: Floats  # features by factors
    label_factors: Floats  # factors by labels
    bias: Floats  # the score of a document with no events

    def padded(self) -> "Weights":
        """The same weights, faster to apply to many documents: rows that are nearly full are filled with zeros."""
        cells, label_count = self.cells, self.cells.shape[1]
        old, lengths = _Sparse.of(cells), np.diff(cells.indptr)
        full = lengths * _PAD_RATIO >= label_count
        bounds = bounds_of(np.where(full, label_count, lengths))
        values, columns = np.zeros(bounds[-1], old.values.dtype), np.empty(bounds[-1], np.int32)
        _pad(old, label_count, _Sparse(values, columns, bounds))
        return self._replace(cells=csr_array((values, columns, narrowed(bounds)), shape=cells.shape))

    def scores(self, events: Matrix, *, once: bool = False) -> Floats:
        """Documents by labels. A document's scores do not depend on the others, to the last bit.

        With `once`, a repeated feature counts once.
        """
        cells, feature_factors, label_factors, bias = self
        (document_count, feature_count), (factor_count, label_count) = events.shape, label_factors.shape
        assert cells.shape == (feature_count, label_count) and feature_factors.shape == (feature_count, factor_count)
        scores, sums = np.empty((document_count, label_count)), np.empty(factor_count)
        amounts = _ONCE if once else _as_floats(events.data)
        table = _as_floats(cells.data), cells.indices, cells.indptr
        _score(amounts, events.indices, events.indptr, *table, feature_factors, label_factors, bias, sums, scores)
        return scores


def _as_floats(values: Array) -> Array:
    """Kernels are compiled for each type that they meet, so they meet only two."""
    return values if values.dtype.char in "fd" else values.astype(np.float64)


@kernel
def _pad(old: _Sparse, label_count: int, new: _Sparse) -> None:
    """Each new row has as many cells as the old one, or one for each label."""
    for feature in range(len(old.bounds) - 1):
        start, first = new.bounds[feature], old.bounds[feature]
        full = new.bounds[feature + 1] - start == label_count
        for label in range(label_count if full else 0):
            new.columns[start + label] = label
        for cell in range(first, old.bounds[feature + 1]):
            place = start + (old.columns[cell] if full else cell - first)
            new.values[place], new.columns[place] = old.values[cell], old.columns[cell]


@kernel
def _score(
    amounts: Floats,
    features: Array,
    bounds: Array,
    cells: Floats,
    cell_labels: Array,
    cell_bounds: Array,
    feature_factors: Floats,
    label_factors: Floats,
    bias: Floats,
    sums: Floats,
    scores: Floats,
) -> None:
    """The first six arrays are two valid matrices, and the columns of the first are rows of the second."""
    label_count, last = scores.shape[1], len(features) - 1
    for document in range(len(scores)):
        row = scores[document]
        for label in range(label_count):
            row[label] = bias[label]
        for factor in range(len(sums)):
            sums[factor] = 0.0
        for entry in range(bounds[document], bounds[document + 1]):
            prefetch(cell_bounds, uint64(features[uint64(min(entry + 2 * _LOOK_AHEAD, last))]))
            ahead = uint64(cell_bounds[uint64(features[uint64(min(entry + _LOOK_AHEAD, last))])])
            prefetch(cells, ahead)
            prefetch(cells, ahead + uint64(label_count - 1))
            prefetch(cell_labels, ahead)
            feature, amount = uint64(features[uint64(entry)]), amounts[uint64(entry)] if len(amounts) else 1.0
            start, end = uint64(cell_bounds[feature]), uint64(cell_bounds[feature + uint64(1)])
            if end - start == label_count:  # common words have every label, and this loop is vectorised
                for label in range(label_count):
                    row[label] += amount * cells[start + uint64(label)]
            else:
                for cell in range(start, end):
                    row[uint64(cell_labels[cell])] += amount * cells[cell]
            for factor in range(len(sums)):
                sums[factor] += amount * feature_factors[feature, factor]
        for factor in range(len(sums)):
            for label in range(label_count):
                row[label] += sums[factor] * label_factors[factor, label]
