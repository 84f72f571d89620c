"""Users' text for a terminal: never obeyed, and lined up in any script."""

import re
from collections.abc import Iterable, Sequence

# Control characters drive a terminal, and the bidirectional ones reorder a line.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """The text on one line, with anything that a terminal would obey spelt out."""
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def aligned(header: Sequence[str], rows: Iterable[Sequence[object]], align: str = "<") -> list[str]:
    """The lines of a table. `align` has `<` or `>` for the first columns; the rest get `>`."""
    from rich.cells import cell_len

    table = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    table.insert(1, ["-" * width for width in widths])

    def padded(cell: str, width: int, side: str) -> str:
        padding = " " * (width - cell_len(cell))
        return cell + padding if side == "<" else padding + cell

    return ["  ".join(map(padded, row, widths, align.ljust(len(widths), ">"))).rstrip() for row in table]
