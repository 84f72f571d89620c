"""Columns of numbers, dense or sparse, in the one form that kernels read."""

from typing import NamedTuple

import numpy as np

from textnb.support.arrays import Array, Floats, Matrix
from textnb.support.compiled import inlined


class Entries(NamedTuple):
    """Column c has the floats `bits[bounds[c]:bounds[c + 1]]`, in the `rows` beside them or else in every row."""

    bits: Array
    rows: Array
    bounds: Array

    @classmethod
    def of(cls, numbers: Floats | Matrix) -> "Entries":
        if not isinstance(numbers, np.ndarray):
            by_column = numbers.tocsr()
            return cls(
                by_column.data.view(np.int64), by_column.indices.astype(np.int32), by_column.indptr.astype(np.int64)
            )
        width, length = numbers.shape
        return cls(numbers.ravel().view(np.int64), np.arange(length, dtype=np.int32), np.arange(width + 1) * length)


@inlined
def column_of(entries: Entries, column: int) -> tuple[Array, Array]:
    """The bits of its floats, and their rows."""
    start, end = entries.bounds[column], entries.bounds[column + 1]
    return entries.bits[start:end], entries.rows[start:end] if len(entries.rows) == len(entries.bits) else entries.rows
