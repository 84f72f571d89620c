"""Documents that are piped in, one a line."""

import codecs
import io
import sys
from collections.abc import Iterator

from textnb.errors import TextnbError

_READ_BYTES = 8 << 20


def piped_lines(encoding: str) -> Iterator[list[str]]:
    """The lines that have arrived so far, again and again, so that a slow writer gets each answer at once."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    unfinished: list[str] = []
    data = b"start"
    while data:
        data = sys.stdin.buffer.read1(_READ_BYTES)  # type: ignore[union-attr]
        try:
            *lines, rest = decoder.decode(data, final=not data).split("\n")
        except UnicodeError:
            raise TextnbError(f"standard input is not {encoding}; name its encoding with --encoding") from None
        if lines:
            lines[0], unfinished = "".join([*unfinished, lines[0]]), []
            yield lines
        unfinished.append(rest)
    if last := "".join(unfinished):
        yield [last]
