"""The review sheet: a few rows of a corpus, with a blank column for a person's labels."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from textnb.files.answers import refuse_answered_sheet
from textnb.files.atomic import StrPath
from textnb.files.batch import Batch
from textnb.files.columns import PICKED
from textnb.files.held import Held
from textnb.files.schemas import fitted_together
from textnb.files.source import Records
from textnb.files.writers.excel import ExcelWriter, overlong_cells
from textnb.files.writers.output import open_writer, writer_for
from textnb.labelling.picking import candidate_count, least_sure, picked
from textnb.labels import plain_name
from textnb.support.arrays import Array, Floats
from textnb.support.arrow import from_numpy


@dataclass(frozen=True)
class _Candidates:
    batch: Batch
    added: pa.RecordBatch
    margins: Floats

    def take(self, rows: Array) -> "_Candidates":
        records = Records(self.batch.rows.take(from_numpy(rows)), str)  # with no hold on the rest of the batch
        return _Candidates(replace(self.batch, records=records), self.added.take(from_numpy(rows)), self.margins[rows])


class Review:
    """Holds only the least sure rows of a stream."""

    def __init__(self, output: StrPath, count: int, label_column: str | None) -> None:
        self._output, self._kind, self._count = output, writer_for(output, None), count
        self._room, self._cut_off = candidate_count(count), np.inf
        self._label = label_column if label_column and not label_column.isdecimal() else "label"
        self._parts: list[_Candidates] = []

    def consider(self, batch: Batch, added: pa.RecordBatch, margins: Floats) -> None:
        wanted = margins < self._cut_off
        if self._kind is ExcelWriter:  # one long text should not cost the whole sheet
            wanted[[row for row, _ in overlong_cells(batch.rows)]] = False
        if len(rows := np.flatnonzero(wanted)):
            self._parts.append(_Candidates(batch, added, margins).take(rows[least_sure(margins[rows], self._room)]))
            self._trim()

    def write(self, *, verbatim: bool) -> int:
        """Gives the number of rows."""
        if not (parts := self._parts):
            return 0
        documents = Held(part.batch for part in parts).documents
        picks = from_numpy(np.array(picked(documents, self._margins(), self._count), np.int64))
        rows = pa.concat_batches(fitted_together([part.batch.rows for part in parts])).take(picks)
        added = pa.concat_batches([part.added for part in parts]).take(picks)
        # The sheet's label column must be the only one, or old labels might be learnt in place of new.
        replaced = ("label", plain_name(self._label), PICKED)
        rows = rows.select([name for name in rows.schema.names if plain_name(name) not in replaced])
        added = added.add_column(0, self._label, pa.nulls(len(picks), pa.string()))
        added = added.append_column(PICKED, from_numpy(np.arange(1, len(picks) + 1)))
        refuse_answered_sheet(Path(self._output))  # again, as someone may have answered during a long run
        with open_writer(self._output, self._kind, rows.schema, added.schema, verbatim=verbatim) as writer:
            writer.write(writer.encode(replace(parts[0].batch, records=Records(rows, "review row {}".format)), added))
        return len(picks)

    def _margins(self) -> Floats:
        return np.concatenate([part.margins for part in self._parts])

    def _trim(self) -> None:
        margins = self._margins()
        kept = np.zeros(len(margins), np.bool_)
        kept[least_sure(margins, self._room)] = True
        if kept.sum() == self._room:
            self._cut_off = margins[kept].max()
        marks = np.split(kept, np.cumsum([len(part.margins) for part in self._parts[:-1]], dtype=int))
        parts = zip(self._parts, marks, strict=True)
        self._parts = [part if its.all() else part.take(np.flatnonzero(its)) for part, its in parts if its.any()]
