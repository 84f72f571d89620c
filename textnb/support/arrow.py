"""Arrow arrays to and from Python and NumPy.

`pyarrow.array`, `pyarrow.scalar` and `to_numpy` import pandas wherever it is installed, which would add
half a second to every command. These do not.
"""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from textnb.labels import label_name
from textnb.support.strict_json import strict_json

HALF_PAIR = re.compile("[\ud800-\udfff]")  # a lone surrogate, from JSON or a file name


def from_numpy(values: NDArray[Any], present: NDArray[np.bool_] | None = None) -> pa.Array:
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    validity = None if present is None else from_numpy(present).buffers()[1]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, pa.py_buffer(data)])


def to_numpy(array: pa.Array) -> NDArray[Any]:
    """A view of numbers or truth values that have no nulls."""
    if pa.types.is_boolean(array.type):
        return to_numpy(array.cast(pa.uint8())).view(bool)
    return np.from_dlpack(array)


def cut(data: bytes, offsets: NDArray[Any] | Sequence[int], *, kind: pa.DataType = None) -> pa.Array:
    """The pieces of `data` between the offsets, as strings unless `kind` says otherwise. Nothing is copied."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(offsets, np.int32)), pa.py_buffer(data)]
    return pa.Array.from_buffers(kind or pa.string(), len(offsets) - 1, buffers)


def strings(values: Iterable[str]) -> pa.Array:
    encoded = [_utf8(value) for value in values]
    return cut(b"".join(encoded), np.cumsum([0, *map(len, encoded)]))


def string_lists(lists: Sequence[Collection[str]]) -> pa.Array:
    bounds = from_numpy(np.cumsum([0, *map(len, lists)], dtype=np.int32))
    return pa.ListArray.from_arrays(bounds, strings(chain.from_iterable(lists)))


def string(value: str) -> pa.Scalar:
    return strings([value])[0]


def joined(*parts: pa.Array | str) -> pa.Array:
    """The parts of each row, end to end. A plain string is the same in every row."""
    merged: list[pa.Array] = []
    for constant, run in groupby(parts, lambda part: isinstance(part, str)):
        items = list(run)
        merged += [string("".join(items))] if constant else items
    return pc.binary_join_element_wise(*merged, string(""))


def content(array: pa.Array) -> memoryview:
    """The bytes of all the strings, end to end."""
    _, offsets, data = array.buffers()
    first, last = np.frombuffer(offsets, np.int32)[[array.offset, array.offset + len(array)]]
    return memoryview(data or b"")[first:last].cast("B")


def has_any_of(array: pa.Array, characters: str) -> bool:
    """Whether a string may hold one, going by first bytes. It is many times quicker than a search row by row."""
    data = bytes(content(array))
    return any(character.encode()[:1] in data for character in characters)


def matches(data: bytes, pattern: str) -> bool:
    """Whether the whole of `data` matches. Arrow's engine takes linear time and releases the GIL."""
    whole = cut(data, [0, len(data)], kind=pa.binary())
    return bool(pc.match_substring_regex(whole, rf"\A(?:{pattern})\z")[0].as_py())


def is_string(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        return is_string(kind.value_type)
    return kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def as_text(column: pa.Array) -> pa.Array:
    """Any column as strings. A missing value is empty, and a nested one is JSON."""
    if column.type == pa.string() and not column.null_count:
        return column
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    try:
        column = _dates_as_text(column) if _is_date(column.type) else column.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        return strings(map(cell_text, python_values(column)))
    return pc.coalesce(column, string("")) if column.null_count else column


def python_values(column: pa.Array) -> list[Any]:
    """Where Python's types cannot hold one of its dates, the dates are text."""
    try:
        return list(column.to_pylist())
    except OverflowError:
        valid = column.is_valid().to_pylist()
    values: Iterable[object]
    if pa.types.is_struct(column.type):
        rows = zip(*map(python_values, column.flatten()), strict=True)
        values = (dict(zip(column.type.names, row, strict=True)) for row in rows)
    elif column.type.num_fields:
        values = (cell.is_valid and python_values(cell.values) for cell in column)
    else:
        values = as_text(column).to_pylist()
    return [value if is_valid else None for value, is_valid in zip(values, valid, strict=True)]


def _is_date(kind: pa.DataType) -> bool:
    return bool(pa.types.is_date(kind) or pa.types.is_timestamp(kind))


def _dates_as_text(column: pa.Array) -> pa.Array:
    """Databases store infinity as the greatest number that fits."""
    numbers = column.view(pa.int32() if column.type.bit_width == 32 else pa.int64()).cast(pa.int64())
    greatest = 2 ** (column.type.bit_width - 1) - 1
    least, most = from_numpy(np.array([-greatest, greatest]))
    early, late = pc.less_equal(numbers, least), pc.equal(numbers, most)
    finite = pc.if_else(pc.or_(early, late), pa.nulls(len(column), column.type), column).cast(pa.string())
    return pc.if_else(late, string("infinity"), pc.if_else(early, string("-infinity"), finite))


def cell_text(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, list | dict):
        return strict_json(value, default=str)
    return value.hex() if isinstance(value, bytes) else label_name(value)


def column_of(values: Sequence[Any]) -> pa.Array:
    """A column of numbers or truth values where all are of that kind, and otherwise of strings."""
    kinds = set(map(type, values)) - {type(None)}
    present = np.array([value is not None for value in values], bool)
    if not kinds:
        return pa.nulls(len(values))
    numbers = kinds <= {int, float} and all(abs(value) <= 2**53 for value in values if type(value) is int)
    if numbers or kinds == {bool}:
        return from_numpy(np.array([value or min(kinds, key=str)() for value in values]), present)
    texts = [value or "" for value in values] if kinds == {str} else map(cell_text, values)
    return strings(texts).take(from_numpy(np.arange(len(values)), present))


def one_batch(table: pa.Table) -> pa.RecordBatch:
    columns = [
        column.chunk(0) if column.num_chunks == 1 else pa.concat_arrays(column.chunks or [pa.nulls(0, column.type)])
        for column in table.columns
    ]
    return pa.RecordBatch.from_arrays(columns, schema=table.schema)


def column_or_nulls(rows: pa.RecordBatch, name: str) -> pa.Array:
    """A stretch of JSON records may all lack a key."""
    return rows.column(place) if (place := rows.schema.get_field_index(name)) >= 0 else pa.nulls(len(rows))


def batch_of(columns: dict[str, pa.Array]) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays(list(columns.values()), names=[_utf8(name).decode() for name in columns])


def _utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        return HALF_PAIR.sub("\ufffd", text).encode()
