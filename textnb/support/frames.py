"""The one adapter for the frames and columns of pandas, Polars and Arrow, none of which is imported until it is met."""

import contextlib
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from textnb.errors import TextnbError

if TYPE_CHECKING:
    import pyarrow as pa

Column: TypeAlias = Iterable[Any]  # a list, an iterator, an array, or a column of a frame
Documents: TypeAlias = Iterable[Any]  # a column of texts or of dicts, a frame, a dict of columns, or a 2-D array


def column_names(frame: object) -> list[Any] | None:
    """None for anything but a data frame."""
    names = getattr(frame, "column_names", getattr(frame, "columns", None))
    return None if names is None else list(names)


def named_columns(documents: Any) -> dict[str, Any] | None:
    """The columns of a frame or of a dict of columns; None for anything else."""
    if isinstance(documents, Mapping):
        if any(isinstance(column, str) or not isinstance(column, Iterable) for column in documents.values()):
            raise TextnbError("expected a list of documents, not one dict; put it in a list")
        keys = list(documents)
    elif (names := column_names(documents)) is None:
        return None
    else:
        keys = names
    if len(set(map(str, keys))) < len(keys):
        twice = next(str(key) for place, key in enumerate(keys) if str(key) in map(str, keys[:place]))
        raise TextnbError(f"two columns are named {twice!r}; rename one")
    columns = {str(key): documents[key] for key in keys}
    if len(lengths := set(map(len, columns.values()))) > 1:
        raise TextnbError(f"the columns have from {min(lengths):,} to {max(lengths):,} rows; give them one length")
    return columns


def arrow_column(column: object) -> "pa.ChunkedArray | None":
    """A column of pandas, Polars or Arrow as a chunked array. None for anything that holds Python objects."""
    is_array = hasattr(column, "__arrow_c_array__")
    if not (is_array or hasattr(column, "__arrow_c_stream__")) or hasattr(column, "columns"):
        return None
    if str(getattr(column, "dtype", "")).lower() == "object":
        return None
    import pyarrow as pa

    with contextlib.suppress(pa.ArrowException, OverflowError, UnicodeError):  # such as categories of several types
        array = pa.chunked_array([column] if is_array else column)
        # Few of Arrow's functions take Polars' string views.
        if pa.types.is_dictionary(array.type) and pa.types.is_string_view(array.type.value_type):
            return array.cast(pa.dictionary(array.type.index_type, pa.large_string()))
        return array.cast(pa.large_string()) if pa.types.is_string_view(array.type) else array
    return None


def is_missing(value: object) -> bool:
    """None, NaN, or one of pandas' missing values."""
    return value is None or type(value).__name__ in ("NAType", "NaTType") or value != value
