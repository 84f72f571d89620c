"""An Excel sheet, in which text is only ever text. What Excel would cut is refused."""

import io
import math
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textnb.errors import TextnbError
from textnb.files.batch import Batch
from textnb.files.writers.base import Writer
from textnb.support.arrow import as_text, to_numpy

MAX_ROWS, MAX_COLUMNS, MAX_CELL_LENGTH = 1_048_576, 16_384, 32_767
_EXACT_DIGITS = 15
_REMEDY = "write CSV, JSON Lines or Parquet instead"


class ExcelWriter(Writer):
    """Writing cells is slow, so it waits until all the rows are known to fit."""

    def __init__(self, file: BinaryIO, schema: pa.Schema, added: pa.Schema, *, verbatim: bool) -> None:
        super().__init__(file, schema, added, verbatim=verbatim)
        self._batches: list[pa.RecordBatch] = []
        if len(self.header) > MAX_COLUMNS or any(map(_is_too_long, self.header)):
            raise TextnbError(f"a sheet holds {MAX_COLUMNS:,} columns with short names; {_REMEDY}")

    def encode(self, batch: Batch, added: pa.RecordBatch) -> pa.RecordBatch:
        rows = pa.RecordBatch.from_arrays(self.cells(batch, added), self.header)
        for row, name in overlong_cells(rows):
            raise TextnbError(
                f"{batch.place(row)}: {name!r} is longer than the {MAX_CELL_LENGTH:,} characters "
                f"that a cell in Excel holds; {_REMEDY}"
            )
        return rows

    def write(self, encoded: pa.RecordBatch) -> None:
        self._batches.append(encoded)
        if sum(map(len, self._batches)) >= MAX_ROWS:
            raise TextnbError(f"there are more than the {MAX_ROWS - 1:,} rows that a sheet in Excel holds; {_REMEDY}")

    def finish(self) -> None:
        import xlsxwriter

        packed = io.BytesIO()
        with tempfile.TemporaryDirectory(prefix="textnb-") as scratch:
            book = xlsxwriter.Workbook(packed, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
            sheet = book.add_worksheet()
            sheet.freeze_panes(1, 0)
            _write_row(sheet, 0, self.header)
            rows = (row for batch in self._batches for row in zip(*map(_cells, batch.columns), strict=True))
            for number, row in enumerate(rows, 1):
                _write_row(sheet, number, row)
            try:
                book.close()
            except xlsxwriter.exceptions.FileCreateError as error:
                raise error.args[0] from None
        self.file.write(packed.getbuffer())


def overlong_cells(rows: pa.RecordBatch) -> Iterator[tuple[int, str]]:
    """The row and the column of each."""
    for name, cells in zip(rows.schema.names, map(as_text, rows.columns), strict=True):
        for row in np.flatnonzero(to_numpy(pc.binary_length(cells)) > MAX_CELL_LENGTH).tolist():
            if _is_too_long(cells[row].as_py()):
                yield row, name


def _is_too_long(text: str) -> bool:
    return len(text.encode("utf-16-le")) > 2 * MAX_CELL_LENGTH


def _cells(column: pa.Array) -> list[object]:
    typed = pa.types.is_integer(column.type) or pa.types.is_floating(column.type) or pa.types.is_boolean(column.type)
    return list((column if typed else as_text(column)).to_pylist())


def _is_exact(number: float) -> bool:
    """Whether Excel can hold it as it is."""
    return abs(number) < 10**_EXACT_DIGITS if isinstance(number, int) else math.isfinite(number)


def _write_row(sheet: Any, row: int, cells: Iterable[object]) -> None:
    for column, cell in enumerate(cells):
        if isinstance(cell, bool):
            sheet.write_boolean(row, column, cell)
        elif isinstance(cell, int | float) and _is_exact(cell):
            sheet.write_number(row, column, cell)
        elif isinstance(cell, str) and cell.startswith("<r>") and cell.endswith("</r>"):
            sheet.write_rich_string(row, column, "<", "r", cell[2:])  # XlsxWriter would take it for its own markup
        elif cell not in (None, ""):
            sheet.write_string(row, column, str(cell))
