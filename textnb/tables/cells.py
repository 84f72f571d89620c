"""A frame's cells, read as the types that a model gives their columns."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textnb.errors import TextnbError
from textnb.support.arrays import Array, Flags, Floats, Matrix
from textnb.support.arrow import as_text, cell_text, to_numpy
from textnb.tables.binning import bin_names
from textnb.tables.frames import Frame
from textnb.tables.numbers import BadNumberError, decimal_of, numbers_of
from textnb.tables.schema import Schema

MISSING = ""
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
    """A column of categories: row r has `values[codes[r]]`. A value may be listed twice."""

    values: list[str]
    codes: Array

    @classmethod
    def of(cls, column: pa.Array) -> "Coded":
        if pa.types.is_dictionary(column.type):  # only the values that these rows use
            coded = pc.dictionary_encode(column.indices, "encode")
            distinct = column.dictionary.take(coded.dictionary)
        else:
            coded = pc.dictionary_encode(as_text(column) if column.type.num_fields else column, "encode")
            distinct = coded.dictionary
        as_shown = distinct.type == pa.float32() or pa.types.is_temporal(distinct.type)
        values = [value_name(cell) for cell in (_as_text(distinct) if as_shown else distinct).to_pylist()]
        return cls(values, to_numpy(coded.indices))

    @classmethod
    def binned(cls, numbers: Floats, edges: Sequence[float]) -> "Coded":
        codes = np.where(np.isnan(numbers), len(edges) + 1, np.searchsorted(edges, numbers, "right"))
        return cls([*bin_names(edges), MISSING], codes)

    def filled(self) -> Flags:
        """Marks the values that are not MISSING."""
        return np.array([value != MISSING for value in self.values], bool)


class Cells(NamedTuple):
    length: int
    categories: list[Coded]  # in the order of the schema's, as are the others
    numbers: Floats | Matrix  # columns by rows, dense or sparse, with NaN where a value is missing
    texts: dict[str, pa.Array]

    @classmethod
    def of(cls, frame: Frame, schema: Schema, places: Sequence[int]) -> "Cells":
        """`places` is what `schema.places_in(frame)` gives."""

        def column(name: str) -> pa.Array:
            place = places[schema.positions[name]]
            return frame.column(place) if place >= 0 else pa.nulls(frame.length, pa.string())

        numeric = {name: column(name) for name in (*schema.edges, *(schema.numbers if frame.matrix is None else ()))}
        decimal = schema.decimal if schema.decimal_is_given else decimal_of(numeric.values(), schema.decimal)

        def read(name: str) -> Floats:
            return read_numbers(numeric[name], name, decimal, frame.first_row)

        categories = [
            Coded.binned(read(name), schema.edges[name]) if name in schema.edges else Coded.of(column(name))
            for name in schema.categories
        ]
        numbers: Floats | Matrix
        if frame.matrix is None:
            numbers = np.array([read(name) for name in schema.numbers]).reshape(len(schema.numbers), frame.length)
        else:
            numbers = _numbers_in_matrix(frame, schema)
        return cls(frame.length, categories, numbers, {name: _as_text(column(name)) for name in schema.texts})


def read_numbers(column: pa.Array, name: str, decimal: str | None, first_row: int | None = None) -> Floats:
    try:
        numbers = numbers_of(column, decimal)
        if (infinite := np.isinf(numbers)).any():
            raise BadNumberError(infinite, "is infinite; give a finite number, or leave it empty")
    except BadNumberError as error:
        row = "" if first_row is None else f"row {first_row + error.row:,}, "
        cell = cell_text(column[error.row].as_py())
        raise TextnbError(f"{row}column {name!r}: {cell[:40]!r} {error.problem}") from None
    return numbers


def _as_text(column: pa.Array) -> pa.Array:
    """NaN is how NumPy and pandas leave a cell empty."""
    text = as_text(column)
    return pc.replace_substring(text, "nan", "") if pa.types.is_floating(column.type) else text


def _numbers_in_matrix(frame: Frame, schema: Schema) -> Floats | Matrix:
    numbers = frame.matrix.T
    if len(schema.numbers) < len(frame.names):
        numbers = numbers[np.array([schema.positions[name] for name in schema.numbers], np.intp)]
    if not frame.is_sparse:
        numbers = np.ascontiguousarray(numbers, np.float64)
    if np.isinf(numbers.data if frame.is_sparse else numbers).any():
        raise TextnbError("the array holds inf; give finite numbers, with NaN for a missing one")
    return cast("Floats | Matrix", numbers)
