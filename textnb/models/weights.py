"""The one scoring path: a sparse table of weights applied to a sparse matrix of events."""

from typing import NamedTuple

import numpy as np
from numpy import uint64
from scipy.sparse import csr_array

from textnb.support.arrays import Array, Floats, Matrix, bounds_of, narrowed
from textnb.support.compiled import kernel, prefetch

_LOOK_AHEAD = 12
_PAD_RATIO = 4


class _Sparse(NamedTuple):
    values: Floats
    columns: Array
    bounds: Array

    @classmethod
    def of(cls, matrix: Matrix) -> "_Sparse":
        kind = np.float32 if matrix.dtype == np.float32 else np.float64
        return cls(matrix.data.astype(kind, copy=False), matrix.indices, matrix.indptr)


class Weights(NamedTuple):
    """One event of feature f adds `cells[f, c] + feature_factors[f] @ label_factors[:, c]` to label c's score.

    A feature has a cell only for the labels that it was seen with, so millions of features by hundreds of labels
    fit in memory. Smoothing gives the rest a weight too, but one that splits into those few factors.
    """

    cells: Matrix  # features by labels, with sorted indices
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

    def scores(self, events: Matrix) -> Floats:
        """Documents by labels. A document's scores do not depend on the others, to the last bit."""
        assert events.shape[1] == self.cells.shape[0] == len(self.feature_factors)
        assert self.label_factors.shape == (self.feature_factors.shape[1], self.cells.shape[1])
        scores = np.tile(self.bias, (events.shape[0], 1))
        sums = np.empty(len(self.label_factors))
        _add_scores(_Sparse.of(events), _Sparse.of(self.cells), self.feature_factors, self.label_factors, sums, scores)
        return scores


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
def _add_scores(
    events: _Sparse,
    cells: _Sparse,
    feature_factors: Floats,
    label_factors: Floats,
    sums: Floats,
    scores: Floats,
) -> None:
    """Both matrices are valid, and the columns of `events` are rows of `cells`."""
    label_count, last = scores.shape[1], len(events.columns) - 1
    for document in range(len(scores)):
        row = scores[document]
        for factor in range(len(sums)):
            sums[factor] = 0.0
        for entry in range(events.bounds[document], events.bounds[document + 1]):
            prefetch(cells.bounds, uint64(events.columns[uint64(min(entry + 2 * _LOOK_AHEAD, last))]))
            ahead = uint64(cells.bounds[uint64(events.columns[uint64(min(entry + _LOOK_AHEAD, last))])])
            prefetch(cells.values, ahead)
            prefetch(cells.values, ahead + uint64(label_count - 1))
            prefetch(cells.columns, ahead)
            feature, amount = uint64(events.columns[uint64(entry)]), events.values[uint64(entry)]
            start, end = uint64(cells.bounds[feature]), uint64(cells.bounds[feature + uint64(1)])
            if end - start == label_count:  # common words have every label, and this loop is vectorised
                for label in range(label_count):
                    row[label] += amount * cells.values[start + uint64(label)]
            else:
                for cell in range(start, end):
                    row[uint64(cells.columns[cell])] += amount * cells.values[cell]
            for factor in range(len(sums)):
                sums[factor] += amount * feature_factors[feature, factor]
        for factor in range(len(sums)):
            for label in range(label_count):
                row[label] += sums[factor] * label_factors[factor, label]
