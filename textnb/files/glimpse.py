"""What a few rows from the start of an input show of its columns. Nothing is worked out until it is asked for."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textnb.files.nested import nested_names
from textnb.support.arrow import as_text, content, from_numpy, is_string, to_numpy
from textnb.tables.catalogue import count_words, holds_text

_ROWS = 500
_FEW_ROWS = 20  # among which a label need not repeat


class Glimpse:
    """`cells` gives a column of any rows by its name. `is_all` says whether the first rows are all that there are."""

    def __init__(
        self, first_rows: pa.RecordBatch, cells: Callable[[pa.RecordBatch, str], pa.Array], *, is_all: bool
    ) -> None:
        self.rows = _spread(first_rows)
        self._first_rows, self._cells, self._is_all = first_rows, cells, is_all
        self._starts: dict[str, list[str]] = {}

    def text(self, column: str) -> pa.Array:
        return as_text(self._cells(self.rows, column))

    def starts(self, column: str) -> list[str]:
        """The start of each filled cell."""
        if column not in self._starts:
            cells = pc.utf8_slice_codeunits(self.text(column), 0, 300).to_pylist()
            self._starts[column] = [cell for cell in cells if cell.strip()]
        return self._starts[column]

    def holds_strings(self, column: str) -> bool:
        return is_string(self._cells(self.rows, column).type) and not self._holds_records(column)

    def is_prose(self, column: str) -> bool:
        if _are_single_words(self.text(column)) or self._holds_records(column):
            return False
        cells = self.starts(column)
        return holds_text(self.mean_words(column), len(set(cells)), len(cells))

    def may_vary(self, column: str) -> bool:
        """In a sorted input, the first rows may all have one label."""
        values = set(self.starts(column))
        if len(values) != 1 or not self._is_all:
            return bool(values)
        return len(set(pc.unique(as_text(self._cells(self._first_rows, column))).to_pylist()) - {""}) > 1

    def repeats(self, column: str) -> bool:
        return self.variety(column) <= 0.5 or len(self.rows) < _FEW_ROWS

    def variety(self, column: str) -> float:
        return len(set(self.starts(column))) / max(len(self.starts(column)), 1)

    def mean_words(self, column: str) -> float:
        cells = self.starts(column)
        some = cells[:: len(cells) // 50 + 1]
        return sum(map(count_words, some)) / max(len(some), 1)

    def share_filled(self, column: str) -> float:
        return len(self.starts(column)) / max(len(self.rows), 1)

    def _holds_records(self, column: str) -> bool:
        return self.rows.schema.get_field_index(column) >= 0 and bool(nested_names(self.rows, column, most_rows=1))


def _are_single_words(cells: pa.Array) -> bool:
    """A quick test that rules out most columns of a wide table."""
    data = bytes(content(cells)) if len(cells) else b""
    return data.isascii() and len(data.split(maxsplit=1)) < 2


def _spread(rows: pa.RecordBatch) -> pa.RecordBatch:
    """Rows from all over, as they may be sorted, but none of the empty ones that spreadsheets leave."""
    places = np.arange(len(rows))
    if all(kind == pa.string() for kind in rows.schema.types):
        filled = np.zeros(len(rows), bool)
        for column in rows.columns:
            filled |= to_numpy(pc.binary_length(as_text(column))) > 0
            if filled.all():
                break
        places = places[filled] if filled.any() else places
    spread = np.linspace(0, len(places) - 1, min(len(places), _ROWS)).astype(int)
    return rows.take(from_numpy(places[spread]))
