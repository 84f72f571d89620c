"""Weka's ARFF: a header that declares the columns, and then a row a line, dense or sparse."""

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
from textnb.support.arrow import from_numpy, strings

_TOKEN = re.compile(
    r"""'[^'\\]*+(?:\\.[^'\\]*+)*+' | "[^"\\]*+(?:\\.[^"\\]*+)*+" | [^ \t,{}%'"][^ \t,{}%]* | [{}'"] | %.*""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_NUMERIC = ("numeric", "real", "integer")
_CELLS_AT_ONCE = 1 << 19

Lines = Iterator[tuple[int, list[str]]]  # the number and the tokens of each


class _Attribute(NamedTuple):
    name: str
    is_nominal: bool
    omitted: str  # its value where a sparse row leaves it out


def read(source: Source) -> Iterator[Records]:
    lines = _lines(source)
    attributes = _header(lines, source)
    numbers: list[int] = []
    rows: list[Sequence[str | None]] = []
    size = 0
    for number, tokens in lines:
        numbers.append(number)
        rows.append(_row(tokens, attributes, number, source))
        size += sum(map(len, tokens))
        if size > BLOCK_BYTES or len(rows) * len(attributes) > _CELLS_AT_ONCE:
            yield _as_records(rows, numbers, attributes)
            numbers, rows, size = [], [], 0
    yield _as_records(rows, numbers, attributes)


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


def _row(tokens: list[str], attributes: list[_Attribute], number: int, source: Source) -> Sequence[str | None]:
    if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
        source.irregularities.add("rows whose weights are not used", 1, [f"line {number}"])
        tokens = tokens[:-3]
    if tokens[0] != "{":
        if len(tokens) != len(attributes):
            raise source.error(
                number,
                f"{len(tokens)} values, but there are {len(attributes)} attributes; "
                "put quotes around a value that has a space, a comma or % in it",
            )
        return [_value(token) for token in tokens]
    places, values = tokens[1:-1:2], tokens[2:-1:2]
    in_range = all(re.fullmatch("[0-9]{1,9}", place) and int(place) < len(attributes) for place in places)
    if tokens[-1] != "}" or len(places) != len(values) or not in_range:
        raise source.error(number, "a sparse row is {INDEX VALUE, ...}, with the attributes counted from 0; mend it")
    row: list[str | None] = [attribute.omitted for attribute in attributes]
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


def _as_records(rows: list[Sequence[str | None]], numbers: list[int], attributes: list[_Attribute]) -> Records:
    columns = []
    for at, attribute in enumerate(attributes):
        present = np.array([row[at] is not None for row in rows], bool)
        cells = strings(row[at] or "" for row in rows).take(from_numpy(np.arange(len(rows)), present))
        columns.append(cells.dictionary_encode() if attribute.is_nominal else cells)  # a category, even if a number
    schema = schema_of([attribute.name for attribute in attributes], [column.type for column in columns])
    return Records(pa.RecordBatch.from_arrays(columns, schema=schema), lambda row: f"line {numbers[row]}")
