"""JSON Lines. A record that was read as JSON is copied as it was written, with the new keys at its end."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textnb.files.batch import Batch
from textnb.files.writers.base import Writer
from textnb.support.arrow import as_text, content, joined, string


class JsonLinesWriter(Writer):
    def encode(self, batch: Batch, added: pa.RecordBatch) -> memoryview:
        if (written := batch.records.json_lines) is None:
            return content(joined("{", *_members(batch.rows), ",", *_members(added), "}\n"))
        unclosed = pc.binary_slice(pc.ascii_trim_whitespace(written).view(pa.binary()), 0, -1).view(pa.string())
        empty = pc.match_substring_regex(unclosed, r"^\{\s*$") if _may_be_empty(batch.rows) else None
        comma = "," if empty is None else pc.if_else(empty, string(""), string(","))
        return content(joined(unclosed, comma, *_members(added), "}\n"))

    def write(self, encoded: memoryview) -> None:
        self.file.write(encoded)
        self.hand_to_disk()


def _may_be_empty(rows: pa.RecordBatch) -> bool:
    return all(column.null_count for column in rows.columns)


def _members(rows: pa.RecordBatch) -> list[pa.Array | str]:
    parts: list[pa.Array | str] = []
    for name, column in zip(rows.schema.names, rows.columns, strict=True):
        parts += [",", json.dumps(name, ensure_ascii=False) + ":", *_values(column)]
    return parts[1:]


def _values(column: pa.Array) -> list[pa.Array | str]:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if column.type == pa.list_(pa.string()) and not column.null_count and not column.values.null_count:
        items = pa.ListArray.from_arrays(column.offsets, joined('"', _escaped(column.values), '"'))
        return ["[", pc.binary_join(items, string(", ")), "]"]
    kind, cells = column.type, as_text(column)
    known = pc.is_finite(column.cast(pa.float64())) if pa.types.is_floating(kind) else column.is_valid()
    bare = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean, pa.types.is_nested)
    parts = [cells] if any(test(kind) for test in bare) else ['"', _escaped(cells), '"']
    if known.true_count == len(known):
        return parts
    return [pc.coalesce(pc.if_else(known, joined(*parts), string("null")), string("null"))]


def _escaped(cells: pa.Array) -> pa.Array:
    data = np.frombuffer(content(cells), np.uint8)
    special = np.flatnonzero(np.bincount(data[(data < 32) | (data == ord('"')) | (data == ord("\\"))]))
    for character in map(chr, special[::-1]):  # the backslash first
        cells = pc.replace_substring(cells, character, json.dumps(character)[1:-1])
    return cells
