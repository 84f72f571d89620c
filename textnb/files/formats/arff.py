"""Weka's ARFF: a header that declares the columns, and then a row a line, dense or sparse."""

import contextlib
import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from textnb.errors import TextnbError
from textnb.files.formats.delimited import MOST_COLUMNS
from textnb.files.schemas import schema_of
from textnb.files.source import BLOCK_BYTES, Records, Source
from textnb.support.arrow import column_of, from_numpy

_TOKEN = re.compile(
    r"""'[^'\\]*+(?:\\.[^'\\]*+)*+' | "[^"\\]*+(?:\\.[^"\\]*+)*+" | [^ \t,{}%'"][^ \t,{}%]* | [{}'"] | %.*""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_NUMERIC = ("numeric", "real", "integer")
_CELLS_AT_ONCE, _FEWEST_ROWS = 1 << 19, 500

Lines = Iterator[tuple[int, list[str]]]  # the number and the tokens of each


class _Attribute(NamedTuple):
    name: str
    is_nominal: bool
    omitted: str  # its value where a sparse row leaves it out


class _Row(NamedTuple):
    line: int
    cells: Sequence[str | None]
    weight: float | None


def read(source: Source) -> Iterator[Records]:
    lines = _lines(source)
    attributes = _header(lines, source)
    omitted = [attribute.omitted for attribute in attributes]
    rows, size = list[_Row](), 0
    for number, tokens in lines:
        weight = None
        if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
            tokens, weight = tokens[:-3], _weight(tokens[-2], number, source)
        rows.append(_Row(number, _cells(tokens, omitted, number, source), weight))
        size += sum(map(len, tokens))
        if size > BLOCK_BYTES or (len(rows) * len(attributes) > _CELLS_AT_ONCE and len(rows) >= _FEWEST_ROWS):
            yield _as_records(rows, attributes)
            rows, size = [], 0
    yield _as_records(rows, attributes)


def _lines(source: Source) -> Lines:
    for block in source.blocks():
        for number, line in enumerate(block.data.splitlines(), block.line):
            tokens = [token for token in _TOKEN.findall(line.decode()) if token[0] != "%"]
            if "'" in tokens or '"' in tokens:
                raise source.error(number, "a quote is not closed; mend it")
            if tokens:
                yield number, tokens


def _header(lines: Lines, source: Source) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, (keyword, *rest) in islice(lines, MOST_COLUMNS + 2):
        if keyword.lower() == "@data" and attributes:
            return attributes
        if keyword.lower() == "@relation":
            continue
        if keyword.lower() != "@attribute" or len(rest) < 2:
            raise source.error(number, "an ARFF header has only @relation, @attribute NAME TYPE and @data; mend it")
        name, kind = _value(rest[0]) or "?", rest[1].lower()
        if kind == "{":
            while "}" not in rest and (more := next(lines, None)):
                rest += more[1]
            attributes.append(_Attribute(name, True, (_value(rest[2]) or "") if len(rest) > 3 else ""))
        elif kind in (*_NUMERIC, "string", "date"):
            attributes.append(_Attribute(name, False, "0" if kind in _NUMERIC else ""))
        else:
            raise source.error(number, f"the type {kind!r:.40} is not read; make it numeric, nominal, string or date")
    raise TextnbError(f"{source.name} has no @data line after at most {MOST_COLUMNS:,} attributes; mend its header")


def _weight(token: str, number: int, source: Source) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= (weight := float(token)) < math.inf:
            return weight
    raise source.error(number, f"the weight {token!r:.40} is not a number from 0; mend it")


def _cells(tokens: list[str], omitted: list[str], number: int, source: Source) -> Sequence[str | None]:
    if tokens[0] != "{":
        if len(tokens) != len(omitted):
            raise source.error(
                number,
                f"{len(tokens)} values, but there are {len(omitted)} attributes; "
                "put quotes around a value that has a space, a comma or % in it",
            )
        return [_value(token) for token in tokens]
    places, values = tokens[1:-1:2], tokens[2:-1:2]
    in_range = all(re.fullmatch("[0-9]{1,9}", place) and int(place) < len(omitted) for place in places)
    if tokens[-1] != "}" or len(places) != len(values) or not in_range:
        raise source.error(number, "a sparse row is {INDEX VALUE, ...}, with the attributes counted from 0; mend it")
    row: list[str | None] = [*omitted]
    for place, value in zip(places, values, strict=True):
        row[int(place)] = _value(value)
    return row


def _value(token: str) -> str | None:
    if token[0] in "'\"":
        return _ESCAPE.sub(_unescaped, token[1:-1])
    return None if token == "?" else token


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, code)


def _as_records(rows: list[_Row], attributes: list[_Attribute]) -> Records:
    cells = [cell for row in rows for cell in row.cells]
    distinct = list(dict.fromkeys(cells))
    values = column_of([*distinct, ""])  # a column of strings, even if all are missing
    places = {cell: place for place, cell in enumerate(distinct)}
    codes = np.fromiter(map(places.__getitem__, cells), np.int32, len(cells)).reshape(len(rows), len(attributes))
    columns = []
    for attribute, own in zip(attributes, codes.T, strict=True):
        column = values.take(from_numpy(own))
        columns.append(column.dictionary_encode() if attribute.is_nominal else column)  # a category, even if a number
    schema = schema_of([attribute.name for attribute in attributes], [column.type for column in columns])
    lines, weights = [row.line for row in rows], None
    if any(row.weight is not None for row in rows):
        weights = np.array([1.0 if row.weight is None else row.weight for row in rows])
    return Records(
        pa.RecordBatch.from_arrays(columns, schema=schema), lambda row: f"line {lines[row]}", weights=weights
    )
