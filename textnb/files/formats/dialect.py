"""The grammar of delimited rows, and rewriting two common departures from it."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from textnb.files.source import Block
from textnb.support.arrow import matches

SEPARATORS = "\t;|,"  # rarest first
IN_QUOTES = '[^"]*(?:""[^"]*)*'
_BACKSLASHED = r'[^"\\]*(?:\\[\s\S][^"\\]*)*'


class Dialect(NamedTuple):
    separator: str
    width: int = 1
    quoted: bool = True
    spaced: bool = False  # a space follows every separator

    def cell(self, in_quotes: str = IN_QUOTES) -> str:
        """The pattern of one cell. A quote is special only at its start."""
        others = re.escape(self.separator) + r"\r\n"
        return f'(?:"{in_quotes}" *|[^"{others}][^{others}]*|)' if self.quoted else f"[^{others}]*"

    def cells(self, in_quotes: str = IN_QUOTES) -> str:
        return rf"(?:{self.cell(in_quotes)}[{re.escape(self.separator)}\r\n])*"

    def row(self) -> re.Pattern[bytes]:
        cell = f"(?>{self.cell()})"
        return re.compile(rf"{cell}(?:{re.escape(self.separator)}{cell})*+(?:\r\n|\r|\n)".encode())


def without_spaces(block: Block, dialect: Dialect) -> Block:
    pattern = f'(?:^|({re.escape(dialect.separator)}) )("{IN_QUOTES}")?'.encode()
    return Block(re.sub(pattern, rb"\1\2", block.data, flags=re.MULTILINE), block.line)


def has_backslashed_quotes(data: bytes, separator: str) -> bool:
    """Whether the rows are well formed only if a backslash escapes a quote, as it does in Spark's files."""
    dialect = Dialect(separator)
    return (
        b"\\" in data  # far quicker than the search for two bytes
        and b'\\"' in data
        and not matches(data, dialect.cells())
        and matches(data, f'{dialect.cells(_BACKSLASHED)}(?:"{_BACKSLASHED})?')
    )


def with_doubled_quotes(blocks: Iterable[Block], separator: str) -> Iterator[Block]:
    """From a block with backslashed quotes on, they are rewritten as doubled ones."""
    cell = re.compile(rf'(?<![^{re.escape(separator)}\r\n])"({_BACKSLASHED})("?)'.encode())
    backslashed, opening = False, b""  # a quote, if the last block ended inside a cell

    def doubled(found: re.Match[bytes]) -> bytes:
        nonlocal opening
        opening = b"" if found[2] else b'"'
        return b'"%b%b' % (b"\\".join(part.replace(b'\\"', b'""') for part in found[1].split(b"\\\\")), found[2])

    for block in blocks:
        if backslashed := backslashed or has_backslashed_quotes(block.data, separator):
            carried = opening
            block = Block(cell.sub(doubled, carried + block.data)[len(carried) :], block.line)
        yield block
