"""Names for the arrays that pass between layers."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    Matrix: TypeAlias = csr_array[Any, tuple[int, int]]
else:
    Matrix = object  # so that mail, which has no matrix, starts without SciPy

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]


def bounds_of(lengths: Array | list[int]) -> Array:
    """Where each of some consecutive runs starts, and then where the last one ends."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=bounds[1:], dtype=np.int64)
    return bounds


def named_after(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Those whose names have the prefix, without it."""
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def narrowed(bounds: Array) -> Array:
    """As 32-bit numbers where they fit, or SciPy would widen the column indices to match."""
    return bounds.astype(np.int32) if bounds[-1] < 2**31 else bounds
