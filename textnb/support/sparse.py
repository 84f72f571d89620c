"""Moving and dropping the columns of a sparse matrix, several times faster than SciPy's indexing."""

import functools

import numpy as np
from numpy import uint64
from scipy.sparse import csr_array

from textnb.support.arrays import Array, Flags, Matrix
from textnb.support.compiled import kernel


def with_columns(matrix: Matrix, columns: Array, width: int) -> Matrix:
    """The matrix with column c as `columns[c]`, or without it where that is negative. Entries keep their order."""
    values, indices, bounds = np.empty_like(matrix.data), np.empty(matrix.nnz, np.int32), np.zeros_like(matrix.indptr)
    columns = columns.astype(np.int32, copy=False)
    renumber(matrix.data, matrix.indices, matrix.indptr, columns, values, indices, bounds)
    return csr_array((values[: bounds[-1]], indices[: bounds[-1]], bounds), shape=(matrix.shape[0], width))


def unchecked_matrix(values: Array, columns: Array, bounds: Array, width: int) -> Matrix:
    """Of arrays that a kernel of ours has filled. SciPy's checks would be a fifth of what a short text costs."""
    matrix: Matrix = csr_array.__new__(csr_array)
    vars(matrix).update(_attributes(len(bounds) - 1, width), data=values, indices=columns, indptr=bounds)
    return matrix


@functools.lru_cache
def _attributes(rows: int, columns: int) -> dict[str, object]:
    """What SciPy keeps for a matrix of this shape, besides its arrays."""
    return {name: value for name, value in vars(no_entries(rows, columns)).items() if not isinstance(value, np.ndarray)}


def positions(marked: Flags) -> Array:
    """For `with_columns`: the place of each marked column among the marked ones, and -1 for the rest."""
    return np.where(marked, np.cumsum(marked, dtype=np.int32) - 1, -1)


def no_entries(rows: int, columns: int) -> Matrix:
    return csr_array((np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(rows + 1, np.int32)), (rows, columns))


def divided(matrix: Matrix, divisor: float) -> Matrix:
    """As floats. It shares the matrix's indices."""
    return csr_array((matrix.data / divisor, matrix.indices, matrix.indptr), shape=matrix.shape)


def row_of_each_entry(matrix: Matrix) -> Array:
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


@kernel
def renumber(
    values: Array,
    indices: Array,
    bounds: Array,
    columns: Array,
    new_values: Array,
    new_indices: Array,
    new_bounds: Array,
) -> None:
    """The arrays are those of two CSR matrices of one size, and `columns` has an entry for each old index."""
    filled = 0
    for row in range(len(bounds) - 1):
        for entry in range(bounds[row], bounds[row + 1]):
            column = columns[uint64(indices[uint64(entry)])]
            new_indices[uint64(filled)], new_values[uint64(filled)] = column, values[uint64(entry)]
            filled += column >= 0
        new_bounds[row + 1] = filled
