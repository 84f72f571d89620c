"""The labels of one input's rows: one name a row, or a list of names."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from textnb.errors import TextnbError
from textnb.examples import Origin
from textnb.files.batch import Batch
from textnb.files.joined import joiner_of, parts_of
from textnb.files.label_cells import (
    FLAG_OFF,
    FLAG_ON,
    Cell,
    LabelCells,
    Nested,
    applies,
    are_scores,
    has_several,
    labels_in,
)
from textnb.files.labels import LabelNames
from textnb.files.source import Source
from textnb.label_sets import LABEL_JOINER
from textnb.labels import plain_name
from textnb.support.arrow import as_text, from_numpy, is_string, string_lists, strings, to_numpy


class LabelReader:
    """The form that the labels take is judged by the input's first rows. `own_label` is that of every row."""

    def __init__(self, source: Source, first: Batch, own_label: str | None) -> None:
        self._source, self._columns, self._own_label = source, first.columns, own_label
        typed = self._as_stored(first)
        are_all_empty = bool(typed.lists) and not any(typed.cells)
        self.has_lists = not self._columns.flags and (any(typed.lists) or are_all_empty)
        self.has_lists |= self._columns.export is not None and self._columns.export.has_lists
        self._indicator_width = typed.indicator_width if self.has_lists and not self._columns.export else None
        self._joiner = re.escape(LABEL_JOINER) if self.has_lists else None
        self._left_whole: set[str] = set()  # while no joiner was known

    def lists_several(self, batches: Iterable[Batch]) -> bool:
        return any(any(map(has_several, self._typed(batch).cells)) for batch in batches)

    def with_one_label(self, batch: Batch, names: LabelNames, *, first_of_several: bool) -> Batch:
        """The rows that have a label, with its name."""
        typed, textless = self._typed(batch), _without_text(batch)
        if any(map(has_several, typed.cells)):
            if not first_of_several:
                raise self._several_error(batch, typed)
            self._count(batch, "rows with several labels, of which only the first is used", typed.marked(has_several))
        typed = typed.changed(lambda cell: next(filter(None, labels_in(cell)), ""))
        named = names.of(typed, batch.records.place, self._source.irregularities, may_be_new=~textless)
        labels = [named.get(str(cell), "") for cell in typed.cells]
        kept = np.ones(len(textless), bool) if all(labels) else typed.marked(named.__contains__)
        return self._kept(batch, strings(labels), typed.codes, kept, textless)

    def with_label_lists(self, batch: Batch, names: LabelNames) -> Batch:
        """The rows that were labelled, even if with nothing, each with a list of names."""
        typed, textless = self._split(batch, self._typed(batch), names), _without_text(batch)
        named = names.of(typed, batch.records.place, self._source.irregularities, may_be_new=~textless)
        labels = [dict.fromkeys(filter(None, map(named.get, labels_in(cell)))) for cell in typed.cells]
        has_none = np.array([not each for each in labels], bool)[typed.codes]
        kept = typed.marked(lambda cell: cell is not None) & ~(has_none & textless)
        if not self._columns.flags:
            self._count(batch, "rows read as having none of the labels", has_none & kept)
        return self._kept(batch, string_lists(labels), typed.codes, kept, textless)

    def _as_stored(self, batch: Batch) -> LabelCells:
        if self._own_label:
            return LabelCells([self._own_label], np.zeros(len(batch.rows), np.intp))
        if flags := self._columns.flags:
            return LabelCells.of_flags({name: _flags(batch, name) for name in flags})
        return LabelCells.of(batch.column(self._columns.label))

    def _typed(self, batch: Batch) -> LabelCells:
        typed = self._as_stored(batch)
        if any(isinstance(cell, Nested) for cell in typed.cells):
            row = next(typed.rows_with(lambda cell: isinstance(cell, Nested)))
            raise TextnbError(
                f"{batch.place(row)}: {typed.cells[typed.codes[row]]!r:.80} is not a label of a whole document; "
                f"name a part of it, or another column, with --label (there are {self._columns.listed()})"
            )
        if self._indicator_width is None:
            return typed

        def is_uneven(cell: Cell) -> bool:
            return isinstance(cell, tuple) and not (len(cell) == self._indicator_width and are_scores(cell))

        def places_marked(cell: Cell) -> Cell:
            return (
                tuple(str(at) for at, score in enumerate(cell) if applies(score)) if isinstance(cell, tuple) else cell
            )

        for row in typed.rows_with(is_uneven):
            raise TextnbError(
                f"{batch.place(row)}: the label is not a list of {self._indicator_width} zeros and ones, "
                "as those above are; write every row in one way"
            )
        return typed.changed(places_marked)

    def _split(self, batch: Batch, typed: LabelCells, names: LabelNames) -> LabelCells:
        """A text is split at the input's joiner, unless it is a label of the model's."""
        texts = {cell for cell in typed.cells if isinstance(cell, str)} - names.known
        if self._joiner is None:
            self._joiner = joiner_of(texts | self._left_whole, names.known)
            if self._joiner is None:
                self._left_whole |= texts
            elif missed := [text for text in self._left_whole if len(parts_of(text, self._joiner)) > 1]:
                raise TextnbError(f"{self._source.name}: cannot tell if {min(missed)!r} is one label; join labels by |")
        # Where a list could have said "none", or a row awaits its answer, a blank says nothing.
        blank: Cell = None if self.has_lists or self._columns.origin == Origin.PICKED else ()

        def split(cell: Cell) -> Cell:
            if not isinstance(cell, str) or cell not in texts:
                return cell
            if not cell.strip():
                return blank
            return parts_of(cell, self._joiner) if self._joiner else cell

        return typed.changed(split)

    def _kept(
        self,
        batch: Batch,
        labels: pa.Array,
        codes: NDArray[np.integer],
        kept: NDArray[np.bool_],
        textless: NDArray[np.bool_],
    ) -> Batch:
        self._count(batch, "rows with no text", textless & kept)
        if kept.all():
            return replace(batch, labels=labels.take(from_numpy(codes)))
        self._count(batch, "rows skipped for having no label", ~kept & ~textless)
        self._count(batch, "rows skipped for having neither a text nor a known label", ~kept & textless)
        return replace(
            batch, records=batch.records.take(np.flatnonzero(kept)), labels=labels.take(from_numpy(codes[kept]))
        )

    def _count(self, batch: Batch, event: str, marked: NDArray[np.bool_]) -> None:
        places = (batch.records.place(int(row)) for row in np.flatnonzero(marked))
        self._source.irregularities.add(event, int(marked.sum()), places)

    def _several_error(self, batch: Batch, typed: LabelCells) -> TextnbError:
        row = next(typed.rows_with(has_several))
        found = ", ".join(map(repr, labels_in(typed.cells[typed.codes[row]])[:5]))
        other_way = "one column with --label" if self._columns.flags else "only the first with --no-multi-label"
        return TextnbError(
            f"{batch.place(row)}: there are several labels ({found}); read all with --multi-label, or {other_way}"
        )


