"""A program that reads a workbook on standard input, and writes its sheets, pickled, to standard output.

calamine allocates every cell between a sheet's corners and a copy of every repeated string, and aborts if it
cannot. So it runs in a process of its own, under a memory limit. This imports nothing of textnb, to start quickly.
"""

import contextlib
import pickle
import sys
from typing import Any

Sheet = dict[int, list[object]]  # the rows that hold anything, by their numbers; an empty cell is ""


def limit_memory(most_bytes: int) -> None:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with contextlib.suppress(ValueError):  # a lower limit is already in force
            resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, most_bytes))


def _sheets(wanted: str) -> dict[str, Sheet]:
    """Visible ones first, and empty unless wanted."""
    import python_calamine as calamine

    def filled_rows(name: str) -> Sheet:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        rows: Any = enumerate(sheet.to_python(preserve_errors=True), sheet.start[0] + 1 if sheet.start else 1)
        return {
            number: [cell.value if isinstance(cell, calamine.CellError) else cell for cell in row]
            for number, row in rows
            if row.count("") < len(row)
        }

    book = calamine.CalamineWorkbook.from_filelike(sys.stdin.buffer)
    listed = sorted(book.sheets_metadata, key=lambda each: each.visible != calamine.SheetVisibleEnum.Visible)
    return {each.name: filled_rows(each.name) if wanted in ("", each.name) else {} for each in listed}


if __name__ == "__main__":
    limit_memory(int(sys.argv[1]))
    sys.stdout.buffer.write(pickle.dumps(_sheets(sys.argv[2])))
