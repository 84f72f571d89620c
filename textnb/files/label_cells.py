"""What a label cell holds: a text, or labels listed as an array, as scores by name, or as flags."""

import ast
import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from textnb.support.arrow import as_text, cell_text, is_list, is_string, python_values, string, to_numpy

Cell = str | tuple[str, ...] | None  # a text as typed, the labels of a list, or no answer

FLAG_ON = frozenset({"1", "1.0", "true", "yes", "y", "x", "✓", "✔", "√", "是"})
FLAG_OFF = frozenset({"0", "0.0", "false", "no", "n", "否", ""})
FASTTEXT_MARK = "__label__"
NEGATION = "not "  # before the one label of a task that asks only whether it applies
_LEAST_SCORE = 0.5  # at which a label applies
_SCORE = re.compile(r"[01](\.\d+)?|\d(\.\d+)?e-\d+|true|false")
_BETWEEN = "\x1f"


class Nested(str):
    """The text of a cell that holds records or spans, and so no label."""


class LabelCells(NamedTuple):
    """The distinct cells of a column, and which of them each row has."""

    cells: list[Cell]
    codes: NDArray[np.integer]

    @classmethod
    def of(cls, column: pa.Array) -> "LabelCells":
        if is_list(column.type) and not column.type.value_type.num_fields:
            coded = pc.dictionary_encode(pc.binary_join(column.cast(pa.list_(pa.string())), string(_BETWEEN)), "encode")
            return cls([_items(cell) for cell in coded.dictionary.to_pylist()], to_numpy(coded.indices))
        plain = is_string(column.type) or column.type.num_fields or pa.types.is_dictionary(column.type)
        coded = pc.dictionary_encode(as_text(column) if plain else column, "encode")
        return cls([_parsed(cell_text(value)) for value in python_values(coded.dictionary)], to_numpy(coded.indices))

    @classmethod
    def of_flags(cls, flags: Mapping[str, NDArray[np.bool_]]) -> "LabelCells":
        names, marks = list(flags), np.column_stack(list(flags.values()))
        packed = np.ascontiguousarray(np.packbits(marks, axis=1))
        _, firsts, codes = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True)
        return cls([tuple(names[at] for at in np.flatnonzero(marks[row])) for row in firsts], codes)

    def changed(self, change: Callable[[Cell], Cell]) -> "LabelCells":
        return self._replace(cells=[change(cell) for cell in self.cells])

    def marked(self, test: Callable[[Cell], bool]) -> NDArray[np.bool_]:
        """The rows whose cells pass."""
        return np.array([test(cell) for cell in self.cells], np.bool_).take(self.codes)

    def rows_with(self, test: Callable[[Cell], bool]) -> Iterator[int]:
        yield from np.flatnonzero(self.marked(test)).tolist()

    @property
    def lists(self) -> list[tuple[str, ...]]:
        return [cell for cell in self.cells if isinstance(cell, tuple)]

    @property
    def indicator_width(self) -> int | None:
        """The length of the lists, if all are as long and most are rows of an indicator matrix, such as `[0, 1, 0]`."""
        widths = set(map(len, self.lists))
        if len(widths) != 1 or min(widths) < 2:
            return None
        listing = self.marked(lambda cell: isinstance(cell, tuple))
        scoring = self.marked(lambda cell: isinstance(cell, tuple) and are_scores(cell))
        return widths.pop() if 2 * scoring.sum() > listing.sum() else None


def labels_in(cell: Cell) -> tuple[str, ...]:
    return (cell,) if isinstance(cell, str) else cell or ()


def has_several(cell: Cell) -> bool:
    return isinstance(cell, tuple) and len(set(cell) - {""}) > 1


def are_scores(items: tuple[str, ...]) -> bool:
    return all(map(_SCORE.fullmatch, items))


def applies(score: str) -> bool:
    return score == "true" or (score != "false" and float(score) >= _LEAST_SCORE)


def _items(joined: str | None) -> Cell:
    if joined is None:
        return None
    return tuple(joined.split(_BETWEEN)) if joined else ()


def _parsed(text: str) -> Cell:
    """Lists and records may be written as JSON, or as Python or NumPy prints them."""
    if text.startswith(FASTTEXT_MARK):
        return tuple(filter(None, (label.strip() for label in text.split(FASTTEXT_MARK))))
    if (bare := text.strip())[:1] + bare[-1:] not in ("[]", "{}", "()"):
        return text
    try:
        value = json.loads(bare)
    except (ValueError, RecursionError):
        try:
            value = ast.literal_eval(re.sub(r"""(?<=['"\d.])\s+(?=['"\d])""", ",", bare) if "," not in bare else bare)
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return text
    if isinstance(value, dict):
        return _in_record(value, text)
    if not isinstance(value, list | tuple | set):
        return text
    if not any(isinstance(item, dict | list | tuple) for item in value):
        return tuple(map(cell_text, value))
    chosen = [chosen_in(item) if isinstance(item, dict) else None for item in value]
    return Nested(text) if None in chosen else tuple(label for each in chosen for label in each or ())


def chosen_in(value: Mapping[str, object]) -> tuple[str, ...] | None:
    """The labels in the value of one of Label Studio's controls, if it is one that gives labels."""
    if isinstance(choices := value.get("choices"), list):
        return tuple(map(cell_text, choices))
    if isinstance(paths := value.get("taxonomy"), list):
        return tuple(" > ".join(map(cell_text, path)) for path in paths if isinstance(path, list))
    return None if value.get("rating") is None else (cell_text(value["rating"]),)


def _in_record(record: dict[str, object], text: str) -> Cell:
    """spaCy's `cats` give each label a score."""
    if record.keys() & {"choices", "taxonomy"} and (chosen := chosen_in(record)) is not None:
        return chosen
    record = inner if isinstance(inner := record.get("cats"), dict) else record
    scores = {cell_text(name): cell_text(score) for name, score in record.items() if score is not None}
    if not scores:
        return None
    if not are_scores(tuple(scores.values())):
        return Nested(text)
    if len(record) == 1 and not applies(*scores.values()):  # a single category, or its absence
        return (NEGATION + min(scores),)
    return tuple(name for name, score in scores.items() if applies(score))
