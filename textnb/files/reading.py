"""One pass over one input: its format and columns are found, and its rows become batches."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc

from textnb.errors import TextnbError
from textnb.files.batch import Batch
from textnb.files.columns import Columns
from textnb.files.formats.detect import READERS, detect
from textnb.files.formats.lines import may_have_several_marks
from textnb.files.formats.separators import advice
from textnb.files.hints import Hints
from textnb.files.inputs import Input
from textnb.files.label_reader import LabelReader
from textnb.files.source import MOST_ROWS, Records, Source, peek
from textnb.support.arrow import as_text, batch_of, string, to_numpy

MAX_TEXT_BYTES = 64 << 20  # scoring one takes about 25 times its size in memory

# These have no place for a label, which may then be the name of the file or folder.
_WITHOUT_COLUMNS = ("lines", "documents", "mail")
_SPLIT_BY_LINE = ("lines", "csv", "tsv")


class Reading:
    def __init__(self, source: Source, given: Input, *, text: Sequence[str], label: str | None, hints: Hints) -> None:
        self.source, self._given, self._format = source, given, detect(source)
        opening, every = peek(map(self._with_partition, READERS[self._format](source)))
        filled = (records for records in every if len(records.rows))
        start = list(islice(filled, 2))
        self.has_rows = bool(start)
        self._records = chain(start, filled)
        first = start[0] if start else opening or Records(batch_of({}), str)
        self.is_mail = bool(first.fields)
        # A model of plain texts is given what a person reads of a message.
        text = text or (("subject", "body") if self.is_mail and len(hints.text) == 1 else first.fields)
        self.is_short = len(start) < 2
        explain = partial(_advice, source, first.rows) if start and self._format in _SPLIT_BY_LINE else None
        self.columns = Columns(
            first.rows, source.name, text=text, label=label, hints=hints, is_all=self.is_short, advice=explain
        )
        if self.columns.export:
            source.assumptions.append(f"as exported by {self.columns.export.tool}")
        self.first_batches = [Batch(records, self.columns, ()) for records in start]

    @property
    def name_as_label(self) -> str | None:
        """As in `ham.mbox`, where the rows have no label of their own."""
        if self._format not in _WITHOUT_COLUMNS or self.columns.has_label or not self.source.can_reopen:
            return None
        return self._given.title

    def batches(self, fields: Sequence[str]) -> Iterator[Batch]:
        for records in self._records:
            if records.rows.nbytes > MAX_TEXT_BYTES:
                self._refuse_long_texts(Batch(records, self.columns, fields))
            yield from Batch(records, self.columns, fields).split(MOST_ROWS)

    def lists_several_labels(self) -> bool:
        """Whether any row does. This reads the input, which must be a file."""
        if not (self.has_rows and self.columns.has_label):
            return False
        if self._format == "fasttext" and not may_have_several_marks(replace(self.source)):
            return False
        sign = self.columns.export.sign_of_several if self.columns.export and "json" in self._format else None
        if sign and not any(sign.search(block.data) for block in replace(self.source).blocks()):
            return False
        return self.label_reader(None).lists_several(self.batches(()))

    def label_reader(self, own_label: str | None) -> LabelReader:
        return LabelReader(self.source, self.first_batches[0], own_label)

    def _refuse_long_texts(self, batch: Batch) -> None:
        for name in self.columns.plain_text:
            sizes = to_numpy(pc.binary_length(as_text(batch.column(name))))
            if sizes.max() > MAX_TEXT_BYTES:
                place = batch.place(int(sizes.argmax()))
                raise TextnbError(f"{place}: a text is longer than the limit of {MAX_TEXT_BYTES >> 20} MB; split it")

    def _with_partition(self, records: Records) -> Records:
        for name, value in self._given.partition:
            if name not in records.rows.schema.names:
                rows = records.rows.append_column(name, pa.repeat(string(value), len(records.rows)))
                records = records._replace(rows=rows, json_lines=None)
        return records


def _advice(source: Source, rows: pa.RecordBatch) -> str:
    return advice(source, [as_text(column[:1])[0].as_py() for column in rows.columns])
