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
from textnb.support.arrow import column_of, from_numpy, one_batch
from textnb.support.frames import Column, arrow_column, is_missing, named_columns

_SLICE_BYTES = 16 << 20


@dataclass(frozen=True, eq=False)
class Frame:
    """Some rows. A dict may leave a column out, and the columns of an array go by position."""

    names: Sequence[str]
    length: int
    form: Literal["table", "dicts", "array"]
    columns: Sequence[pa.ChunkedArray] = ()
    matrix: Any = None  # rows by columns, dense or sparse, in place of `columns`
    first_row: int | None = None  # its number in all that is being learnt, for messages

    def column(self, place: int) -> pa.Array:
        if self.matrix is not None:
            return from_numpy(self.matrix[:, place])
        return one_batch(pa.Table.from_arrays([self.columns[place]], ["cells"])).column(0)

    @property
    def is_sparse(self) -> bool:
        return bool(sparse.issparse(self.matrix))

    def __iter__(self) -> Iterator[Any]:
        return iter(self.names)  # as a data frame does

    def slices(self, most_rows: int) -> Iterator[tuple[slice, "Frame"]]:
        """At least one, each of a size that suits a thread."""
        weight = sum(column.nbytes for column in self.columns if not pa.types.is_dictionary(column.type))
        count = max(1, -(-self.length // most_rows), min(weight // _SLICE_BYTES, self.length))
        for start, end in pairwise(self.length * part // count for part in range(count + 1)):
            yield slice(start, end), self if count == 1 else self._between(start, end)

    def _between(self, start: int, end: int) -> "Frame":
        return replace(
            self,
            length=end - start,
            columns=[column[start:end] for column in self.columns],
            matrix=None if self.matrix is None else self.matrix[start:end],
            first_row=None if self.first_row is None else self.first_row + start,
        )


def frame_of(rows: Any) -> Frame:
    """Accepts a frame of pandas, Polars or Arrow, a dict of columns, dicts in any iterable, or a 2-D array."""
    if isinstance(rows, Frame):
        return rows
    if sparse.issparse(rows):  # one kind is also a dict
        return _of_array(rows)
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


def _arrow(column: Any) -> pa.ChunkedArray:
    if isinstance(kind := getattr(column, "dtype", None), np.dtype) and kind.kind in "biuf" and column.ndim == 1:
        column = from_numpy(np.asarray(column, kind.newbyteorder("=")))  # pandas' own way would search it for NaN
    if (found := arrow_column(column)) is not None:
        return found
    return pa.chunked_array([_from_python(column.tolist() if hasattr(column, "tolist") else list(column))])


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
