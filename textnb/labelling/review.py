"""The review sheet: the rows of a corpus that are most worth a person's labels."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from textnb.files.atomic import StrPath
from textnb.files.batch import Batch
from textnb.files.column_names import PICKED
from textnb.files.held import Held
from textnb.files.writers.excel import ExcelWriter, overlong_cells
from textnb.files.writers.output import writer_for
from textnb.labelling.picking import candidate_count, picked
from textnb.labelling.sheet import rows_of, write_sheet
from textnb.support.arrays import Array, Flags, Floats
from textnb.support.arrow import from_numpy
from textnb.support.sampling import Lowest


class _Candidates(NamedTuple):
    batch: Batch
    added: pa.RecordBatch

    def take(self, rows: Array) -> "_Candidates":
        return _Candidates(rows_of(self.batch, rows), self.added.take(from_numpy(rows)))


class Review:
    """Holds only the least sure rows of a stream. Equal margins almost always mean copies, so it keeps the first."""

    def __init__(self, output: StrPath, count: int, label_column: str | None) -> None:
        self._output, self._kind, self._count = output, writer_for(output, None), count
        self._label = label_column if label_column and not label_column.isdecimal() else "label"
        self._least_sure = Lowest(_Candidates.take, candidate_count(count))

    def consider(self, batch: Batch, added: pa.RecordBatch, margins: Floats, answered: Flags) -> None:
        wanted = ~answered
        if self._kind is ExcelWriter:  # one long text should not cost the whole sheet
            wanted[[row for row, _ in overlong_cells(batch.rows)]] = False
        self._least_sure.offer(margins, _Candidates(batch, added), among=wanted)

    def write(self, *, verbatim: bool) -> int:
        """Gives the number of rows."""
        if not (parts := [part.rows for part in self._least_sure]):
            return 0
        batches = [part.batch for part in parts]
        picks = np.array(picked(Held(batches).documents, self._least_sure.keys(), self._count), np.int64)
        added = pa.concat_batches([part.added for part in parts]).take(from_numpy(picks))
        added = added.append_column(PICKED, from_numpy(np.arange(1, len(picks) + 1)))
        write_sheet(self._output, batches, picks, added, label=self._label, verbatim=verbatim)
        return len(picks)
