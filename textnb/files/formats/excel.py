"""An Excel or OpenDocument workbook: one sheet, or all that have the same columns."""

import contextlib
import io
import os
import pickle
import re
import subprocess
import sys
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import pyarrow as pa

from textnb.errors import TextnbError
from textnb.files.column_names import SHEET, listed
from textnb.files.formats import workbook
from textnb.files.formats.header import SAMPLE_ROWS, count_known_names, find_header
from textnb.files.irregularities import Irregularities
from textnb.files.schemas import schema_of
from textnb.files.source import Records, Source
from textnb.labels import plain_name
from textnb.support.arrow import cell_text, column_of, strings

MEMORY_BYTES, MEMORY_PER_FILE_BYTE = 1 << 30, 100  # a sheet of short cells needs about 50


class _Table(NamedTuple):
    sheet: str
    header: Sequence[str]
    names: list[str]
    numbers: list[int]  # of the rows
    rows: list[list[object]]
    source: Source  # with the notes on this sheet alone


def read(source: Source) -> Iterator[Records]:
    source.is_from_excel = True
    if not (tables := _chosen(_sheets(source), source)):
        return
    by_name = [dict(zip(table.names, zip(*table.rows, strict=True), strict=False)) for table in tables]
    columns = [
        column_of([_value(cell) for cells in by_name for cell in cells.get(name, ())]) for name in tables[0].names
    ]
    rows = pa.RecordBatch.from_arrays(columns, schema=schema_of(tables[0].header, [column.type for column in columns]))
    places = [(table.sheet, number) for table in tables for number in table.numbers]
    for table in tables:
        source.assumptions += [each for each in table.source.assumptions if each not in source.assumptions]
        source.irregularities.include(table.source.irregularities, f"sheet {table.sheet!r}, " if tables[1:] else "")
    if tables[1:]:
        source.assumptions.append(f"sheets {listed([table.sheet for table in tables])} (name one as FILE#SHEET)")
        if SHEET not in rows.schema.names:
            rows = rows.append_column(SHEET, strings(sheet for sheet, _ in places))
    source.share_read = 1.0
    yield Records(rows, lambda row: ("sheet {0!r}, row {1}" if tables[1:] else "row {1}").format(*places[row]))


def _table(name: str, sheet: workbook.Sheet, book: Source) -> _Table:
    source = replace(book, irregularities=Irregularities(), assumptions=[])
    span = range(min(sheet), max(sheet) + 1)
    empty: list[object] = [""] * len(sheet[span[0]])
    header = find_header([_as_text(sheet.get(number, empty)) for number in span[:SAMPLE_ROWS]], source, span[0])
    # As with the blank lines of a delimited file, an empty row is a row only where there is one column.
    numbers = [number for number in span[header.first_data_row :] if number in sheet or len(empty) == 1]
    gaps = (f"row {number}" for number in span[header.first_data_row :] if number not in sheet)
    source.irregularities.add("empty rows skipped", len(span) - header.first_data_row - len(numbers), gaps)
    names = schema_of(list(map(plain_name, header.cells)), [pa.string()] * len(empty)).names
    return _Table(name, header.cells, names, numbers, [sheet.get(number, empty) for number in numbers], source)


def _sheets(source: Source) -> dict[str, workbook.Sheet]:
    with source.seekable() as file:
        size = os.fstat(file.fileno()).st_size
        with contextlib.suppress(zipfile.BadZipFile, UnicodeError, NotImplementedError, OSError):  # calamine judges
            source.check_expansion(size, sum(part.file_size for part in zipfile.ZipFile(file).infolist()))
        os.lseek(file.fileno(), 0, io.SEEK_SET)
        limit = MEMORY_BYTES + MEMORY_PER_FILE_BYTE * size
        command = [sys.executable, "-P", workbook.__file__, str(limit), source.sheet or ""]
        done = subprocess.run(command, stdin=file, capture_output=True, check=False)
    if not done.returncode:
        sheets: dict[str, workbook.Sheet] = pickle.loads(done.stdout)
        return sheets
    said = done.stderr.decode(errors="replace").strip()
    if re.search("memory allocation|MemoryError|limit exceeded", said):
        raise TextnbError(
            f"{source.name} needs more than the limit of {limit >> 20:,} MB of memory; "
            "delete any stray cell far from the table, or save the sheet as CSV"
        )
    sign = said.rpartition("\n")[2].partition(": ")[2][:200]
    raise TextnbError(f"{source.name} is damaged, locked or not a workbook ({sign}); save it again as .xlsx")


def _chosen(sheets: dict[str, workbook.Sheet], source: Source) -> list[_Table]:
    """The sheet asked for, or else the first with a familiar header, and any others with its columns."""
    if source.sheet and source.sheet not in sheets:
        raise TextnbError(f"{source.name}: no such sheet; the sheets are {', '.join(sheets)}")

    def familiarity(name: str) -> int:
        return min(2, max(count_known_names(_as_text(row), source) for row in islice(sheets[name].values(), 5)))

    if not (tables := {name: _table(name, sheet, source) for name, sheet in sheets.items() if sheet}):
        return []
    chosen = max(tables, key=familiarity)
    alike = [table for table in tables.values() if set(table.names) == set(tables[chosen].names)]
    others = [name for name, table in tables.items() if set(table.names) != set(tables[chosen].names)]
    source.irregularities.add(f"sheets not read beside {chosen!r} (name one as FILE#SHEET)", len(others), others)
    return alike


def _as_text(row: list[object]) -> list[str]:
    return list(map(cell_text, row))


def _value(cell: object) -> object:
    """Excel keeps whole numbers as floats."""
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    return None if cell == "" else cell
