"""Summing the rows of a sparse matrix by label. SciPy's product does the same in twice the time."""

import numpy as np
from numpy import uint64
from scipy.sparse import csc_array

from textnb.support.arrays import Array, Matrix, bounds_of, narrowed
from textnb.support.compiled import kernel, prefetch

_LOOK_AHEAD = 16


def summed_by_label(
    matrix: Matrix, codes: Array, label_count: int, factors: Array | None = None, rows: Array | None = None
) -> Matrix:
    """Features by labels, from a valid matrix. Its values, and any factor for each row, are whole and not negative.

    There is a code for each row, unless `rows` gives the row of each code.
    """
    order = np.argsort(codes.astype(np.min_scalar_type(label_count)), kind="stable")
    entries = matrix.nnz
    if rows is not None:
        order, entries = rows[order], int(np.diff(matrix.indptr)[rows].sum())
    factors = np.ones(matrix.shape[0], np.int64) if factors is None else factors.astype(np.int64, copy=False)
    room = min(entries, matrix.shape[1] * label_count) + 1
    sums, features, bounds = np.empty(room, np.int64), np.empty(room, np.int32), np.zeros(label_count + 1, np.int64)
    groups, scratch = bounds_of(np.bincount(codes, minlength=label_count)), np.zeros(matrix.shape[1], np.int64)
    _sum(matrix.data, matrix.indices, matrix.indptr, factors, order, groups, scratch, sums, features, bounds)
    filled = bounds[-1]
    return csc_array((sums[:filled], features[:filled], narrowed(bounds)), (matrix.shape[1], label_count)).tocsr()


@kernel
def _sum(
    values: Array,
    columns: Array,
    row_bounds: Array,
    factors: Array,
    order: Array,
    groups: Array,
    scratch: Array,
    sums: Array,
    features: Array,
    bounds: Array,
) -> None:
    """Label i has the rows `order[groups[i]:groups[i + 1]]`. A sum leaves 0 only once, so it is listed only once."""
    filled, last = 0, len(columns) - 1
    for label in range(len(groups) - 1):
        for row in order[groups[label] : groups[label + 1]]:
            for entry in range(row_bounds[row], row_bounds[row + 1]):
                prefetch(scratch, uint64(columns[uint64(min(entry + _LOOK_AHEAD, last))]))
                feature, amount = uint64(columns[uint64(entry)]), values[uint64(entry)] * factors[row]
                features[uint64(filled)] = feature
                filled += (scratch[feature] == 0) & (amount > 0)
                scratch[feature] += max(amount, 0)
        for place in range(bounds[label], filled):
            sums[place], scratch[uint64(features[place])] = scratch[uint64(features[place])], 0
        bounds[label + 1] = filled
