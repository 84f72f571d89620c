"""One pass over one input: its bytes decompressed, and its text as blocks of whole UTF-8 lines."""

import codecs
import contextlib
import io
import logging
import lzma
import re
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import IO, BinaryIO, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from textnb.errors import TextnbError
from textnb.files import decoding
from textnb.files.irregularities import Irregularities
from textnb.support.arrow import batch_of, cut, from_numpy, strings
from textnb.support.threads import cached

BLOCK_BYTES = 2 << 20
_COLUMN_BYTES, _MOST_BATCH_BYTES = 4 << 10, 48 << 20
MOST_ROWS = 1 << 17  # in a batch, as even an empty row costs memory
MAX_ROW_BYTES = 256 << 20
MAX_EXPANSION = 500  # of compressed data; text reaches about 10
FREE_EXPANSION_BYTES = 64 << 20  # up to here, any ratio will do
_SUSPECT_EXPANSION = 50
_LINES_FOR_ENCODING = 100  # that are not ASCII

COMPRESSED_SUFFIXES = (".gz", ".bz2", ".zst", ".zstd", ".xz")
_COMPRESSIONS = {
    rb"\x1f\x8b": "gzip",
    rb"BZh[1-9](1AY&SY|\x17rE8P)": "bz2",
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": "zstd",
    rb"\xfd7zXZ\0": "xz",
}
# What cannot be decoded becomes a byte that is not UTF-8, so that one check finds the damage in any encoding.
codecs.register_error("textnb.mark", lambda error: ("\udcff", error.end))

Item = TypeVar("Item")


class Block(NamedTuple):
    data: bytes  # whole lines of valid UTF-8
    line: int  # the number of the first

    def line_at(self, offset: int) -> int:
        return self.line + count_lines(self.data[:offset])

    def after(self, offset: int) -> "Block":
        return Block(self.data[offset:], self.line_at(offset))


class Records(NamedTuple):
    """What every format is read as."""

    rows: pa.RecordBatch
    place: Callable[[int], str]  # where a row stands in its input; may be slow
    json_lines: pa.Array | None = None  # each row as it was written, if it was JSON
    fields: tuple[str, ...] = ()  # the text columns, if the format fixes them
    weights: NDArray[np.float64] | None = None  # of the rows, if the format has any

    @classmethod
    def of(cls, columns: Mapping[str, Iterable[str]], places: Sequence[str]) -> "Records":
        return cls(batch_of({name: strings(cells) for name, cells in columns.items()}), places.__getitem__)

    def take(self, kept: NDArray[np.intp]) -> "Records":
        places = from_numpy(kept)
        json_lines = self.json_lines and self.json_lines.take(places)
        weights = None if self.weights is None else self.weights[kept]
        return Records(self.rows.take(places), lambda row: self.place(int(kept[row])), json_lines, self.fields, weights)

    def slice(self, start: int, length: int) -> "Records":
        json_lines = self.json_lines and self.json_lines.slice(start, length)
        rows, weights = self.rows.slice(start, length), None if self.weights is None else self.weights[start:][:length]
        return Records(rows, lambda row: self.place(start + row), json_lines, self.fields, weights)


def batch_bytes(width: int) -> int:
    """Each column of a batch has a fixed cost, so those of a wide table must be long enough to repay it."""
    return max(BLOCK_BYTES, min(width * _COLUMN_BYTES, _MOST_BATCH_BYTES))


def peek(items: Iterator[Item]) -> tuple[Item | None, Iterator[Item]]:
    """The first item, and all the items."""
    first = list(islice(items, 1))
    return (first[0] if first else None), chain(first, items)


def count_lines(data: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == 10)) or data.count(b"\r")


