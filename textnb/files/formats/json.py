"""JSON Lines, and JSON arrays."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from textnb.errors import TextnbError
from textnb.files.column_names import HEADER_NAMES
from textnb.files.formats.lines import split_lines
from textnb.files.schemas import with_types_replaced
from textnb.files.source import Block, Records, Source, peek
from textnb.labels import plain_name
from textnb.support.arrow import HALF_PAIR, batch_of, column_of, one_batch, strings, to_numpy
from textnb.support.threads import in_order

_BETWEEN_RECORDS = re.compile(r"[\s,\ufeff]*")
_BETWEEN_ARRAYS = re.compile(r"[\s,\ufeff\[\]]*")
_BETWEEN_ROWS = re.compile(r"[\s,\]]*")
_KEY = re.compile(rb'"([^"\\]{0,100})" ?:')
# Arrow takes strings that look like dates for times, and would spell them its own way.
_TIMES_AS_TYPED = {pa.timestamp("s"): pa.string()}
_WRAPPERS = ("data", "records", "rows", "items", "results", "examples", "documents")
_MOST_KEYS = 1_000
_SAMPLE_BYTES = 1 << 15


class _Object(NamedTuple):
    values: dict[str, Any]
    written: str
    place: str


def read_lines(source: Source) -> Iterator[Records]:
    return in_order(lambda block: _parse_lines(block, source), source.blocks())


def read_array(source: Source) -> Iterator[Records]:
    """An array, a table in one object, or records that follow each other over any number of lines."""
    source.break_after = b"}"  # the whole file may be one line
    is_array, blocks = re.match(rb"\s*\[", source.first_block.data), source.blocks()
    if rows := re.match(rb"\s*\[(?=\s*\[\s*[^\s{[\]])", source.first_block.data):
        blocks = chain([next(blocks).after(rows.end())], blocks)
        return (_as_records(each, source) for each in _objects(blocks, source, _BETWEEN_ROWS, open_arrays=1))
    groups: Iterator[list[_Object]] = filter(None, _objects(blocks, source, _BETWEEN_ARRAYS))
    first = next(groups, [])
    following, groups = peek(groups)
    if not (is_array or following) and len(first) == 1 and (inner := _table_in(_part_of(first[0].values, source))):
        first = [_Object(each, json.dumps(each, ensure_ascii=False), f"record {n}") for n, each in enumerate(inner, 1)]
    elif source.sheet:
        raise TextnbError(f"{source.name}: there is no table under that key; leave out the # and what follows it")
    return (_as_records(records, source) for records in chain([first], groups))


def _part_of(whole: dict[str, Any], source: Source) -> dict[str, Any]:
    """An object may hold several tables, such as "train" and "test", of which one is named as FILE#KEY."""
    tables = [key for key, value in whole.items() if _all_are(dict, value) or _all_are(list, value)]
    if source.sheet in tables:
        return {"data": whole[source.sheet]}
    is_by_column = HEADER_NAMES.intersection(map(plain_name, whole))
    if source.sheet or (len(tables) > 1 and not is_by_column):
        keys = ", ".join(map(repr, tables[:20])) or "none"
        raise TextnbError(f"{source.name}: name one of its tables as FILE#KEY; the keys that hold one are {keys}")
    return whole


def _numbered(row: list[Any]) -> dict[str, Any]:
    return {str(number): cell for number, cell in enumerate(row, 1)}


def _parse_lines(block: Block, source: Source) -> Records:
    lines, table = split_lines(block), _arrow_table(block.data)
    numbers = np.arange(len(lines))
    if table is not None and len(table) != len(lines):
        filled = pc.invert(pc.ascii_is_space(lines))
        lines, numbers = lines.filter(filled), numbers[to_numpy(filled)]
    if table is None or len(table) != len(lines):
        return _as_records(list(chain.from_iterable(_objects([block], source, _BETWEEN_RECORDS))), source)
    return Records(one_batch(table), lambda row: f"line {block.line + numbers[row]}", lines)


def _arrow_table(data: bytes) -> pa.Table | None:
    """None where Arrow cannot keep the values as they are, or finds a mistake, which it would not locate."""
    try:
        try:
            table = _parsed(data, _schema(data[: data.find(b"\n", _SAMPLE_BYTES) + 1 or len(data)]))
        except pa.ArrowInvalid:  # the first lines may lack a key, or show too narrow a type
            table = _parsed(data, _schema(data))
        table.validate(full=True)
    except (pa.ArrowException, RecursionError, UnicodeError):
        return None
    floats = (column for column in table.columns if pa.types.is_floating(column.type))
    rounded = any((pc.max(pc.abs(column)).as_py() or 0) >= 2**53 for column in floats)
    return table if table.num_columns and not rounded else None


