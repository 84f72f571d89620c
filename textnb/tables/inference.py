"""The type of each column, judged from a sample of the rows."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from textnb.errors import TextnbError
from textnb.labels import plain_name
from textnb.support.arrays import Array, Floats
from textnb.support.arrow import as_text, from_numpy, strings
from textnb.tables.binning import bin_edges
from textnb.tables.catalogue import CATEGORY, IGNORE, NUMBER, TEXT, TYPES, count_words, holds_text
from textnb.tables.cells import MISSING, Coded, read_numbers
from textnb.tables.frames import Frame
from textnb.tables.numbers import Typed, agreed_mark, is_numeric, numbers_of
from textnb.tables.schema import ABSENT, Schema, find, listed
from textnb.tables.settings import Settings

_SAMPLE_ROWS, _COLUMNS_SHOWN = 5000, 30
_FEW_VALUES, _MANY_VALUES = 12, 100
_FEWEST_TO_IDENTIFY = 10  # in fewer rows, values may all differ by chance
_IDENTIFIER_NAME = re.compile(
    r"(.*[\W_])?(id|uuid|guid)|no\.?|#|index|row|unnamed: 0|.*(编号|編號|序号|序號|学号|學號)"
)
# Whole numbers with so few values are codes. A normal curve suits a scale of three, which bins would not improve.
_MOST_CODES = {"mixed": 2, "aode": _FEW_VALUES, "tan": _FEW_VALUES}

log = logging.getLogger(__name__)


class _Look(NamedTuple):
    """What a column looks like, whatever the model."""

    kind: str
    decimal: str | None = None
    codes: int | None = None  # how many values it has, if they are whole numbers that repeat
    has_number: bool = False


class _Numbers(NamedTuple):
    numbers: Floats  # of the cells that have one
    decimal: str | None


def infer(frames: Sequence[Frame], settings: Settings, *, noting: bool) -> Schema:
    """The schema of a model that is trained on these rows."""
    sample, model = _Spread(frames), settings.model
    given = _given_types(settings, sample.names)
    if model == "gaussian" and frames[0].matrix is not None:
        given = dict.fromkeys(sample.names, NUMBER) | given
    elif frames[0].is_sparse:
        raise TextnbError("only the gaussian model takes a sparse matrix; give a dense one")
    unsettled = [name for name in sample.names if given.get(name, NUMBER) == NUMBER]
    looks = {name: sample.look(name) for name in unsettled if name not in given or frames[0].matrix is None}
    decimal = settings.decimal or agreed_mark(look.decimal for look in looks.values())
    types = {name: given.get(name) or _type_for(model, looks[name], sample.named) for name in sample.names}
    if not set(types.values()) - {IGNORE}:
        wanted = "numbers" if settings.model == "gaussian" else "values"
        raise TextnbError(f"the {settings.model} model finds no column of {wanted} among {listed(types)}")
    if settings.model == "gaussian" and (others := [name for name in types if types[name] in (CATEGORY, TEXT)]):
        raise TextnbError(f"the gaussian model takes only numbers; for {listed(others)} use the mixed model")
    if noting:
        _note_types(types)
        _note_left_out({name: looks[name] for name in types if types[name] == IGNORE and name not in given}, model)
    return Schema(types, {}, decimal, bool(settings.decimal), sample.named)


def with_bins(schema: Schema, frames: Sequence[Frame], weights: Floats, bins: int) -> Schema:
    """With each column of numbers cut to fit all these rows."""
    sample = _Spread(frames)
    edges = {name: bin_edges(sample.numbers(name, schema.decimal), weights, bins) for name in schema.numbers}
    return replace(schema, edges=edges)


def note_doubts(schema: Schema, categories: Sequence[Sequence[str]], settings: Settings) -> None:
    """What all the values of each column of categories show, and a sample of the rows could not."""
    given = {*schema.edges, *_given_types(settings, list(schema.types))}
    for column, values in zip(schema.categories, categories, strict=True):
        some, spellings = values[:_SAMPLE_ROWS], dict[str, str]()
        if twin := next((value for value in some if spellings.setdefault(plain_name(value), value) != value), None):
            log.warning(
                "column %r has both %r and %r, which count as two values", column, spellings[plain_name(twin)], twin
            )
        is_guess = settings.model != "categorical" and column not in given and not _is_identifier(column)
        if is_guess and len(values) > _MANY_VALUES and _as_numbers(strings(some)):
            log.warning("column %r is taken as categories, but has many different numbers; give it a type", column)


def _given_types(settings: Settings, names: Sequence[str]) -> dict[str, str]:
    declared = {find(column, names): CATEGORY for column in settings.values}
    return declared | {find(column, names): kind for column, kind in settings.types.items()}


def text_columns(frame: Frame) -> list[str]:
    sample = _Spread([frame])
    return [name for name in sample.names if frame.matrix is None and sample.look(name).kind == TEXT]


def _note_types(types: dict[str, str]) -> None:
    for kind in TYPES:
        if names := [name for name in types if types[name] == kind]:
            more = f" and {len(names) - _COLUMNS_SHOWN:,} more" if len(names) > _COLUMNS_SHOWN else ""
            log.info("%s: %s%s", kind, ", ".join(names[:_COLUMNS_SHOWN]), more)


def _note_left_out(looks: dict[str, _Look], model: str) -> None:
    if identifiers := [name for name, look in looks.items() if look.kind == IGNORE]:
        log.info("left out as an identifier, since each row has its own: %s", listed(identifiers))
    if unsuited := [name for name, look in looks.items() if look.kind != IGNORE]:
        log.warning("the %s model leaves out %s; the mixed model would use them", model, listed(unsuited))


class _Spread:
    """Rows from all over some frames, which may be sorted."""

    def __init__(self, frames: Sequence[Frame]) -> None:
        self._frames, self.named = frames, frames[0].form != "array"
        self.names = list(frames[0].names)
        folded = set(map(plain_name, self.names)) if len(frames) > 1 else set()
        for frame in frames[1:]:
            self.names += [name for name in frame.names if plain_name(name) not in folded]
            folded.update(map(plain_name, frame.names))
        any_order = Schema(dict.fromkeys(self.names, IGNORE), named=self.named)
        self._positions, self._places = any_order.positions, [any_order.places_in(frame) for frame in frames]
        self._length = sum(frame.length for frame in frames)

    def look(self, name: str) -> _Look:
        rows = np.linspace(0, self._length - 1, min(self._length, _SAMPLE_ROWS)).astype(np.int64)
        parts, start = [], 0
        for frame, column in self._parts(name):
            parts.append(column.take(from_numpy(rows[(start <= rows) & (rows < start + frame.length)] - start)))
            start += frame.length
        alike = len({part.type for part in parts}) == 1
        cells = parts[0] if len(parts) == 1 else pa.concat_arrays(parts if alike else list(map(as_text, parts)))
        return _look(name, cells, rows, may_identify=self.named and len(self.names) > 1)

    def numbers(self, name: str, decimal: str | None) -> Floats:
        """Of all the rows."""
        return np.concatenate([read_numbers(part, name, decimal, frame.first_row) for frame, part in self._parts(name)])

    def _parts(self, name: str) -> list[tuple[Frame, pa.Array]]:
        places = (places[self._positions[name]] for places in self._places)
        return [
            (frame, pa.nulls(frame.length) if place == ABSENT else frame.column(place))
            for frame, place in zip(self._frames, places, strict=True)
        ]


def _type_for(model: str, look: _Look, named: bool) -> str:
    if look.kind == IGNORE:
        return IGNORE
    if model == "categorical":
        return IGNORE if look.kind == TEXT and named else CATEGORY
    if model == "gaussian":
        return NUMBER if look.has_number or not named else IGNORE
    return CATEGORY if look.codes is not None and look.codes <= _MOST_CODES[model] else look.kind


def _look(name: str, cells: pa.Array, rows: Array, *, may_identify: bool) -> _Look:
    """`cells` are those of the numbered `rows`."""
    if found := _as_numbers(cells):
        values, distinct, count = [], len(np.unique(found.numbers)), len(found.numbers)
    else:
        coded = Coded.of(cells)
        values = [value for value in dict.fromkeys(coded.values) if value != MISSING]
        filled = coded.filled()[coded.codes]
        distinct, count = len(values), int(filled.sum())
    if not distinct or pa.types.is_boolean(cells.type):
        return _Look(CATEGORY, has_number=True)
    if _is_identifier(name):
        return _Look(IGNORE if may_identify and distinct > 0.9 * count else CATEGORY)
    is_declared = pa.types.is_dictionary(cells.type)
    if found:
        numbers, decimal = found
        counts_rows = len(numbers) == len(rows) and numbers[0] in (0, 1) and (numbers == rows + numbers[0]).all()
        if counts_rows and may_identify and count >= _FEWEST_TO_IDENTIFY:
            return _Look(IGNORE)
        repeats = (2 * distinct <= count or np.isin(numbers, (0, 1)).all()) and (numbers % 1 == 0).all()
        return _Look(CATEGORY if is_declared else NUMBER, decimal, distinct if repeats else None, has_number=True)
    words = np.mean([count_words(value) for value in values[:: distinct // 200 + 1]] or [0])
    if not is_declared and holds_text(float(words), distinct, count):
        return _Look(TEXT)
    return _Look(IGNORE if may_identify and distinct == count >= _FEWEST_TO_IDENTIFY else CATEGORY)


def _is_identifier(name: str) -> bool:
    return not name.strip() or bool(_IDENTIFIER_NAME.fullmatch(plain_name(re.sub("(?<=[a-z])(?=I[dD]$)", " ", name))))


def _as_numbers(cells: pa.Array) -> _Numbers | None:
    """If the column is meant as numbers.

    A stray word among many numbers leaves it so, since an error then serves better than a thousand categories.
    """
    if is_numeric(cells.type):
        numbers, decimal = numbers_of(cells, None), None
    else:
        typed = Typed.of(cells)
        readable = typed.with_point | typed.with_comma
        strays = np.count_nonzero(~readable & ~typed.blank)
        if not readable.any() or strays > 0.1 * readable.sum() or (strays and len(typed.bare.unique()) <= _FEW_VALUES):
            return None
        if typed.has_leading_zeros():  # postal codes and the like
            return None
        numbers, decimal = typed._replace(blank=~readable).numbers("."), typed.decimal()
    return _Numbers(np.nan_to_num(numbers[~np.isnan(numbers)]), decimal)
