"""Numbers as people type them: 1,5 and 1.234,5 as well as 1,234.5, 12%, $3 and (4)."""

import contextlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textnb.support.arrays import Array, Flags, Floats
from textnb.support.arrow import as_text, from_numpy, has_any_of, string, strings, to_numpy
from textnb.support.stacks import Stack

_BLANK = r"(?i)^(|\?|-|na|n/a|#n/a|nan|null|none)$"
_DECORATION = r"^([+-]?)[$€£¥] ?| ?[$€£¥%]$"
_NEGATIVE = r"^\((.+)\)$|^(.*\d)-$"  # as accountants write it
_USUAL_BLANKS = strings(["", "?", "NA"])
_STARTS_AS_NUMBER = r"^[^A-Za-z]*\d"
_OTHER_MARK = {".": ",", ",": "."}


def _pattern(decimal: str) -> str:
    """The other mark, a space or an apostrophe may group the digits, in threes or as in India."""
    group = f"[{_OTHER_MARK[decimal]} '’]"
    whole = rf"\d+|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}}"
    return rf"^[+-]?(({whole})([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?$"


class BadNumberError(Exception):
    def __init__(self, wrong: Flags, problem: str) -> None:
        self.cell, self.problem = int(np.argmax(wrong)), problem


class Typed(NamedTuple):
    """Columns of text, and how each cell can be read. All but `codes` have an entry for each distinct cell."""

    codes: Array  # columns by rows
    bare: pa.Array  # without spaces, currency or percent sign
    percent: Flags
    blank: Flags
    with_point: Flags  # is a number if the decimal mark is a point
    with_comma: Flags

    @classmethod
    def of(cls, stack: Stack) -> "Typed":
        coded = pc.dictionary_encode(as_text(stack.cells))
        cells, codes = coded.dictionary, stack.by_column(to_numpy(coded.indices))
        if not to_numpy(pc.string_is_ascii(cells)).all():
            cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "\u2212", "-")
        if not _matching(cells, _STARTS_AS_NUMBER).any():  # which spares the slower patterns
            none = np.zeros(len(cells), bool)
            return cls(codes, cells, none, _matching(pc.utf8_trim_whitespace(cells), _BLANK), none, none)
        cells = pc.utf8_trim_whitespace(cells)
        blank, percent = _matching(cells, _BLANK), _matching(cells, r"%\)?$")
        cells = _replaced(_replaced(cells, _NEGATIVE, r"-\1\2"), _DECORATION, r"\1")
        return cls(codes, cells, percent, blank, _matching(cells, _pattern(".")), _matching(cells, _pattern(",")))

    def cells_among(self, marks: Flags) -> Array:
        """How many cells of each column are among the marked ones."""
        counts: Array = np.count_nonzero(marks[self.codes], axis=1) if marks.any() else np.zeros(len(self.codes), int)
        return counts

    def decimals(self) -> list[str | None]:
        """For each column, the mark that most of the cells that can be read only one way have."""
        points, commas = (
            self.cells_among(self.with_point & ~self.with_comma),
            self.cells_among(self.with_comma & ~self.with_point),
        )
        return ["," if comma > point else "." if point else None for point, comma in zip(points, commas, strict=True)]

    def has_leading_zeros(self) -> Flags:
        return self.cells_among(_matching(self.bare, r"^0\d+$")) > 0

    def numbers(self, decimal: str | None) -> Floats:
        """Columns by rows. `decimal` settles cells such as 1,234 if no other in the column does."""
        marks = np.array([mark or decimal or "" for mark in self.decimals()])[:, None]
        if (wrong := ~(self.with_point | self.with_comma | self.blank)).any():
            problem = "is not a number; correct it, leave it empty, or make the column a category"
            raise BadNumberError(wrong[self.codes], problem)
        if decimal is None and (wrong := _matching(self.bare, ",")[self.codes] & (marks == "")).any():
            raise BadNumberError(
                wrong, "may have a decimal comma or a thousands comma; train with --decimal , or --decimal ."
            )
        by_comma = self.with_comma[self.codes] & ((marks == ",") | ~self.with_point[self.codes])
        numbers = self._read_with(".", self.with_point)[self.codes]
        if by_comma.any():
            numbers[by_comma] = self._read_with(",", self.with_comma)[self.codes[by_comma]]
        return numbers

    def _read_with(self, mark: str, readable: Flags) -> Floats:
        numbers = np.full(len(self.bare), np.nan)
        digits = _replaced(self.bare.filter(from_numpy(readable)), f"[{_OTHER_MARK[mark]} '’]", "")
        numbers[readable] = _floats(pc.replace_substring(digits, ",", "."))
        numbers[self.percent] /= 100
        return numbers


def is_numeric(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def decimal_of(stacks: Iterable[Stack], usual: str | None) -> str | None:
    """The mark that a table's columns of numbers agree on, which may not be that of the table before."""
    typed = [stack._replace(cells=as_text(stack.cells)) for stack in stacks if not is_numeric(stack.cells.type)]
    if usual != "," and not any(has_any_of(stack.cells, ",") for stack in typed if len(stack.cells)):
        return usual
    return agreed_mark(mark for stack in typed for mark in Typed.of(stack).decimals()) or usual


def agreed_mark(marks: Iterable[str | None]) -> str | None:
    shown = set(marks) - {None}
    return shown.pop() if len(shown) == 1 else None


def numbers_of(stack: Stack, decimal: str | None) -> Floats:
    """Columns by rows, with NaN where a value is missing."""
    if is_numeric(stack.cells.type) or pa.types.is_boolean(stack.cells.type):
        return stack.by_column(_floats(stack.cells))
    cells = as_text(stack.cells)
    if decimal != ",":
        with contextlib.suppress(pa.ArrowInvalid):
            return stack.by_column(_floats(pc.if_else(pc.is_in(cells, _USUAL_BLANKS), string("nan"), cells)))
    return Typed.of(stack).numbers(decimal)


def _floats(column: pa.Array) -> Floats:
    floats = column.cast(pa.float64(), safe=False)
    return to_numpy(pc.coalesce(floats, from_numpy(np.array([np.nan]))[0]) if floats.null_count else floats)


def _matching(cells: pa.Array, pattern: str) -> Flags:
    return to_numpy(pc.match_substring_regex(cells, pattern))


def _replaced(cells: pa.Array, pattern: str, replacement: str) -> pa.Array:
    """Matching is several times quicker than replacing."""
    return pc.replace_substring_regex(cells, pattern, replacement) if _matching(cells, pattern).any() else cells