def _schema(data: bytes) -> pa.Schema:
    """Empty if there are too many keys, as each would become a whole column."""
    if len(set(_KEY.findall(data))) > _MOST_KEYS // 4:
        return pa.schema([])
    return pa.schema(with_types_replaced(pa.struct(_parsed(data, None).schema), _TIMES_AS_TYPED))


def _parsed(data: bytes, schema: pa.Schema | None) -> pa.Table:
    return pyarrow.json.read_json(
        pa.BufferReader(data),
        pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
        pyarrow.json.ParseOptions(schema, unexpected_field_behavior="infer" if schema is None else "error"),
    )


def _objects(
    blocks: Iterable[Block], source: Source, between: re.Pattern[str], open_arrays: int = 0
) -> Iterator[list[_Object]]:
    decoder = json.JSONDecoder()
    text, line, tried = "", 0, 0
    for block in chain(blocks, [None]):
        if block:
            text, line = text + block.data.decode(), line or block.line
            source.check_row_size(tried, line)
            if len(text) < 2 * tried:  # or a giant record would be parsed again for every block
                continue
        records, at = [], 0
        while gap := between.match(text, at):
            at, line = gap.end(), line + gap[0].count("\n")
            open_arrays += gap[0].count("[") - gap[0].count("]")
            if at == len(text):
                break
            try:
                value, end = decoder.raw_decode(text, at)
            except json.JSONDecodeError as error:
                if block and (error.pos == len(text) or error.msg.startswith("Unterminated")):
                    break
                line += text[at : error.pos].rstrip().count("\n")
                raise source.error(line, f"not valid JSON ({error.msg.removesuffix(' at')}); mend it") from None
            except (RecursionError, ValueError):
                raise source.error(line, "the JSON is nested too deeply, or a number is too long") from None
            written = text[at:end]
            if isinstance(value, dict):
                records.append(_Object(value, written.replace("\n", " ").replace("\r", ""), f"line {line}"))
            elif isinstance(value, list) and between is _BETWEEN_ROWS:
                cells = _numbered(value)
                records.append(_Object(cells, json.dumps(cells, ensure_ascii=False), f"line {line}"))
            elif isinstance(value, str) and open_arrays <= 1:
                records.append(_Object({"text": value}, f'{{"text": {written}}}', f"line {line}"))
            else:
                raise source.error(line, 'each record must be an object, such as {"text": "...", "label": "..."}')
            at, line = end, line + written.count("\n")
        text = text[at:]
        tried = len(text)
        yield records
    if open_arrays:
        raise source.error(line, "the JSON array is not closed, so the file may be cut short; copy it again")


def _as_records(records: list[_Object], source: Source) -> Records:
    keys = dict.fromkeys(chain.from_iterable(record.values for record in records))
    if len(keys) > _MOST_KEYS:
        raise TextnbError(f"{source.name}: the records have more than the limit of {_MOST_KEYS:,} keys; drop some")
    halved = [each.place for each in records if _has_half_a_pair(each)]
    source.irregularities.add("records in which half a surrogate pair was replaced", len(halved), halved)
    columns = {key: column_of([record.values.get(key) for record in records]) for key in keys or ["text"]}
    places = [record.place for record in records]
    return Records(batch_of(columns), places.__getitem__, strings(each.written for each in records))


def _has_half_a_pair(record: _Object) -> bool:
    texts = (value for value in record.values.values() if isinstance(value, str) and not value.isascii())
    return any(map(HALF_PAIR.search, texts))


def _table_in(whole: dict[str, Any]) -> list[dict[str, Any]] | None:
    """The records of a table that is one object, as pandas and web services write one. None for a single record."""
    values = list(whole.values())
    if not values:
        return None
    names, rows = whole.get("columns"), whole.get("data")
    if isinstance(names, list) and _all_are(list, rows) and {len(row) for row in whole["data"]} == {len(names)}:
        return [dict(zip(map(str, names), row, strict=True)) for row in whole["data"]]
    if len(values) == 1 and _all_are(list, values[0]):
        return list(map(_numbered, values[0]))
    lists = [key for key, value in whole.items() if _all_are(dict, value)]
    if len(lists) == 1 and (plain_name(lists[0]) in _WRAPPERS or not any(isinstance(value, str) for value in values)):
        return list(whole[lists[0]])
    if _all_are(list, values) and len(set(map(len, values))) == 1 and not lists:
        return [dict(zip(whole, row, strict=True)) for row in zip(*values, strict=True)]
    if not _all_are(dict, values):
        return None
    if not (HEADER_NAMES.intersection(map(plain_name, whole)) or all(map(str.isdecimal, values[0]))):
        return values
    indices = dict.fromkeys(index for column in values for index in column)
    return [{name: column.get(index) for name, column in whole.items()} for index in indices]


def _all_are(kind: type, values: object) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(value, kind) for value in values)
