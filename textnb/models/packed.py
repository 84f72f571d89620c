"""Very large tables of few labels, with a byte for each cell's label where SciPy needs four.

Kernels read either kind of table by the same names. For SciPy's own operations, `unpacked` makes a matrix.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy import uint64
from scipy.sparse import csr_array

from textnb.support.arrays import Array, Matrix, bounds_of, narrowed
from textnb.support.compiled import kernel, prefetch

LEAST_CELLS = 16_000_000
_MOST_LABELS = 256
_ROWS_AT_ONCE = 1 << 16
_LOOK_AHEAD = 16


@dataclass(frozen=True, eq=False)
class Packed:
    data: Array
    indices: Array
    indptr: Array
    shape: tuple[int, int]

    @property
    def nnz(self) -> int:
        return len(self.data)


Cells: TypeAlias = "Matrix | Packed"  # features by labels


def label_type(cell_count: int, label_count: int) -> type[np.integer]:
    return np.uint8 if cell_count >= LEAST_CELLS and label_count <= _MOST_LABELS else np.int32


def cells_of(values: Array, labels: Array, bounds: Array, label_count: int) -> Cells:
    """Packed, if it is large and its labels are bytes."""
    shape = len(bounds) - 1, label_count
    if labels.dtype == label_type(len(values), label_count) == np.uint8:
        return Packed(values, labels, bounds, shape)
    return csr_array((values, labels, bounds), shape)


def unpacked(cells: Cells) -> Matrix:
    return csr_array((cells.data, cells.indices, cells.indptr), cells.shape) if isinstance(cells, Packed) else cells


def in_blocks(cells: Cells) -> Iterator[Matrix]:
    """The rows in turn, a few at a time, for work that SciPy would copy the whole table for. There is at least one."""
    for start in range(0, max(cells.shape[0], 1), _ROWS_AT_ONCE):
        bounds = cells.indptr[start : start + _ROWS_AT_ONCE + 1]
        span = slice(bounds[0], bounds[-1])
        yield csr_array((cells.data[span], cells.indices[span], bounds - bounds[0]), (len(bounds) - 1, cells.shape[1]))


def copied_rows(cells: Cells, rows: Array, kind: type[np.integer]) -> tuple[Array, Array, Array]:
    """The values, the labels of this kind, and the bounds of a table of these rows."""
    bounds = narrowed(bounds_of(cells.indptr[1:][rows] - cells.indptr[:-1][rows]))
    values, labels = np.empty(bounds[-1], cells.data.dtype), np.empty(bounds[-1], kind)
    _copy_rows(cells.data, cells.indices, cells.indptr, rows.astype(np.int64, copy=False), values, labels)
    return values, labels, bounds


def rows_of(cells: Cells, rows: Array) -> Cells:
    return cells_of(*copied_rows(cells, rows, cells.indices.dtype.type), cells.shape[1])


def values_at(cells: Cells, rows: Array, labels: Array) -> Array:
    """For each of these rows, which are at least one, with the label beside it."""
    if isinstance(cells, Packed):
        distinct, rows = np.unique(rows, return_inverse=True)
        cells = rows_of(cells, distinct)
    return np.asarray(unpacked(cells)[rows, labels])


@kernel
def _copy_rows(values: Array, labels: Array, bounds: Array, rows: Array, new_values: Array, new_labels: Array) -> None:
    """The first three are a valid table that has these rows, and the last two have room for their cells."""
    filled, last = uint64(0), len(rows) - 1
    for place in range(len(rows)):
        prefetch(bounds, uint64(rows[min(place + 2 * _LOOK_AHEAD, last)]))
        ahead = uint64(bounds[uint64(rows[min(place + _LOOK_AHEAD, last)])])
        prefetch(values, ahead)
        prefetch(labels, ahead)
        cell, end = uint64(bounds[uint64(rows[place])]), uint64(bounds[uint64(rows[place] + 1)])
        while cell < end:
            new_values[filled], new_labels[filled] = values[cell], labels[cell]
            cell += uint64(1)
            filled += uint64(1)