def _flags(batch: Batch, name: str) -> NDArray[np.bool_]:
    coded = pc.dictionary_encode(as_text(batch.column(name)))
    cells: list[Cell] = [plain_name(cell) for cell in coded.dictionary.to_pylist()]
    typed = LabelCells(cells, to_numpy(coded.indices))
    for row in typed.rows_with(lambda cell: cell not in FLAG_ON | FLAG_OFF | {plain_name(name)}):  # or the header again
        raise TextnbError(
            f"{batch.place(row)}: {name!r} is read as a column of flags, but holds {cells[typed.codes[row]]!r:.40}; "
            "mend it, or list the columns of flags, with commas between, as --label"
        )
    return typed.marked(FLAG_ON.__contains__)


def _without_text(batch: Batch) -> NDArray[np.bool_]:
    """Such as a title, a total, or the header again in files that were joined."""
    texts = batch.columns.plain_text
    names = texts or [name for name in batch.columns.features[:3] if is_string(batch.column(name).type)]
    textless = np.full(len(batch.rows), bool(names))
    for name in names:
        cells, spellings = as_text(batch.column(name)), [f'\ufeff"{name}"', f"\ufeff{name}", name]
        textless &= to_numpy(pc.binary_length(cells)) <= len(spellings[0].encode())
        if not textless.any():
            break
        short = cells.filter(from_numpy(textless))
        textless[textless] = to_numpy(pc.is_in(short, strings([*spellings, ""] if texts else spellings)))
    return textless
