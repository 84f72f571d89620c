"""Separators and quotes that are never guessed at: reading them when they are named, and suggesting them."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from textnb.errors import TextnbError
from textnb.files.source import Block, Source

_STAND_IN = "\x1e"
_NO_QUOTE = "\x1d"
_SAMPLE_LINES = 200
_ESCAPES = {r"\t": "\t", "tab": "\t", "space": " "}


def checked_separator(typed: str) -> str:
    separator = re.sub(r"\\x([0-7][0-9a-fA-F])", lambda code: chr(int(code[1], 16)), _ESCAPES.get(typed, typed))
    if not separator or re.search('["\r\n]', separator):
        raise TextnbError(f"{typed!r} cannot be the --separator; give the characters that stand between two cells")
    return separator


def checked_quote(typed: str) -> str:
    """Empty if quotes are plain text."""
    if typed.lower() in ("", "none"):
        return ""
    if not re.fullmatch(r"[\"'`~^$%&*@!#/|]", typed):
        raise TextnbError(f"{typed!r} cannot be the --quote; give one sign, such as an apostrophe, or none")
    return typed


class Rewriting(NamedTuple):
    """Rows are rewritten with double quotes and a separator of one byte, and then their cells are put back."""

    separator: str | None = None  # if it has to be replaced
    quote: str = '"'
    only: str | None = None  # "first" or "last", where the others on a line are part of its text

    @classmethod
    def of(cls, source: Source) -> "Rewriting":
        quote = '"' if source.quote is None else source.quote or _NO_QUOTE
        if source.separator == " " and (end := _label_end(_first_lines(source), quote)):
            return cls(" ", quote, end)
        return cls(source.separator if len((source.separator or "").encode()) > 1 else None, quote)

    @property
    def stand_in(self) -> str | None:
        return self.separator and _STAND_IN

    def rewritten(self, block: Block) -> Block:
        data = block.data
        if self.only:
            pattern = rb"(?<![^\r\n])([^ \r\n]*) " if self.only == "first" else rb" ()(?=[^ \r\n]+[\r\n])"
            data = re.sub(pattern, rb"\1" + _STAND_IN.encode(), data)
        elif self.separator:
            data = data.replace(self.separator.encode(), _STAND_IN.encode())
        if self.quote != '"':
            data = data.translate(bytes.maketrans(f'"{self.quote}'.encode(), f'{self.quote}"'.encode()))
        return Block(data, block.line)

    def restored(self, cells: pa.Array) -> pa.Array:
        if self.quote != '"':
            for old, new in ('"', "\x1c"), (self.quote, '"'), ("\x1c", self.quote):
                cells = pc.replace_substring(cells, old, new)
        return pc.replace_substring(cells, _STAND_IN, self.separator) if self.separator else cells


def advice(source: Source, cells: Sequence[str]) -> str:
    """How a row was understood, and the option that may read it better."""
    shown = ", ".join(repr(cell if len(cell) < 50 else cell[:30] + "..." + cell[-15:]) for cell in cells[:6])
    understood = f"the first row was read as [{shown}{', ...' if len(cells) > 6 else ''}]"
    lines = _first_lines(source)
    if source.quote is None and any(re.search(r"(?:^|[,;\t|])'[^']*[,;\t|][^']*'(?:$|[,;\t|])", it) for it in lines):
        return f"""{understood}; if cells stand in single quotes, give --quote "'\""""
    if len(cells) > 1:
        return understood
    if source.separator is None and (separator := _likely_separator(lines)):
        return f"{understood}; if {separator!r} separates its cells, give --separator {separator!r}"
    return f"{understood}; if that is several cells, name what stands between them with --separator"


def _first_lines(source: Source) -> list[str]:
    lines = source.first_block.data[: 1 << 18].splitlines(keepends=True)[:_SAMPLE_LINES]
    whole = [line for line in lines if line.endswith((b"\n", b"\r")) and len(line) < 10_000]
    return [text for line in whole if (text := line.decode().rstrip("\r\n"))]


def _likely_separator(lines: Sequence[str]) -> str | None:
    """Signs that every line has as often, or else a space beside a word that repeats."""
    if not lines:
        return None
    for run, _ in Counter(re.findall(r"(?:[^\w\s'\"]|_)+", lines[0])).most_common(20):
        inside = [line[1:-1].count(run) for line in lines]
        if min(inside) == max(inside) > 0:
            return str(run)
    return " " if _label_end(lines, '"') else None


def _label_end(lines: Sequence[str], quote: str) -> str | None:
    """Where lines of a label and a text, with a space between, have the label. None for a table, or quoted cells."""
    words = [line.split(" ") for line in lines]
    widths = set(map(len, words))
    is_table = len(widths) == 1 and min(widths) > 2
    if not words or is_table or all(quote in line for line in lines):
        return None
    kinds = {end: len({each[at] for each in words}) for end, at in (("first", 0), ("last", -1))}
    return min(kinds, key=kinds.__getitem__) if min(kinds.values()) < len(lines) else None
