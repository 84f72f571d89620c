"""Names for the arrays that pass between layers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
Matrix: TypeAlias = Any  # a scipy.sparse.csr_array; SciPy ships no types


def bounds_of(lengths: Any) -> Array:
    """Where each of some consecutive runs starts, and then where the last one ends."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=bounds[1:], dtype=np.int64)
    return bounds


def narrowed(bounds: Array) -> Array:
    """As 32-bit numbers where they fit, or SciPy would widen the column indices to match."""
    return bounds.astype(np.int32) if bounds[-1] < 2**31 else bounds


def arrow_column(column: Any) -> Any:
    """A column of pandas, Polars or Arrow as a plain chunked array. None for anything that holds Python objects."""
    is_array = hasattr(column, "__arrow_c_array__")
    if not (is_array or hasattr(column, "__arrow_c_stream__")) or hasattr(column, "columns"):
        return None
    if str(getattr(column, "dtype", "")).lower() == "object":
        return None
    import pyarrow as pa

    array = pa.chunked_array([column] if is_array else column)
    if pa.types.is_dictionary(array.type):  # Arrow cannot decode one whose values are string views
        values = pa.large_string() if pa.types.is_string_view(array.type.value_type) else array.type.value_type
        return array.cast(pa.dictionary(array.type.index_type, values)).cast(values)
    return array.cast(pa.large_string()) if pa.types.is_string_view(array.type) else array
