"""Fitting batches whose columns differ, as those of JSON or of several inputs may, to one set of columns."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from textnb.errors import TextnbError
from textnb.support.arrow import as_text

_TYPED_NAME = b"textnb.name"


class ColumnsChangedError(TextnbError):
    def __init__(self, column: str) -> None:
        super().__init__(
            f"the column {column!r} is new, or has changed its type, after the output has begun; "
            "write JSON Lines, or use files in place of pipes"
        )


def schema_of(cells: Sequence[str], kinds: Sequence[pa.DataType]) -> pa.Schema:
    """A column with no name goes by its number, and a repeated name gets that number too."""
    fields: dict[str, pa.Field] = {}
    for number, kind in enumerate(kinds, 1):
        cell = cells[number - 1] if number <= len(cells) else str(number)
        name = cell if cell.strip() else str(number)
        while name in fields:
            name += f".{number}"
        fields[name] = pa.field(name, kind, metadata=None if name == cell else {_TYPED_NAME: cell})
    return pa.schema(fields.values())


def typed_name(field: pa.Field) -> str:
    """As it stood in the header, even if it was blank or repeated."""
    name: bytes = (field.metadata or {}).get(_TYPED_NAME, field.name.encode())
    return name.decode()


def with_types_replaced(kind: pa.DataType, replacements: Mapping[pa.DataType, pa.DataType]) -> pa.DataType:
    """Also inside lists and records."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(with_types_replaced(field.type, replacements)) for field in kind])
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        item = kind.value_field.with_type(with_types_replaced(kind.value_type, replacements))
        return pa.list_(item) if pa.types.is_list(kind) else pa.large_list(item)
    return next((new for old, new in replacements.items() if kind == old), kind)


def widest_schema(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """Every column of any, each in a type that holds all its values."""
    fields: dict[str, pa.Field] = {}
    for schema in schemas:
        for field in schema:
            first = fields.get(field.name, field)
            fields[field.name] = first.with_type(_wider(first.type, field.type)).with_nullable(True)
    return pa.schema(fields.values())


def fitted(rows: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """The same values in the columns of `schema`."""
    present = dict(zip(rows.schema.names, rows.columns, strict=True))
    columns = [_converted(present.pop(field.name, pa.nulls(len(rows))), field) for field in schema]
    if present:
        raise ColumnsChangedError(next(iter(present)))
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def fitted_together(batches: Sequence[pa.RecordBatch]) -> list[pa.RecordBatch]:
    schema = widest_schema(batch.schema for batch in batches)
    return [fitted(batch, schema) for batch in batches]


def _wider(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    try:
        both = pa.unify_schemas([pa.schema({"": one}), pa.schema({"": other})], promote_options="permissive")
    except pa.ArrowException:
        return pa.string()
    return both[0].type


def _converted(column: pa.Array, field: pa.Field) -> pa.Array:
    if column.type == field.type:
        return column
    if field.type in (pa.string(), pa.large_string()):
        return pc.if_else(column.is_valid(), as_text(column), pa.nulls(len(column), pa.string())).cast(field.type)
    if _wider(field.type, column.type) == field.type:
        with contextlib.suppress(pa.ArrowException):
            return column.cast(field.type)
    raise ColumnsChangedError(field.name)
