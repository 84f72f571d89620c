"""Numbers as people type them: 1,5 and 1.234,5 as well as 1,234.5, 12%, $3 and (4)."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textnb.support.arrays import Flags, Floats
from textnb.support.arrow import as_text, content, from_numpy, string, strings, to_numpy

_BLANK = r"(?i)^(|\?|-|na|n/a|#n/a|nan|null|none)$"
_DECORATION = r"^([+-]?)[$€£¥] ?| ?[$€£¥%]$"
_NEGATIVE = r"^\((.+)\)$|^(.*\d)-$"  # as accountants write it
_USUAL_BLANKS = strings(["", "?", "NA"])
_CELLS_JUDGED = 5000
_OTHER_MARK = {".": ",", ",": "."}


def _pattern(decimal: str) -> str:
    """The other mark, a space or an apostrophe may group the digits, in threes or as in India."""
    group = f"[{_OTHER_MARK[decimal]} '’]"
    whole = rf"\d+|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}}"
    return rf"^[+-]?(({whole})([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?$"


class BadNumberError(Exception):
    def __init__(self, wrong: Flags, problem: str) -> None:
        self.row, self.problem = int(np.argmax(wrong)), problem


class Typed(NamedTuple):
    """Cells of text, and how each can be read."""

    bare: pa.Array  # without spaces, currency or percent sign
    percent: Flags
    blank: Flags
    with_point: Flags  # is a number if the decimal mark is a point
    with_comma: Flags

    @classmethod
    def of(cls, column: pa.Array) -> "Typed":
        cells = as_text(column)
        if not to_numpy(pc.string_is_ascii(cells)).all():
            cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "\u2212", "-")
        cells = pc.utf8_trim_whitespace(cells)
        blank, percent = _matching(cells, _BLANK), _matching(cells, r"%\)?$")
        cells = _replaced(_replaced(cells, _NEGATIVE, r"-\1\2"), _DECORATION, r"\1")
        return cls(cells, percent, blank, _matching(cells, _pattern(".")), _matching(cells, _pattern(",")))

    def decimal(self) -> str | None:
        """The mark that most of the cells that can be read only one way have."""
        points, commas = (self.with_point & ~self.with_comma).sum(), (self.with_comma & ~self.with_point).sum()
        return "," if commas > points else "." if points else None

    def has_leading_zeros(self) -> bool:
        return bool(_matching(self.bare, r"^0\d+$").any())

    def numbers(self, decimal: str | None) -> Floats:
        """`decimal` settles cells such as 1,234 if no other does."""
        decimal = self.decimal() or decimal
        if (wrong := ~(self.with_point | self.with_comma | self.blank)).any():
            raise BadNumberError(wrong, "is not a number; correct it, leave it empty, or make the column a category")
        if decimal is None and (wrong := _matching(self.bare, ",")).any():
            raise BadNumberError(
                wrong, "may have a decimal comma or a thousands comma; train with --decimal , or --decimal ."
            )
        numbers = np.full(len(self.bare), np.nan)
        commas = self.with_comma if decimal == "," else self.with_comma & ~self.with_point
        for mark, marked in (",", commas), (".", self.with_point & ~commas):
            digits = _replaced(self.bare.filter(from_numpy(marked)), f"[{_OTHER_MARK[mark]} '’]", "")
            numbers[marked] = _floats(pc.replace_substring(digits, ",", "."))
        numbers[self.percent] /= 100
        return numbers


def is_numeric(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def decimal_of(columns: Iterable[pa.Array], usual: str | None) -> str | None:
    """The mark that a table's columns of numbers agree on, which may not be that of the table before."""
    typed = [as_text(column[:_CELLS_JUDGED]) for column in columns if not is_numeric(column.type)]
    if usual != "," and not any(b"," in content(cells).tobytes() for cells in typed if len(cells)):
        return usual
    return agreed_mark(Typed.of(cells).decimal() for cells in typed) or usual


def agreed_mark(marks: Iterable[str | None]) -> str | None:
    shown = set(marks) - {None}
    return shown.pop() if len(shown) == 1 else None


def numbers_of(column: pa.Array, decimal: str | None) -> Floats:
    """NaN where a value is missing."""
    if is_numeric(column.type) or pa.types.is_boolean(column.type):
        return _floats(column)
    cells = as_text(column)
    if decimal != ",":
        try:
            return _floats(pc.if_else(pc.is_in(cells, _USUAL_BLANKS), string("nan"), cells))
        except pa.ArrowInvalid:
            pass
    return Typed.of(cells).numbers(decimal)


def _floats(column: pa.Array) -> Floats:
    floats = column.cast(pa.float64(), safe=False)
    return to_numpy(pc.coalesce(floats, from_numpy(np.array([np.nan]))[0]) if floats.null_count else floats)


def _matching(cells: pa.Array, pattern: str) -> Flags:
    return to_numpy(pc.match_substring_regex(cells, pattern))


def _replaced(cells: pa.Array, pattern: str, replacement: str) -> pa.Array:
    """Matching is several times quicker than replacing."""
    return pc.replace_substring_regex(cells, pattern, replacement) if _matching(cells, pattern).any() else cells
