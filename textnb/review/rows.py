"""The corpus under review, held in memory so that any row is at hand."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textnb.errors import TextnbError
from textnb.files.batch import Batch
from textnb.files.column_names import added_by_labelling
from textnb.files.corpus import Corpus
from textnb.files.source import Records
from textnb.labelling.answers import BLANK, row_identities
from textnb.support.arrays import Array, Flags, bounds_of
from textnb.support.arrow import as_text, batch_of, from_numpy, strings, to_numpy
from textnb.support.threads import in_order

Cells = Mapping[str, str]


class Rows:
    """Rows go by their numbers from 0. Their text columns go by the names that the first input has."""

    def __init__(self, corpus: Corpus) -> None:
        if not corpus.can_repeat:
            raise TextnbError("a review reads its input again as it finishes, which a pipe does not allow; save it")
        if corpus.is_table:
            raise TextnbError(f"{corpus.columns.input_name} has no column of text; name one with --text")
        self._batches = [replace(batch, records=Records(batch.rows, str)) for batch in corpus]
        by_batch = in_order(lambda batch: row_identities(batch, ()), self._batches)
        identities = np.concatenate([np.zeros(0, np.uint64), *by_batch])
        self._has_text = identities != BLANK
        if not self._has_text.any():
            raise TextnbError(f"{corpus.columns.input_name} has no text to label")
        self.text_columns = self._batches[0].columns.text
        self._identities, self._text_of_row = np.unique(identities, return_inverse=True)
        self._starts = bounds_of([len(batch.rows) for batch in self._batches])
        self._texts = [self._texts_of(batch) for batch in self._batches]
        self.sizes = np.concatenate([sum(to_numpy(pc.binary_length(c)) for c in part.columns) for part in self._texts])

    def __len__(self) -> int:
        return len(self._text_of_row)

    def cells(self, row: int) -> Cells:
        """All but a machine's guesses, which would sway the person."""
        number = int(np.searchsorted(self._starts, row, "right")) - 1
        batch, at = self._batches[number], row - int(self._starts[number])
        hidden = {*added_by_labelling(batch.rows.schema.names), *batch.columns.text}
        others = {name: batch.column(name) for name in batch.rows.schema.names if name not in hidden}
        columns = others | {name: self._texts[number].column(name) for name in self.text_columns}
        return {name: as_text(column.slice(at, 1))[0].as_py() for name, column in columns.items()}

    def documents(self, rows: Array, most_characters: int) -> pa.Array | pa.RecordBatch:
        """The beginnings of these rows, which are sorted."""
        parts = np.split(rows, np.searchsorted(rows, self._starts[1:-1]))
        taken = pa.concat_batches(
            [
                texts.take(from_numpy(part - start))
                for texts, part, start in zip(self._texts, parts, self._starts, strict=False)
            ]
        )
        cut = {name: pc.utf8_slice_codeunits(taken.column(name), 0, most_characters) for name in self.text_columns}
        return self._as_batch(cut).documents

    def documents_of(self, rows: Sequence[Cells]) -> pa.Array | pa.RecordBatch:
        return self._batch_of(rows).documents

    def identities_of(self, rows: Sequence[Cells]) -> list[int]:
        identities: list[int] = row_identities(self._batch_of(rows), ()).tolist()
        return identities

    def numbers_of(self, rows: Sequence[Cells]) -> list[int | None]:
        """For each, a different row that has its text, if there is one."""
        wanted = self.identities_of(rows)
        is_wanted = np.isin(self._identities, np.array(wanted, np.uint64))[self._text_of_row]
        copies: dict[int, list[int]] = {}
        for row in np.flatnonzero(is_wanted)[::-1].tolist():
            copies.setdefault(int(self._identities[self._text_of_row[row]]), []).append(row)
        return [copies[identity].pop() if copies.get(identity) else None for identity in wanted]

    def unlike(self, rows: Iterable[int]) -> Flags:
        """Marks the rows that have a text, other than one of these rows'."""
        taken = np.zeros(len(self._identities), np.bool_)
        taken[self._text_of_row[[row for row in rows if row >= 0]]] = True
        unlike: Flags = self._has_text & ~taken[self._text_of_row]
        return unlike

    def search(self, query: str, among: Flags, most: int) -> list[int]:
        """The first rows that hold every word of the query, in any letter case. Of copies, only one."""
        found: dict[int, int] = {}
        for texts, start in zip(self._texts, self._starts.tolist(), strict=False):
            marks = among[start : start + len(texts)].copy()
            for word in query.split():
                hits = [to_numpy(pc.match_substring(column, word, ignore_case=True)) for column in texts.columns]
                marks &= np.any(hits, axis=0)
            for row in (start + np.flatnonzero(marks)).tolist():
                found.setdefault(int(self._text_of_row[row]), row)
                if len(found) == most:
                    return list(found.values())
        return list(found.values())

    def _texts_of(self, batch: Batch) -> pa.RecordBatch:
        if len(batch.columns.text) != len(self.text_columns):
            raise TextnbError(f"{batch.columns.input_name} has other text columns than the first input; give --text")
        pairs = zip(self.text_columns, batch.columns.text, strict=True)
        return batch_of({name: as_text(batch.column(own)) for name, own in pairs})

    def _batch_of(self, rows: Sequence[Cells]) -> Batch:
        return self._as_batch({name: strings(cells[name] for cells in rows) for name in self.text_columns})

    def _as_batch(self, columns: dict[str, pa.Array]) -> Batch:
        return replace(self._batches[0], records=Records(batch_of(columns), str))

    def batch(self, rows: Sequence[Cells], names: Sequence[str]) -> Batch:
        """These columns of the rows, for a writer."""
        return self._as_batch({name: strings(cells.get(name, "") for cells in rows) for name in names})
