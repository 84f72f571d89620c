"""HTML in which every plain string is escaped, so that users' text stays text."""

import html
from collections.abc import Iterable
from pathlib import Path

from textnb.errors import TextnbError, import_extra
from textnb.evaluation.tables import Block, Table
from textnb.files.atomic import StrPath, atomic_write, require_folder_of

_OPENING = '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8"><meta name="generator" content="textnb">'
# Should anything slip past the escaping, the page can neither run it nor fetch anything.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


class Html(str):
    """Markup that is safe as it stands."""


Content = str | Iterable["Content"]


def joined(*children: Content) -> Html:
    parts = (
        child if isinstance(child, Html) else html.escape(child) if isinstance(child, str) else joined(*child)
        for child in children
    )
    return Html("".join(parts))


def tag(name: str, *children: Content, **attributes: str) -> Html:
    written = "".join(f' {key.rstrip("_")}="{html.escape(value)}"' for key, value in attributes.items() if value)
    return Html(f"<{name}{written}>{joined(*children)}</{name}>")


def table(content: Table, *, shades: Iterable[Iterable[str]] | None = None) -> Html:
    """`shades` has a background colour, or none, for each cell."""
    sides = [
        f"text-align:{'left' if side == '<' else 'right'};" for side in content.align.ljust(len(content.header), ">")
    ]

    def row(kind: str, cells: Iterable[str], colours: Iterable[str]) -> Html:
        styles = (side + (colour and f"background:{colour}") for side, colour in zip(sides, colours, strict=False))
        return tag("tr", (tag(kind, cell, style=style) for cell, style in zip(cells, styles, strict=True)))

    plain = [""] * len(sides)
    body = (row("td", *pair) for pair in zip(content.rows, shades or [plain] * len(content.rows), strict=True))
    return tag("table", tag("thead", row("th", content.header, plain)), tag("tbody", body))


def blocks(content: Iterable[Block]) -> Html:
    return joined(
        tag("div", table(block), class_="wide") if isinstance(block, Table) else tag("p", block)
        for block in content
        if block
    )


def page(title: str, *children: Content) -> str:
    style = Html(Path(__file__).with_name("report.css").read_text("utf-8"))
    return (
        f'{_OPENING}<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"{tag('title', title)}{tag('style', style)}</head>{tag('body', tag('h1', title), *children)}</html>\n"
    )


def write_page(path: StrPath, content: str) -> None:
    check_writable(path)
    with atomic_write(path) as file:
        file.write(content.encode("utf-8", "replace"))  # a text may hold half of a surrogate pair


def check_writable(path: StrPath) -> None:
    """A file that is not a report is never replaced."""
    import_extra("matplotlib", "report")
    require_folder_of(path)
    if Path(path).is_file():
        with Path(path).open("rb") as file:
            if file.read(len(_OPENING)) not in (b"", _OPENING.encode()):
                raise TextnbError(f"{path} exists and is not a report; remove it, or name another file")
