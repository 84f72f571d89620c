"""Columns inside columns, named with dots, as in `data.text`. Records may be Arrow's own, or JSON in a string."""

import json
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from textnb.support.arrow import as_text, column_of, has_any_of, is_string

_MOST_DEPTH = 4  # of the names that are offered; any depth may be asked for
_ROWS_FOR_NAMES = 50


def values_of(column: pa.Array) -> list[object]:
    """Lists and dicts where cells hold them, and otherwise None."""
    if not (is_string(column.type) or column.type.num_fields):
        return [None] * len(column)
    return [_parsed(cell) for cell in as_text(column).to_pylist()]


def nested_column(rows: pa.RecordBatch, name: str) -> pa.Array | None:
    """None if no row has it."""
    for outer in rows.schema.names:
        if name.startswith(outer + "."):
            column, keys = rows.column(outer), name[len(outer) + 1 :].split(".")
            while keys and pa.types.is_struct(column.type) and column.type.get_field_index(keys[0]) >= 0:
                column = pc.struct_field(column, [column.type.get_field_index(keys.pop(0))])
            if keys:
                column = column_of([_inside(value, keys) for value in values_of(column)])
            if not pa.types.is_null(column.type):
                return column
    return None


def nested_names(rows: pa.RecordBatch, outer: str, most_rows: int = _ROWS_FOR_NAMES) -> list[str]:
    """Those that the first rows have."""
    column = rows.column(outer).slice(0, most_rows)
    if not column.type.num_fields and not (is_string(column.type) and len(column) and has_any_of(as_text(column), "{")):
        return []
    values = values_of(column)
    return list(dict.fromkeys(name for value in values for name in _names(value, outer, _MOST_DEPTH) if name != outer))


def _names(value: object, name: str, depth: int) -> Iterator[str]:
    if isinstance(value, dict) and depth:
        for key, inner in value.items():
            yield from _names(inner, f"{name}.{key}", depth - 1)
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        yield from _names(value[0], name, depth)
    elif value is not None:
        yield name


def _inside(value: object, keys: Sequence[str]) -> object:
    """In a list, a number picks an item, from 0. Any other key is looked for in every item."""
    if not keys:
        return value
    if isinstance(value, dict):
        whole = ".".join(keys)  # a key may have dots of its own
        return value[whole] if whole in value else _inside(value.get(keys[0]), keys[1:])
    if not isinstance(value, list):
        return None
    if keys[0].isdecimal():
        return _inside(value[int(keys[0])], keys[1:]) if int(keys[0]) < len(value) else None
    found = [each for item in value if isinstance(item, dict) and (each := _inside(item, keys)) is not None]
    if len(found) < 2:
        return next(iter(found), None)
    return [item for each in found for item in (each if isinstance(each, list) else [each])]


def _parsed(cell: str) -> object:
    try:
        return json.loads(cell) if cell.startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return None
