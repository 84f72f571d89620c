"""Checks on what users hand to a model. Kernels check no bounds, so nothing reaches them unchecked."""

from typing import Any, cast

import numpy as np
from scipy import sparse

from textnb.errors import TextnbError
from textnb.support.arrays import Array, Matrix
from textnb.support.compiled import kernel


def checked_matrix(matrix: Any) -> Matrix:
    """Documents by features as a valid CSR array of finite amounts from 0. The input is never changed."""
    if hasattr(matrix, "columns") and hasattr(matrix, "sparse"):  # a pandas frame of sparse columns
        matrix = matrix.sparse.to_coo()
    if not sparse.issparse(matrix):
        matrix = np.asarray(matrix)
        if matrix.dtype.kind in "OSU":
            try:
                matrix = matrix.astype(np.float64)
            except ValueError:
                raise TextnbError("this model takes a matrix of counts; for texts, use Classifier") from None
    if matrix.ndim != 2:
        raise TextnbError(f"the matrix has shape {matrix.shape}. Reshape your data to documents by features")
    if matrix.dtype.kind == "c":
        raise TextnbError("Complex data not supported; give a matrix of counts")
    matrix = sparse.csr_array(matrix, dtype=np.float64 if matrix.dtype.kind in "bf" else None)
    try:
        matrix.check_format()
        if (np.diff(matrix.indptr) < 0).any():  # SciPy skips this when the last is 0
            raise ValueError("its row pointers decrease")
    except ValueError as error:
        raise TextnbError(f"the sparse matrix is damaged: {error}") from None
    if not np.isfinite(matrix.data.max(initial=0)):
        raise TextnbError("the matrix holds NaN or inf; give finite counts")
    if matrix.data.min(initial=0) < 0:
        raise TextnbError("Negative values in data; event models take counts, which are never negative")
    if _repeats_a_cell(matrix.indices, matrix.indptr, np.zeros(matrix.shape[1], np.int64)):
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return cast(Matrix, matrix)


@kernel
def _repeats_a_cell(columns: Array, bounds: Array, last_rows: Array) -> bool:
    """SciPy can tell only by sorting every row."""
    for row in range(1, len(bounds)):
        for entry in range(bounds[row - 1], bounds[row]):
            if last_rows[columns[entry]] == row:
                return True
            last_rows[columns[entry]] = row
    return False
