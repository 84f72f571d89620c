"""Some rows of one input, as a model takes them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textnb.errors import TextnbError
from textnb.examples import Origin
from textnb.files.column_names import AT_RANDOM
from textnb.files.columns import Columns, field_names
from textnb.files.source import Records
from textnb.support.arrays import Array, Flags
from textnb.support.arrow import as_text, batch_of, from_numpy, is_string, string, to_numpy


@dataclass(frozen=True)
class Batch:
    records: Records
    columns: Columns
    fields: Sequence[str]  # the text columns that the model, or the first input, has
    labels: pa.Array | None = None  # each row's label by its name, or a list of them, if the corpus is read as labelled

    @property
    def rows(self) -> pa.RecordBatch:
        """Every column, unchanged."""
        return self.records.rows

    @property
    def documents(self) -> pa.Array | pa.RecordBatch:
        """Strings if there is one text column, named fields if there are several, and a table's own columns."""
        if self.columns.read_as_table:
            names = self.columns.filled_names if self.labels is None else self.columns.features
            return batch_of({name: self.column(name) for name in names})
        if self.labels is not None and self.columns.label_name in self.columns.text:
            raise TextnbError(f"{self.columns.input_name} has labels but no texts; name their column with --text")
        texts = [self._texts(name) for name in self.columns.text]
        if len(self.fields or texts) > 1:
            return batch_of(dict(zip(field_names(self.columns, self.fields), texts, strict=True)))
        return pc.binary_join_element_wise(*texts, string("\n")) if len(texts) > 1 else texts[0]

    def column(self, name: str) -> pa.Array:
        """As it is read, which for a tool's export need not be as it is stored."""
        return self.columns.cells(self.rows, name)

    def origins(self) -> Array:
        """Where each row's label came from. A sheet may hold both random rows and picked ones."""
        if self.columns.origin != Origin.PICKED or not self.columns.picking:
            return np.full(len(self.rows), self.columns.origin)
        drawn = pc.equal(as_text(self.column(self.columns.picking)), string(AT_RANDOM))
        return np.where(to_numpy(drawn), Origin.GIVEN, Origin.PICKED)

    def only(self, marks: Flags) -> "Batch":
        if marks.all():
            return self
        labels = None if self.labels is None else self.labels.filter(from_numpy(marks))
        return replace(self, records=self.records.take(np.flatnonzero(marks)), labels=labels)

    def split(self, most_rows: int) -> Iterator["Batch"]:
        for start in range(0, len(self.rows), most_rows):
            labels = self.labels and self.labels.slice(start, most_rows)
            yield replace(self, records=self.records.slice(start, most_rows), labels=labels)

    def place(self, row: int) -> str:
        """Where a row stands, for a message. It may be slow."""
        return f"{self.columns.input_name}, {self.records.place(row)}"

    def _texts(self, name: str) -> pa.Array:
        column = self.column(name)
        try:
            return as_text(column.cast(pa.string()) if is_string(column.type) else column)
        except pa.ArrowInvalid:
            raise TextnbError(
                f"{self.columns.input_name}: {name!r} holds bytes that are not UTF-8; store it as a column of strings"
            ) from None
