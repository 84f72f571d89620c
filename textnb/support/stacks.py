"""Many short columns as one long one. A call to Arrow costs as much as thousands of cells do."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from textnb.support.arrays import Array

MOST_CELLS = 1 << 16  # a longer column stands alone, and is not copied


class Stack(NamedTuple):
    """Columns of one type and one length, end to end."""

    columns: Sequence[int]  # their places among those that were stacked
    cells: pa.Array
    is_dictionary: bool = False  # the columns were, even if `cells` is not

    @property
    def width(self) -> int:
        return len(self.columns)

    @property
    def length(self) -> int:
        return len(self.cells) // self.width

    def by_column(self, flat: Array) -> Array:
        """From an entry for each cell to columns by rows."""
        return flat.reshape(self.width, self.length)

    def only(self, kept: Sequence[int]) -> "Stack":
        """With these of its own columns, counted from 0."""
        if len(kept) == self.width:
            return self
        length = self.length
        cells = pa.concat_arrays([self.cells.slice(at * length, length) for at in kept])
        return self._replace(columns=[self.columns[at] for at in kept], cells=cells)

    def split(self, cells: pa.Array) -> Iterator[tuple[int, pa.Array]]:
        """Each column's place, and its part of other cells that are laid out like these."""
        length = self.length
        return ((place, cells.slice(number * length, length)) for number, place in enumerate(self.columns))


def in_stacks(places: Sequence[int], length: int) -> Iterator[Sequence[int]]:
    """As many columns at a time as fill a stack."""
    most = max(1, MOST_CELLS // max(length, 1))
    return (places[start : start + most] for start in range(0, len(places), most))


def stacked(columns: Sequence[pa.Array | pa.ChunkedArray]) -> Iterator[Stack]:
    by_type: dict[pa.DataType, list[int]] = {}
    for place, column in enumerate(columns):
        by_type.setdefault(column.type, []).append(place)
    for kind, alike in by_type.items():
        is_dictionary = pa.types.is_dictionary(kind)
        for places in in_stacks(alike, len(columns[0])):
            chunks = [chunk for place in places for chunk in chunks_of(columns[place])]
            if is_dictionary and len(places) > 1:  # their values together might not fit the type of the codes
                chunks = pa.chunked_array(chunks).cast(kind.value_type).chunks
            yield Stack(places, chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks), is_dictionary)


def chunks_of(column: pa.Array | pa.ChunkedArray) -> list[pa.Array]:
    """At least one."""
    if isinstance(column, pa.Array):
        return [column]
    return column.chunks or [pa.nulls(0, column.type)]
