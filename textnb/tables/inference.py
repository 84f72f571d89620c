"""The type of each column, judged from a sample of the rows."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from textnb.errors import TextnbError
from textnb.labels import plain_name
from textnb.support.arrays import Floats
from textnb.support.arrow import as_text, strings
from textnb.support.stacks import Stack, in_stacks, stacked
from textnb.tables.binning import bin_edges
from textnb.tables.catalogue import CATEGORY, IGNORE, NUMBER, TEXT, TYPES
from textnb.tables.cells import read_numbers
from textnb.tables.frames import ABSENT, Frame
from textnb.tables.looks import FEW_VALUES, Look, is_identifier, looks_of, meant_as_numbers
from textnb.tables.numbers import agreed_mark
from textnb.tables.schema import Schema, find, listed
from textnb.tables.settings import Settings

_SAMPLE_ROWS, _SAMPLE_CELLS, _FEWEST_SAMPLE_ROWS = 5000, 2_000_000, 200
_COLUMNS_SHOWN = 30
_MANY_VALUES = 100
# Whole numbers with so few values are codes. A normal curve suits a scale of three, which bins would not improve.
_MOST_CODES = {"mixed": 2, "aode": FEW_VALUES, "tan": FEW_VALUES}

log = logging.getLogger(__name__)


def infer(frames: Sequence[Frame], settings: Settings, *, noting: bool) -> tuple[Schema, dict[str, int]]:
    """The schema of a model that is trained on these rows, and how many values each column has at least."""
    sample, model = _Spread(frames), settings.model
    given = _given_types(settings, dict.fromkeys(sample.names))
    is_plain_array = frames[0].matrix is not None and not sample.named
    if model == "gaussian" and is_plain_array:
        given = dict.fromkeys(sample.names, NUMBER) | given
    elif frames[0].is_sparse:
        raise TextnbError("only the gaussian model takes a sparse matrix; give a dense one")
    unsettled = [name for name in sample.names if given.get(name, NUMBER) == NUMBER]
    looks = sample.looks([name for name in unsettled if name not in given or not is_plain_array])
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
    value_counts = dict.fromkeys(types, 1) | {name: look.distinct for name, look in looks.items()}
    return Schema(types, {}, decimal, bool(settings.decimal), sample.named), value_counts


def with_bins(schema: Schema, frames: Sequence[Frame], weights: Floats, bins: int) -> Schema:
    """With each column of numbers cut to fit all these rows."""
    sample, edges = _Spread(frames), {}
    for some in in_stacks(range(len(schema.numbers)), len(weights) // len(frames)):
        names = [schema.numbers[at] for at in some]
        for name, numbers in zip(names, sample.numbers(names, schema.decimal), strict=True):
            edges[name] = bin_edges(numbers, weights, bins)
    return replace(schema, edges=edges)


def note_doubts(schema: Schema, categories: Sequence[Sequence[str]], settings: Settings) -> None:
    """What all the values of each column of categories show, and a sample of the rows could not."""
    given = {*schema.edges, *_given_types(settings, schema.types)}
    for column, values in zip(schema.categories, categories, strict=True):
        some, spellings = values[:_SAMPLE_ROWS], dict[str, str]()
        if twin := next((value for value in some if spellings.setdefault(plain_name(value), value) != value), None):
            log.warning(
                "column %r has both %r and %r, which count as two values", column, spellings[plain_name(twin)], twin
            )
        is_doubtful = len(values) > _MANY_VALUES and settings.model != "categorical" and column not in given
        if is_doubtful and not is_identifier(column) and meant_as_numbers(Stack([0], strings(some)))[0].all():
            log.warning("column %r is taken as categories, but has many different numbers; give it a type", column)


def _given_types(settings: Settings, names: Collection[str]) -> dict[str, str]:
    declared = {find(column, names): CATEGORY for column in settings.values}
    return declared | {find(column, names): kind for column, kind in settings.types.items()}


def text_columns(frame: Frame) -> list[str]:
    if frame.matrix is not None:
        return []
    looks = _Spread([frame]).looks(frame.names)
    return [name for name in frame.names if looks[name].kind == TEXT]


def _note_types(types: dict[str, str]) -> None:
    for kind in TYPES:
        if names := [name for name in types if types[name] == kind]:
            more = f" and {len(names) - _COLUMNS_SHOWN:,} more" if len(names) > _COLUMNS_SHOWN else ""
            log.info("%s: %s%s", kind, ", ".join(names[:_COLUMNS_SHOWN]), more)


def _note_left_out(looks: dict[str, Look], model: str) -> None:
    if identifiers := [name for name, look in looks.items() if look.kind == IGNORE]:
        log.info("left out as an identifier, since each row has its own: %s", listed(identifiers))
    if unsuited := [name for name, look in looks.items() if look.kind != IGNORE]:
        log.warning("the %s model leaves out %s; the mixed model would use them", model, listed(unsuited))


class _Spread:
    """Rows from all over some frames, which may be sorted."""

    def __init__(self, frames: Sequence[Frame]) -> None:
        self._frames, self.named = frames, frames[0].form != "array"
        self.names = list(frames[0].names)
        for frame in frames[1:]:
            if frame.names != self.names:
                folded = set(map(plain_name, self.names))
                self.names += [name for name in frame.names if plain_name(name) not in folded]
        any_order = Schema(dict.fromkeys(self.names, IGNORE), named=self.named)
        self._positions, self._places = any_order.positions, [any_order.places_in(frame) for frame in frames]
        self._length = sum(frame.length for frame in frames)

    def looks(self, names: Sequence[str]) -> dict[str, Look]:
        if not names:
            return {}
        most = min(_SAMPLE_ROWS, max(_SAMPLE_CELLS // len(names), _FEWEST_SAMPLE_ROWS))
        rows = np.linspace(0, self._length - 1, min(self._length, most)).astype(np.int64)
        parts, start = [], 0
        for frame, places in zip(self._frames, self._places_of(names), strict=True):
            parts.append((frame.take(rows[(start <= rows) & (rows < start + frame.length)] - start), places))
            start += frame.length
        if len(parts) == 1:
            stacks = parts[0][0].stacks(parts[0][1])
        else:
            stacks = stacked([_joined([(frame, places[at]) for frame, places in parts]) for at in range(len(names))])
        looks, may_identify = dict[str, Look](), self.named and len(self.names) > 1
        for stack in stacks:
            own = [names[at] for at in stack.columns]
            looks |= zip(own, looks_of(stack, own, rows, may_identify=may_identify), strict=True)
        return looks

    def numbers(self, names: Sequence[str], decimal: str | None) -> Floats:
        """Of all the rows, as columns by rows."""
        parts = zip(self._frames, self._places_of(names), strict=True)
        return np.hstack([read_numbers(frame, places, decimal) for frame, places in parts])

    def _places_of(self, names: Sequence[str]) -> list[list[int]]:
        """In each frame."""
        return [[places[self._positions[name]] for name in names] for places in self._places]


def _joined(parts: Sequence[tuple[Frame, int]]) -> pa.Array:
    """One column, from its place in each frame."""
    cells = [pa.nulls(frame.length) if place == ABSENT else frame.column(place) for frame, place in parts]
    is_alike = all(each.type == cells[0].type for each in cells)
    return pa.concat_arrays(cells if is_alike else list(map(as_text, cells)))


def _type_for(model: str, look: Look, named: bool) -> str:
    if look.kind == IGNORE:
        return IGNORE
    if model == "categorical":
        return IGNORE if look.kind == TEXT and named else CATEGORY
    if model == "gaussian":
        return NUMBER if look.has_number or not named else IGNORE
    return CATEGORY if look.are_codes and look.distinct <= _MOST_CODES[model] else look.kind
