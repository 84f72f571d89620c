"""One sheet of an Excel or OpenDocument workbook."""

import contextlib
import io
import os
import pickle
import re
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from itertools import islice

import pyarrow as pa

from textnb.errors import TextnbError
from textnb.files.formats import workbook
from textnb.files.formats.header import SAMPLE_ROWS, count_known_names, find_header
from textnb.files.schemas import schema_of
from textnb.files.source import Records, Source
from textnb.support.arrow import cell_text, column_of

MEMORY_BYTES, MEMORY_PER_FILE_BYTE = 1 << 30, 100  # a sheet of short cells needs about 50


def read(source: Source) -> Iterator[Records]:
    if not (sheet := _chosen(_sheets(source), source)):
        return
    span = range(min(sheet), max(sheet) + 1)
    empty: list[object] = [""] * len(sheet[span[0]])
    header = find_header([_as_text(sheet.get(number, empty)) for number in span[:SAMPLE_ROWS]], source, span[0])
    # As with the blank lines of a delimited file, an empty row is a row only where there is one column.
    numbers = [number for number in span[header.first_data_row :] if number in sheet or len(empty) == 1]
    cells = [sheet.get(number, empty) for number in numbers]
    gaps = (f"row {number}" for number in span[header.first_data_row :] if number not in sheet)
    source.irregularities.add("empty rows skipped", len(span) - header.first_data_row - len(numbers), gaps)
    columns = [column_of([_value(row[place]) for row in cells]) for place in range(len(empty))]
    rows = pa.RecordBatch.from_arrays(columns, schema=schema_of(header.cells, [column.type for column in columns]))
    source.share_read = 1.0
    yield Records(rows, lambda row: f"row {numbers[row]}")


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


def _chosen(sheets: dict[str, workbook.Sheet], source: Source) -> workbook.Sheet:
    """The sheet asked for, or else the first with a familiar header."""
    if source.sheet and source.sheet not in sheets:
        raise TextnbError(f"{source.name}: no such sheet; the sheets are {', '.join(sheets)}")

    def familiarity(name: str) -> int:
        return min(2, max(count_known_names(_as_text(row), source) for row in islice(sheets[name].values(), 5)))

    if not (filled := [name for name in sheets if sheets[name]]):
        return {}
    chosen = max(filled, key=familiarity)
    filled.remove(chosen)
    source.irregularities.add(f"sheets not read beside {chosen!r} (name one as FILE#SHEET)", len(filled), filled)
    return sheets[chosen]


def _as_text(row: list[object]) -> list[str]:
    return list(map(cell_text, row))


def _value(cell: object) -> object:
    """Excel keeps whole numbers as floats."""
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    return None if cell == "" else cell
