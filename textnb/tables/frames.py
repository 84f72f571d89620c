"""Whatever holds the user's rows, as Arrow columns or as one matrix of numbers."""

import contextlib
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
        column = one_batch(pa.Table.from_arrays([self.columns[place]], ["cells"])).column(0)
        if pa.types.is_dictionary(column.type) and column.type.value_type == pa.string_view():
            return column.cast(pa.dictionary(column.type.index_type, pa.large_string()))
        return column.cast(pa.large_string()) if column.type == pa.string_view() else column

    @property
    def is_sparse(self) -> bool:
        return bool(sparse.issparse(self.matrix))

    def slices(self, most_rows: int) -> Iterator[tuple[slice, "Frame"]]:
        """At least one, each of a size that suits a thread."""
        weight = sum(column.nbytes for column in self.columns if not pa.types.is_dictionary(column.type))
        count = max(1, -(-self.length // most_rows), min(weight // _SLICE_BYTES, self.length))
        for start, end in pairwise(self.length * part // count for part in range(count + 1)):
            yield slice(start, end), self if count == 1 else self._between(start, end)

    def take(self, rows: Array) -> "Frame":
        columns = [pa.chunked_array([self.column(place).take(from_numpy(rows))]) for place in range(len(self.columns))]
        return replace(
            self, length=len(rows), columns=columns, matrix=None if self.matrix is None else self.matrix[rows]
        )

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
    if isinstance(rows, Mapping):
        if any(isinstance(column, str) or not isinstance(column, Iterable) for column in rows.values()):
            raise TextnbError("expected a list of rows, not one dict; put it in a list")
        return _named(list(rows), list(rows.values()))
    if isinstance(rows, pa.Table | pa.RecordBatch):
        return _named(rows.column_names, rows.columns)
    if hasattr(rows, "columns"):
        return _named(list(rows.columns), [rows[name] for name in rows.columns])
    if isinstance(rows, Iterable) and not isinstance(rows, str | bytes) and not hasattr(rows, "__array__"):
        rows = list(rows)
        if all(isinstance(row, Mapping) for row in rows):
            names = list(dict.fromkeys(chain.from_iterable(rows)))
            return replace(
                _named(names, [[row.get(name) for row in rows] for name in names]), form="dicts", length=len(rows)
            )
        return _of_array(np.array(rows, object))  # so that no cell changes its type to suit another
    return _of_array(np.asarray(rows))


def _named(keys: Sequence[Any], given: Sequence[Any]) -> Frame:
    names = list(map(str, keys))
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise TextnbError(f"two columns are named {twice!r}; rename one")
    columns = list(map(_arrow, given))
    if len(lengths := set(map(len, columns))) > 1:
        raise TextnbError(f"the columns have from {min(lengths):,} to {max(lengths):,} rows; give them one length")
    return Frame(names, max(lengths, default=0), "table", columns)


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
    if sparse.issparse(array):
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
    if isinstance(column, pa.Array):
        return pa.chunked_array([column])
    if hasattr(column, "__arrow_c_stream__"):
        with contextlib.suppress(pa.ArrowException, OverflowError, UnicodeError):  # objects of several types
            return pa.chunked_array(column)
    return pa.chunked_array([_from_python(column.tolist() if hasattr(column, "tolist") else list(column))])


def _from_python(cells: list[Any]) -> pa.Array:
    """Each distinct value is converted once."""
    try:
        codes = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    except TypeError:
        raise TextnbError("a cell holds a list or a dict; give each cell one string or number") from None
    places: Array = np.fromiter(map(codes.__getitem__, cells), np.int32, len(cells))
    return column_of(list(map(_plain, codes))).take(from_numpy(places))


def _plain(cell: Any) -> Any:
    if type(cell).__name__ in ("NAType", "NaTType"):  # pandas' missing values
        return None
    return cell.item() if isinstance(cell, np.generic) else cell
