"""A frame's cells, read as the types that a model gives their columns."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textnb.errors import TextnbError
from textnb.support.arrays import Array, Flags, Floats, Matrix
from textnb.support.arrow import as_text, cell_text, from_numpy, to_numpy
from textnb.support.stacks import Stack, stacked
from textnb.tables.frames import ABSENT, Frame
from textnb.tables.numbers import BadNumberError, decimal_of, is_numeric, numbers_of
from textnb.tables.schema import Schema

MISSING = ""
_ROWS_FOR_DECIMAL, _CELLS_FOR_DECIMAL = 5000, 200_000
_INVISIBLE = " \0\u200b\ufeff"
_IDLE_TIME = re.compile(r"(?<=\d)[ T]00:00:00(\.0+)?$|(?<=:\d\d:\d\d)\.0+$")  # which data frames add to a date
_WHOLE = re.compile(r"-?\d+[.,]0+")


def value_name(cell: object) -> str:
    """A value as it was typed, but for its spacing. 1 and 1.0 are one value, and `?` is MISSING."""
    text = cell if type(cell) is str else cell_text(cell)
    name = " ".join(unicodedata.normalize("NFC", text).strip(_INVISIBLE).split())
    if name.endswith("0"):
        if _WHOLE.fullmatch(name) and not name.endswith((".000", ",000")):  # which may be thousands
            return name.rstrip("0")[:-1]
        return _IDLE_TIME.sub("", name) if ":" in name else name
    return MISSING if name in ("?", "？") else name


class Coded(NamedTuple):
    """Columns of categories: in column c, row r has `values[codes[c, r]]`. A column may list a value twice."""

    values: list[str]
    owners: Array  # for each value, its column
    codes: Array

    @classmethod
    def of(cls, stack: Stack) -> "Coded":
        cells = stack.cells
        if pa.types.is_dictionary(cells.type):  # only the values that these rows use
            coded = pc.dictionary_encode(cells.indices, "encode")
            distinct = cells.dictionary.take(coded.dictionary)
        else:
            coded = pc.dictionary_encode(as_text(cells) if cells.type.num_fields else cells, "encode")
            distinct = coded.dictionary
        as_shown = distinct.type == pa.float32() or pa.types.is_temporal(distinct.type)
        values = [value_name(cell) for cell in (_as_text(distinct) if as_shown else distinct).to_pylist()]
        codes = stack.by_column(to_numpy(coded.indices))
        if stack.width == 1:
            return cls(values, np.zeros(len(values), np.intp), codes)
        with_columns = codes + np.arange(stack.width)[:, None] * len(values)
        coded = pc.dictionary_encode(from_numpy(with_columns.ravel()))
        owners, shared = np.divmod(to_numpy(coded.dictionary), len(values))
        return cls([values[at] for at in shared.tolist()], owners, stack.by_column(to_numpy(coded.indices)))

    @classmethod
    def binned(cls, numbers: Floats, edges: Sequence[float], names: Sequence[str]) -> "Coded":
        """Of one column."""
        codes = np.where(np.isnan(numbers), len(names), np.searchsorted(edges, numbers, "right"))
        return cls([*names, MISSING], np.zeros(len(names) + 1, np.intp), codes[None])

    @classmethod
    def joined(cls, parts: Iterable[tuple[Sequence[int], "Coded"]], width: int, length: int) -> "Coded":
        """Each part comes with the places of its columns among all."""
        values, owners, codes = list[str](), [np.zeros(0, np.intp)], np.empty((width, length), np.int32)
        for columns, part in parts:
            codes[columns] = part.codes + len(values)
            owners.append(np.take(columns, part.owners))
            values += part.values
        return cls(values, np.concatenate(owners), codes)

    def filled(self) -> Flags:
        """Marks the values that are not MISSING."""
        return np.array([value != MISSING for value in self.values], bool)


class Cells(NamedTuple):
    length: int
    categories: Coded  # in the order of the schema's, as are the others
    numbers: Floats | Matrix  # columns by rows, dense or sparse, with NaN where a value is missing
    texts: dict[str, pa.Array]

    @classmethod
    def of(cls, frame: Frame, schema: Schema, places: Sequence[int]) -> "Cells":
        """`places` is what `schema.places_in(frame)` gives."""

        def places_of(names: Iterable[str]) -> list[int]:
            return [places[schema.positions[name]] for name in names]

        number_places, binned_places = places_of(schema.numbers), places_of(schema.edges)
        decimal = _decimal_in(frame, number_places + binned_places, schema)

        def coded() -> Iterator[tuple[Sequence[int], Coded]]:
            unbinned = [at for at, name in enumerate(schema.categories) if name not in schema.edges]
            for stack in frame.stacks(places_of(schema.categories[at] for at in unbinned)):
                yield [unbinned[at] for at in stack.columns], Coded.of(stack)
            for name, cells in zip(schema.edges, read_numbers(frame, binned_places, decimal), strict=True):
                yield [schema.place_of(name)], Coded.binned(cells, schema.edges[name], schema.bin_names[name])

        categories = Coded.joined(coded(), len(schema.categories), frame.length)
        is_matrix = frame.matrix is not None
        numbers = _numbers_in_matrix(frame, number_places) if is_matrix else read_numbers(frame, number_places, decimal)
        texts = zip(schema.texts, map(frame.column, places_of(schema.texts)), strict=True)
        return cls(frame.length, categories, numbers, {name: _as_text(column) for name, column in texts})


def read_numbers(frame: Frame, places: Sequence[int], decimal: str | None) -> Floats:
    """Columns by rows."""
    numbers = np.empty((len(places), frame.length))
    for stack in frame.stacks(places):
        try:
            numbers[stack.columns] = found = numbers_of(stack, decimal)
            if (infinite := np.isinf(found)).any():
                raise BadNumberError(infinite, "is infinite; give a finite number, or leave it empty")
        except BadNumberError as error:
            column, row = divmod(error.cell, frame.length)
            where = "" if frame.first_row is None else f"row {frame.first_row + row:,}, "
            name, cell = frame.names[places[stack.columns[column]]], cell_text(stack.cells[error.cell].as_py())
            raise TextnbError(f"{where}column {name!r}: {cell[:40]!r} {error.problem}") from None
    return numbers


def _decimal_in(frame: Frame, places: Sequence[int], schema: Schema) -> str | None:
    if schema.decimal_is_given or frame.matrix is not None:
        return schema.decimal
    typed = [place for place in places if place != ABSENT and not is_numeric(frame.columns[place].type)]
    rows = min(frame.length, _ROWS_FOR_DECIMAL, _CELLS_FOR_DECIMAL // max(len(typed), 1) + 20)
    return decimal_of(stacked([frame.columns[place].slice(0, rows) for place in typed]), schema.decimal)


def _as_text(column: pa.Array) -> pa.Array:
    """NaN is how NumPy and pandas leave a cell empty."""
    text = as_text(column)
    return pc.replace_substring(text, "nan", "") if pa.types.is_floating(column.type) else text


def _numbers_in_matrix(frame: Frame, places: list[int]) -> Floats | Matrix:
    numbers = frame.matrix.T
    if places != list(range(len(frame.names))):
        numbers = numbers[np.array(places, np.intp)]
    if not frame.is_sparse:
        numbers = np.ascontiguousarray(numbers, np.float64)
    if np.isinf(numbers.data if frame.is_sparse else numbers).any():
        if frame.form != "array":
            read_numbers(frame, places, None)  # whose error names the cell
        raise TextnbError("the array holds inf; give finite numbers, with NaN for a missing one")
    return cast("Floats | Matrix", numbers)
