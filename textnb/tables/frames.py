"""Whatever holds the user's rows, as Arrow columns or as one matrix of numbers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from scipy import sparse

from textnb.errors import TextnbError
from textnb.support.arrays import Array
from textnb.support.arrow import column_of, from_numpy
from textnb.support.frames import Column, arrow_column, is_missing, named_columns
from textnb.support.stacks import Stack, chunks_of, in_stacks, stacked

ABSENT = -1  # the place of a column that a frame lacks

_SLICE_BYTES, _COLUMN_BYTES = 16 << 20, 16 << 10


@dataclass(frozen=True, eq=False)
class Frame:
    """Some rows. A dict may leave a column out, and the columns of an array go by position."""

    names: Sequence[str]
    length: int
    form: Literal["table", "dicts", "array"]
    columns: Sequence[pa.Array | pa.ChunkedArray] = ()
    matrix: Any = None  # rows by columns, dense or sparse, in place of `columns`
    first_row: int | None = None  # its number in all that is being learnt, for messages

    def column(self, place: int) -> pa.Array:
        chunks = chunks_of(self._stored(place))
        return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)

    def stacks(self, places: Sequence[int]) -> Iterator[Stack]:
        """Of the columns at these places. A stack's own `columns` count along `places`."""
        if self.matrix is None or ABSENT in places:
            yield from stacked([self._stored(place) for place in places])
            return
        for some in in_stacks(range(len(places)), self.length):
            yield Stack(some, from_numpy(self.matrix.T[[places[at] for at in some]].ravel()))

    def _stored(self, place: int) -> pa.Array | pa.ChunkedArray:
        if place == ABSENT:
            return pa.nulls(self.length, pa.string())
        return self.columns[place] if self.matrix is None else from_numpy(self.matrix[:, place])

    @property
    def is_sparse(self) -> bool:
        return bool(sparse.issparse(self.matrix))

    def __iter__(self) -> Iterator[Any]:
        return iter(self.names)  # as a data frame does

    def slices(self, most_rows: int) -> Iterator[tuple[slice, "Frame"]]:
        """At least one, each of a size that suits a thread."""
        count = max(1, -(-self.length // most_rows))
        if self.length > 1 and self.columns:
            slice_bytes = max(_SLICE_BYTES, _COLUMN_BYTES * len(self.columns))
            count = max(count, min(self._table().nbytes // slice_bytes, self.length))
        for start, end in pairwise(self.length * part // count for part in range(count + 1)):
            yield slice(start, end), self.between(start, end)

    def between(self, start: int, end: int) -> "Frame":
        if (start, end) == (0, self.length):
            return self
        return replace(
            self,
            length=end - start,
            columns=[column.slice(start, end - start) for column in self.columns],
            matrix=None if self.matrix is None else self.matrix[start:end],
            first_row=None if self.first_row is None else self.first_row + start,
        )

    def take(self, rows: Array) -> "Frame":
        """`rows` are distinct and in order."""
        if len(rows) == self.length:
            return self
        return replace(
            self,
            length=len(rows),
            columns=self._table().take(from_numpy(rows)).columns if self.columns else (),
            matrix=None if self.matrix is None else self.matrix[rows],
            first_row=None,
        )

    def _table(self) -> pa.Table:
        return pa.Table.from_arrays(list(self.columns), [""] * len(self.columns))


def frame_of(rows: Any) -> Frame:
    """Accepts a frame of pandas, Polars or Arrow, a dict of columns, dicts in any iterable, or a 2-D array."""
    if isinstance(rows, Frame):
        return rows
    if sparse.issparse(rows):  # one kind is also a dict
        return _of_array(rows)
    if (matrix := _as_one_matrix(rows)) is not None:
        return Frame(list(map(str, rows.columns.tolist())), len(matrix), "table", matrix=matrix)
    if (columns := named_columns(rows)) is not None:
        return _named(columns)
    if isinstance(rows, Iterable) and not isinstance(rows, str | bytes) and not hasattr(rows, "__array__"):
        rows = list(rows)
        if all(isinstance(row, Mapping) for row in rows):
            names = list(dict.fromkeys(chain.from_iterable(rows)))
            frame = _named(named_columns({name: [row.get(name) for row in rows] for name in names}) or {})
            return replace(frame, form="dicts", length=len(rows))
        return _of_array(np.array(rows, object))  # so that no cell changes its type to suit another
    return _of_array(np.asarray(rows))


def _as_one_matrix(rows: Any) -> Array | None:
    """A pandas frame of one type of number gives its cells far sooner than it gives its columns."""
    if not hasattr(rows, "iloc") or rows.ndim != 2 or len(kinds := set(rows.dtypes.tolist())) != 1:
        return None
    kind, names = kinds.pop(), set(map(str, rows.columns.tolist()))
    is_plain = isinstance(kind, np.dtype) and kind.kind in "biuf" and kind.isnative
    return np.asarray(rows.to_numpy()) if is_plain and len(names) == rows.shape[1] else None


def _named(given: Mapping[str, Column]) -> Frame:
    columns = list(map(_arrow, given.values()))
    return Frame(list(given), len(columns[0]) if columns else 0, "table", columns)


def _of_array(array: Any) -> Frame:
    if array.ndim != 2:
        raise TextnbError(
            f"the rows have shape {array.shape}. Reshape your data to rows by columns, or give a data frame or dicts"
        )
    if array.dtype.kind == "c":
        raise TextnbError("Complex data not supported; give real numbers")
    length, width = array.shape
    if not width:
        raise TextnbError(f"found 0 feature(s) (shape={array.shape}) while a minimum of 1 is required.")
    names = list(map(str, range(width)))
    if not isinstance(array, np.ndarray):
        matrix = sparse.csr_array(array, dtype=np.float64, copy=True)
        matrix.check_format()  # kernels trust the indices
        matrix.sum_duplicates()
        return Frame(names, length, "array", matrix=matrix)
    if array.dtype.kind in "biuf":
        return Frame(names, length, "array", matrix=array.astype(array.dtype.newbyteorder("="), copy=False))
    return Frame(names, length, "array", [_arrow(column) for column in array.T])


def _arrow(column: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(kind := getattr(column, "dtype", None), np.dtype) and kind.kind in "biuf" and column.ndim == 1:
        return from_numpy(np.asarray(column, kind.newbyteorder("=")))  # pandas' own way would search it for NaN
    if (found := arrow_column(column)) is not None:
        return found
    return _from_python(column.tolist() if hasattr(column, "tolist") else list(column))


def _from_python(cells: list[Any]) -> pa.Array:
    """Each distinct value is converted once."""
    try:
        codes = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    except TypeError:
        raise TextnbError("a cell holds a list or a dict; give each cell one string or number") from None
    places: Array = np.fromiter(map(codes.__getitem__, cells), np.int32, len(cells))
    return column_of(list(map(_plain, codes))).take(from_numpy(places))


def _plain(cell: object) -> object:
    return None if is_missing(cell) else cell.item() if isinstance(cell, np.generic) else cell
