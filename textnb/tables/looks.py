"""What each column looks like, whatever the model: numbers, categories, text or an identifier."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from textnb.labels import plain_name
from textnb.support.arrays import Array, Flags, Floats
from textnb.support.stacks import Stack
from textnb.tables.catalogue import CATEGORY, IGNORE, NUMBER, TEXT, count_words, holds_text
from textnb.tables.cells import MISSING, Coded
from textnb.tables.numbers import Typed, is_numeric, numbers_of

FEW_VALUES = 12
_FEWEST_TO_IDENTIFY = 10  # in fewer rows, values may all differ by chance
_IDENTIFIER_NAME = re.compile(
    r"(.*[\W_])?(id|uuid|guid)|no\.?|#|index|row|unnamed: 0|.*(编号|編號|序号|序號|学号|學號)"
)
_CAMEL_CASE_ID = re.compile("(?<=[a-z])(?=I[dD]$)")


class Look(NamedTuple):
    kind: str
    distinct: int  # values, in the sample
    decimal: str | None = None
    are_codes: bool = False  # whole numbers that repeat
    has_number: bool = False


class _Values(NamedTuple):
    """What one column's sample shows."""

    distinct: int
    filled: int
    names: Sequence[str] | None = None  # None for numbers, to which the rest applies
    decimal: str | None = None
    counts_rows: bool = False
    are_codes: bool = False


def looks_of(stack: Stack, names: Sequence[str], rows: Array, *, may_identify: bool) -> Iterator[Look]:
    """A look for each column of the stack, which has the numbered `rows`."""
    are_numbers, numbers, decimals = meant_as_numbers(stack)
    found = dict(zip(np.flatnonzero(are_numbers).tolist(), _number_values(numbers, decimals, rows), strict=True))
    if len(others := np.flatnonzero(~are_numbers).tolist()):
        found |= zip(others, _named_values(Coded.of(stack.only(others))), strict=True)
    for place, name in enumerate(names):
        if not found[place].distinct or pa.types.is_boolean(stack.cells.type):
            yield Look(CATEGORY, found[place].distinct, has_number=True)
        else:
            yield _look(name, found[place], is_declared=stack.is_dictionary, may_identify=may_identify)


def is_identifier(name: str) -> bool:
    return not name.strip() or bool(_IDENTIFIER_NAME.fullmatch(plain_name(_CAMEL_CASE_ID.sub(" ", name))))


def meant_as_numbers(stack: Stack) -> tuple[Flags, Floats, list[str | None]]:
    """Marks the columns that are, and gives the numbers and the decimal mark of each of those.

    A stray word among many numbers leaves a column so, since an error then serves better than a thousand categories.
    """
    if is_numeric(stack.cells.type) and not stack.is_dictionary:
        return np.ones(stack.width, bool), numbers_of(stack, None), [None] * stack.width
    typed = Typed.of(stack)
    readable = typed.with_point | typed.with_comma
    if not readable.any():
        return np.zeros(stack.width, bool), np.empty((0, stack.length)), []
    numbers, strays = typed.cells_among(readable), typed.cells_among(~readable & ~typed.blank)
    marks = (numbers > 0) & (strays <= 0.1 * numbers) & ~typed.has_leading_zeros()  # which postal codes have
    for column in np.flatnonzero(marks & (strays > 0)):
        marks[column] = len(np.unique(typed.codes[column])) > FEW_VALUES
    typed = typed._replace(codes=typed.codes[marks], blank=~readable)
    return marks, typed.numbers("."), typed.decimals()


def _look(name: str, values: _Values, *, is_declared: bool, may_identify: bool) -> Look:
    distinct, filled = values.distinct, values.filled
    if is_identifier(name):
        return Look(IGNORE if may_identify and distinct > 0.9 * filled else CATEGORY, distinct)
    may_identify = may_identify and filled >= _FEWEST_TO_IDENTIFY
    if values.names is None:
        if values.counts_rows and may_identify:
            return Look(IGNORE, distinct)
        return Look(CATEGORY if is_declared else NUMBER, distinct, values.decimal, values.are_codes, has_number=True)
    some = values.names[:: distinct // 200 + 1]
    if not is_declared and holds_text(sum(map(count_words, some)) / len(some), distinct, filled):
        return Look(TEXT, distinct)
    return Look(IGNORE if may_identify and distinct == filled else CATEGORY, distinct)


def _number_values(numbers: Floats, decimals: Sequence[str | None], rows: Array) -> Iterator[_Values]:
    """`numbers` is columns by rows."""
    if not len(numbers):
        return
    missing, ordered = np.isnan(numbers), np.sort(numbers, axis=1)  # NaN goes last, and is above nothing
    filled = np.count_nonzero(~missing, axis=1)
    distinct = np.count_nonzero(ordered[:, 1:] > ordered[:, :-1], axis=1) + (filled > 0)
    are_flags = (numbers == 0) | (numbers == 1)
    counts_rows = are_flags[:, 0] & (numbers == rows + numbers[:, :1]).all(axis=1)
    repeats = (2 * distinct <= filled) | (are_flags | missing).all(axis=1)
    are_codes = repeats & ((numbers == np.floor(numbers)) | missing).all(axis=1)
    for column, decimal in enumerate(decimals):
        marks = bool(counts_rows[column]), bool(are_codes[column])
        yield _Values(int(distinct[column]), int(filled[column]), None, decimal, *marks)


def _named_values(coded: Coded) -> Iterator[_Values]:
    by_column: list[dict[str, None]] = [{} for _ in coded.codes]
    for column, value in zip(coded.owners.tolist(), coded.values, strict=True):
        if value != MISSING:
            by_column[column][value] = None
    filled = np.count_nonzero(coded.filled()[coded.codes], axis=1).tolist()
    return (_Values(len(names), count, list(names)) for names, count in zip(by_column, filled, strict=True))