@dataclass
class Source:
    path: Path
    name: str  # as the user knows it
    encoding: str | None = None
    format: str | None = None
    header: bool | None = None
    known_names: Collection[str] = ()  # column names that show a row to be the header
    sheet: str | None = None  # or the key of a table in a JSON object
    separator: str | None = None
    quote: str | None = None  # empty if quotes are plain text
    labels_are_inside: bool = False  # labels are wanted, and the input's own name cannot be one
    irregularities: Irregularities = field(default_factory=Irregularities)
    assumptions: list[str] = field(default_factory=list)  # told along with the choice of columns
    share_read: float = 0.0
    break_after: bytes = b"\n"  # where a block may end, in a very long line

    def __post_init__(self) -> None:
        self.can_reopen = can_reopen(self.path)
        self.compression: str | None = None
        self.is_from_excel = False  # as a workbook, a byte order mark or an old encoding suggests
        self._pieces = self._decompressed()
        self._blocks = self._checked(self._whole_lines(self._as_utf8()))

    @property
    def plain_path(self) -> Path:
        return without_compression(self.path)

    def name_of(self, file: Path | str) -> str:
        """The name by which the user knows a file in this folder, which may be an unpacked archive."""
        return self.name + str(file).removeprefix(str(self.path)) if self.name != str(self.path) else str(file)

    @cached
    def head(self) -> bytes:
        """The first bytes, which `pieces` will still give."""
        first, self._pieces = peek(self._pieces)
        return (first or b"")[: 1 << 16]

    def pieces(self) -> Iterator[bytes]:
        return self._pieces

    def narrow_pieces(self) -> Iterator[bytes]:
        """Out of UTF-16, but in any other encoding as they are, since each mail message declares its own."""
        return (block.data for block in self._blocks) if decoding.is_wide(self.head) else self._pieces

    def seekable(self) -> IO[bytes]:
        """The bytes as a file, for a format that is not read from start to end."""
        if self.head and self.can_reopen and not self.compression:
            return self.path.open("rb")
        file = tempfile.TemporaryFile()  # noqa: SIM115
        file.writelines(self._pieces)
        file.seek(0)
        return file

    @cached
    def first_block(self) -> Block:
        """The first lines, which `blocks` will still give."""
        first, self._blocks = peek(self._blocks)
        return first or Block(b"", 1)

    def blocks(self) -> Iterator[Block]:
        return self._blocks

    def error(self, line: int, problem: str) -> TextnbError:
        return TextnbError(f"{self.name}, line {line}: {problem}")

    def damaged(self, error: Exception) -> TextnbError:
        sign = " ".join(str(error).split()).rstrip(".")
        return TextnbError(f"{self.name} is damaged or cut short ({sign}); copy or save it again")

    def check_row_size(self, size: int, line: int) -> None:
        if size > MAX_ROW_BYTES:
            raise self.error(line, f"a row is longer than the limit of {MAX_ROW_BYTES >> 20} MB; split it")

    def check_expansion(self, packed: int, unpacked: int) -> None:
        if unpacked > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * packed):
            raise TextnbError(
                f"{self.name} expands more than {MAX_EXPANSION} times, as a compression bomb does; "
                "if it is real data, store it as uncompressed CSV or JSON Lines"
            )

    def _decompressed(self) -> Iterator[bytes]:
        size = self.path.stat().st_size if self.can_reopen else 0
        with _opened(self.path) as file:
            start = file.read(16)
            self.compression = next((name for magic, name in _COMPRESSIONS.items() if re.match(magic, start)), None)
            raw = Stream(chain([start], iter(lambda: file.read(BLOCK_BYTES), b"")))
            stream, unpacked = _decompressor(raw, self.compression), 0
            held: deque[bytes] = deque()
            try:
                while piece := stream.read(BLOCK_BYTES):
                    unpacked += len(piece)
                    self.check_expansion(raw.tell(), unpacked)
                    self.share_read = raw.tell() / size if size else 0.0
                    held.append(piece)
                    # What may yet prove a bomb is held back, so that no work is spent on it.
                    while held and (unpacked < _SUSPECT_EXPANSION * raw.tell() or unpacked > FREE_EXPANSION_BYTES):
                        yield held.popleft()
                yield from held
            except (OSError, EOFError, lzma.LZMAError) as error:
                raise self.damaged(error) from error

    def _as_utf8(self) -> Iterator[bytes]:
        """ASCII is the same in every usual encoding, so the guess waits for the first piece that is not."""
        encoding = None if decoding.has_byte_order_mark(self.head) else self.encoding
        pieces = self._pieces
        if encoding is None:
            for piece in pieces:
                if not piece.isascii() or decoding.is_wide(self.head):
                    break
                yield piece
            else:
                return
            following, pieces = peek(pieces)  # the only such character may be cut in two
            encoding = self._found_encoding(piece + (following or b""))
            pieces = chain([piece], pieces)
        self.is_from_excel = encoding != "utf-8" or decoding.has_byte_order_mark(self.head)
        if encoding == "utf-8":
            yield from pieces
            return
        try:
            for text in codecs.iterdecode(pieces, encoding, "textnb.mark"):
                yield text.encode("utf-8", "surrogateescape")
        except UnicodeError as error:
            raise TextnbError(f"{self.name} is not {encoding} ({error}); give another --encoding") from error

    def _found_encoding(self, data: bytes) -> str:
        if not decoding.is_wide(self.head):
            telling = (line for line in data.splitlines(keepends=True) if not line.isascii())
            data = b"".join(islice(telling, _LINES_FOR_ENCODING))
        encoding = decoding.encoding_of(data)
        if encoding is None:
            raise decoding.not_text(self.name)
        if not encoding.startswith("utf"):
            word = decoding.first_affected_word(data.decode(encoding, "replace"))
            logging.getLogger(__name__).info(
                f"{self.name}: read as {encoding}, as in {word}; if that is wrong, give --encoding"
            )
        return encoding

    def _whole_lines(self, pieces: Iterable[bytes]) -> Iterator[Block]:
        line = 1
        unfinished: list[bytes | memoryview] = []
        for piece, following in pairwise(chain(pieces, [b""])):
            if not following and not piece.endswith((b"\n", b"\r")):
                piece += b"\r" if b"\r" in piece and b"\n" not in piece else b"\n"
            if line == 1 and not unfinished:
                piece = piece.removeprefix(codecs.BOM_UTF8)
            end = self._last_break(piece) if following else len(piece)
            if end:
                block = Block(b"".join([*unfinished, memoryview(piece)[:end]]), line)
                line, unfinished = line + count_lines(block.data), []
                yield block
            unfinished.append(piece[end:])
            self.check_row_size(sum(map(len, unfinished)), line)

    def _last_break(self, piece: bytes) -> int:
        return piece.rfind(b"\n") + 1 or piece.rfind(b"\r", 0, -1) + 1 or piece.rfind(self.break_after) + 1

    def _checked(self, blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            try:
                cut(block.data, [0, len(block.data)]).validate(full=True)
            except pa.ArrowInvalid:
                block = self._repaired(block)
            yield block

    def _repaired(self, block: Block) -> Block:
        lines = enumerate(block.data.splitlines(), block.line)
        damaged = [number for number, line in lines if line.decode("utf-8", "ignore").encode() != line]
        if self.encoding is None:
            raise self.error(
                damaged[0],
                "these bytes are not in the encoding of the rest; name it with --encoding (such as utf-8), "
                "and they will be replaced",
            )
        self.irregularities.add("lines with bytes that were replaced", len(damaged), (f"line {n}" for n in damaged))
        return Block(block.data.decode("utf-8", "replace").encode(), block.line)


def _decompressor(raw: BinaryIO, compression: str | None) -> IO[bytes]:
    if compression == "xz":
        return lzma.open(raw)
    return pa.CompressedInputStream(raw, compression) if compression else raw


def _opened(path: Path) -> contextlib.AbstractContextManager[BinaryIO]:
    return contextlib.nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb")


def without_compression(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED_SUFFIXES else path


def can_reopen(path: Path) -> bool:
    return str(path) != "-" and (path.is_file() or path.is_dir())


class Stream(io.BufferedIOBase, BinaryIO):
    """Pieces of bytes as a file that is read once, from start to end."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._rest, self._position = pieces, memoryview(b""), 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        wanted = sys.maxsize if size is None or size < 0 else size
        parts = []
        while wanted and (rest := self._rest or memoryview(next(self._pieces, b""))):
            parts.append(rest[:wanted])
            self._rest, wanted = rest[wanted:], wanted - len(parts[-1])
        data = b"".join(parts)
        self._position += len(data)
        return data
