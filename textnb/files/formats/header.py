"""Finding the header of a sheet or a delimited file, below any title, or finding that there is none."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from textnb.files.column_names import HEADER_NAMES
from textnb.files.source import Source
from textnb.labels import plain_name
from textnb.tables.catalogue import count_words

Grid = Sequence[Sequence[str]]  # rows of cells

SAMPLE_ROWS = 200
MOST_TITLE_ROWS = 20
_NUMBER = re.compile(r"\s*[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*")


class Header(NamedTuple):
    cells: Sequence[str]  # empty if there is no header
    first_data_row: int


def find_header(rows: Grid, source: Source, first_number: int = 1) -> Header:
    if source.header is False:
        return Header((), 0)
    if survey := _survey_header(rows):
        skipped = [f"row {first_number + at}" for at in range(survey[-1] + 1) if at != survey[0] and _filled(rows[at])]
        source.irregularities.add("further header rows skipped", len(skipped), skipped)
        return Header(rows[survey[0]], survey[-1] + 1)
    at = _named_row(rows, source)
    if at is None:
        at = _below_titles(rows)
        if not source.header:
            if not _looks_like_header(rows[at], [row for row in rows[at + 1 :] if _filled(row)]):
                return Header((), 0)
            source.assumptions.append(f"row {first_number + at} taken as the header (--no-header if it is not)")
    titles = [number for number, row in enumerate(rows[:at], first_number) if _filled(row)]
    source.irregularities.add("rows skipped above the header", len(titles), (f"row {number}" for number in titles))
    return Header(rows[at], at + 1)


def count_known_names(row: Sequence[str], source: Source) -> int:
    names = set(_plain_cells([cell for cell in set(row) if len(cell) < 200]))
    return len(names & {*HEADER_NAMES, *source.known_names})


def _plain_cells(row: Sequence[str]) -> list[str]:
    """In one go, as a row may have thousands."""
    cells = plain_name("\0".join(cell[:200].replace("\0", "") for cell in row)).split("\0")
    return list(map(str.strip, cells))


def _survey_header(rows: Grid) -> list[int]:
    """The rows of Qualtrics' header: the columns' names, the questions and, in CSV, their ids. None in other files."""
    filled = [at for at, row in enumerate(rows[:MOST_TITLE_ROWS]) if _filled(row)]
    for count, at in enumerate(filled, 1):
        if count >= 3 and any(cell.lstrip().startswith('{"ImportId"') for cell in rows[at]):
            return filled[count - 3 : count]
    return filled[:2] if [rows[at][0] for at in filled[:2]] == ["StartDate", "Start Date"] else []


def _filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def _named_row(rows: Grid, source: Source) -> int | None:
    """It takes two signs, as a title may say "Description" and a label may be "question"."""
    known = [count_known_names(row, source) for row in rows[:MOST_TITLE_ROWS]]
    for at in sorted((at for at, count in enumerate(known) if count), key=lambda at: known[at] < 2):
        above = [_filled(title) for title in rows[:at]]
        stands_apart = not above or above[-1] == 0 or max(above) < _filled(rows[at])
        is_unique = not _recurs(rows[at], [other for other in rows[at + 1 :] if other != rows[at]])
        if sum([known[at] > 1, stands_apart, is_unique]) >= 2:
            return at
    return None


def _below_titles(rows: Grid) -> int:
    """The first row that is about as full as the table's rows are."""
    usual = Counter(filter(None, map(_filled, reversed(rows)))).most_common(1)
    least = usual[0][0] // 2 + 1 if usual else 0
    return next((at for at, row in enumerate(rows[:MOST_TITLE_ROWS]) if _filled(row) >= least), 0)


def _recurs(row: Sequence[str], below: Grid) -> bool:
    cells = _plain_cells(row)
    return any(cell and cell == other for each in below for cell, other in zip(cells, _plain_cells(each), strict=False))


def _looks_like_header(row: Sequence[str], below: Grid) -> bool:
    columns = [[cell for cell in column if cell.strip()] for column in zip_longest(*below, fillvalue="")]
    named = [(name, column) for name, column in zip(row, columns, strict=False) if name.strip() and column]
    if not below:  # a header with no rows, rather than one row of single words
        return len(row) > 1 and all(re.fullmatch(r"[^\W\d]\w*", name) and count_words(name) <= 2 for name in row)
    if not named or _recurs(row, below):
        return False
    over_numbers = [name for name, column in named if all(map(_NUMBER.fullmatch, column))]
    if over_numbers:
        return not all(map(_NUMBER.fullmatch, over_numbers))
    # Where every value of a column comes several times, one that never comes again is its name.
    if any(len(column) >= 8 and min(Counter(column).values()) > 1 for _, column in named):
        return all(count_words(name) <= 3 or name.endswith(("?", "？")) for name, _ in named)
    short = all(len(name.split()) == 1 and count_words(name) <= 2 for name, _ in named)
    return short and (len(named) > 1 or all(count_words(cell) > 2 for cell in named[0][1][:5]))
