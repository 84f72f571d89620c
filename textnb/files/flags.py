"""Finding the columns that each stand for a label, and mark the rows that have it."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow.compute as pc

from textnb.files.glimpse import Glimpse
from textnb.files.label_cells import FLAG_OFF, FLAG_ON
from textnb.labels import plain_name
from textnb.support.arrow import strings, to_numpy


def flag_columns(glimpse: Glimpse, candidates: Iterable[str]) -> list[str]:
    """At least two, or none."""
    flagged = (column for column in candidates if _holds_flags(glimpse.starts(column)))
    values = {column: set(map(plain_name, set(glimpse.starts(column)))) for column in flagged}
    found = list(values)
    if any(values[column] & FLAG_OFF for column in found):  # then an empty column is something else
        found = [column for column in found if values[column]]
    return found if sum(bool(values[column]) for column in found) >= 2 else []


def mark_like_labels(glimpse: Glimpse, flags: Iterable[str]) -> bool:
    """Whether each row has one. Several on a row count too, as they lead to an error that says so."""
    set_flags = strings(FLAG_ON)
    marks = np.sum([to_numpy(pc.is_in(pc.utf8_lower(glimpse.text(column)), set_flags)) for column in flags], axis=0)
    return bool(marks.min() > 0 or marks.max() > 1)


def _holds_flags(filled: list[str]) -> bool:
    """A stray value does not rule a column out, so that it becomes an error rather than a lost label."""
    cells, flags = Counter(filled), FLAG_ON | FLAG_OFF
    strays = [cell for cell in cells if plain_name(cell[:20]) not in flags]
    return len(strays) <= 3 and sum(cells[cell] for cell in strays) <= (cells.total() + 10) // 30
