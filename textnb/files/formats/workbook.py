"""A program that reads a workbook on standard input, and writes its sheets, pickled, to standard output.

calamine allocates every cell between a sheet's corners and a copy of every repeated string, and aborts if it
cannot. So it runs in a process of its own, under a memory limit. This imports nothing of textnb, to start quickly.
"""

import contextlib
import functools
import io
import pickle
import re
import sys
from bisect import bisect_right
from typing import Any

Sheet = dict[int, list[object]]  # the rows that hold anything, by their numbers; an empty cell is ""

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def limit_memory(most_bytes: int) -> None:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with contextlib.suppress(ValueError):  # a lower limit is already in force
            resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, most_bytes))


def _sheets(wanted: str) -> dict[str, Sheet]:
    """Empty unless wanted. Hidden ones are wanted only by name, or if no other has anything."""
    import python_calamine as calamine

    def filled_rows(name: str) -> Sheet:
        try:
            sheet = book.get_sheet_by_name(name, load_merged_cells=True)
            merged = [(first, last, column) for (first, column), (last, _) in sheet.merged_cell_ranges]
        except calamine.MergedCellsNotSupported:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            merged = _merged_in_open_document(content).get(name, [])
        top, left = sheet.start or (0, 0)
        rows: Any = enumerate(sheet.to_python(preserve_errors=True), top + 1)
        filled = {
            number: [cell.value if isinstance(cell, calamine.CellError) else cell for cell in row]
            for number, row in rows
            if row.count("") < len(row)
        }
        _fill_down(filled, [(first + 1, last + 1, column - left) for first, last, column in merged])
        return filled

    content = sys.stdin.buffer.read()
    book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
    every: dict[str, Sheet] = {name: {} for name in book.sheet_names}
    visible = [each.name for each in book.sheets_metadata if each.visible == calamine.SheetVisibleEnum.Visible]
    for names in [[wanted]] if wanted else [visible, list(every)]:
        if any((found := {name: filled_rows(name) for name in names if name in every}).values()):
            return every | found
    return every


@functools.cache
def _merged_in_open_document(content: bytes) -> dict[str, list[tuple[int, int, int]]]:
    """By sheet, each one's first row, last row and column, from 0. calamine does not read them from .ods."""
    import zipfile
    from xml.etree.ElementTree import iterparse

    with contextlib.suppress(zipfile.BadZipFile, KeyError):  # another kind of workbook
        cells = zipfile.ZipFile(io.BytesIO(content)).read("content.xml")
        if not re.search(rb"""number-rows-spanned=["'](?!1["'])""", cells):
            return {}
        sheets: dict[str, list[tuple[int, int, int]]] = {}
        merged, row, column = list[tuple[int, int, int]](), 0, 0
        for event, element in iterparse(io.BytesIO(cells), ("start", "end")):
            match event, element.tag.removeprefix(_TABLE):
                case "start", "table":
                    merged, row = sheets.setdefault(element.get(_TABLE + "name", ""), []), 0
                case "end", "table-row":
                    row, column = row + int(element.get(_TABLE + "number-rows-repeated", 1)), 0
                    element.clear()
                case "end", "table-cell" | "covered-table-cell":
                    if (rows := int(element.get(_TABLE + "number-rows-spanned", 1))) > 1:
                        merged.append((row, row + rows - 1, column))
                    column += int(element.get(_TABLE + "number-columns-repeated", 1))
        return sheets
    return {}


def _fill_down(sheet: Sheet, merged: list[tuple[int, int, int]]) -> None:
    """A cell that is merged over rows belongs to each. It is given by its first row, its last row and its column."""
    numbers = list(sheet)
    for first, last, column in merged:
        if first in sheet and 0 <= column < len(sheet[first]):
            for number in numbers[bisect_right(numbers, first) : bisect_right(numbers, last)]:
                sheet[number][column] = sheet[first][column]


if __name__ == "__main__":
    limit_memory(int(sys.argv[1]))
    sys.stdout.buffer.write(pickle.dumps(_sheets(sys.argv[2])))
