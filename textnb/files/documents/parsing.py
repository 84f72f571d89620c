"""Any document to its text. This runs in a process of its own, since a parser may crash or loop."""

import io
from pathlib import Path
from typing import IO

from textnb.files.documents import kinds, limits
from textnb.files.documents.extract import DAMAGED, Extract, Unreadable
from textnb.files.formats.workbook import limit_memory


def parse(content: Path | bytes) -> Extract:
    limit_memory(limits.MEMORY_BYTES)
    try:
        with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as file:
            text, problem = _by_kind(file)
    except Unreadable as error:
        return Extract("", str(error))
    except MemoryError:
        return Extract("", f"over the limit of {limits.MEMORY_BYTES >> 30} GB of memory")
    except ImportError:
        raise
    except Exception:  # what a parser raises on a damaged file cannot be listed
        return Extract("", DAMAGED)
    if len(text) > limits.CHARACTERS:
        return Extract("", f"over the limit of {limits.CHARACTERS:,} characters")
    if not (text := _tidy(text)):
        return Extract("", problem or "no text")
    return Extract(text, problem)


def _by_kind(file: IO[bytes]) -> Extract:
    """Each library is loaded only when its kind is met."""
    head = file.read(1024)
    file.seek(0)
    if head.startswith(kinds.ZIP):
        from textnb.files.documents import office

        return office.read(file)
    if head.startswith(kinds.COMPOUND):
        from textnb.files.documents import outlook

        return outlook.read(file)
    if kinds.PDF in head:
        from textnb.files.documents import pdf

        return pdf.read(file)
    raise Unreadable(DAMAGED if head else "an empty file")


def _tidy(text: str) -> str:
    """Without empty lines, and with surrogates paired up or replaced."""
    lines = filter(None, map(str.strip, text.splitlines()))
    return "\n".join(lines).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
