"""Finding raw messages in files, mbox files, Maildirs and folders."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from functools import partial
from io import FileIO
from itertools import chain, repeat
from operator import attrgetter
from pathlib import Path
from typing import IO, NamedTuple

from textnb.errors import TextnbError
from textnb.files.decoding import is_binary
from textnb.files.mail import limits
from textnb.files.mail.folders import is_index, is_maildir
from textnb.files.mail.headers import BLANK_LINE, MBOX_FROM, with_plain_separator
from textnb.files.mail.marks import is_deleted, is_deleted_name
from textnb.files.mail.mends import Mends

_log = logging.getLogger(__name__)

_BLOCK_BYTES = 1 << 16
_SNIFFED_BYTES = 1 << 14
_LINE_BYTES = 1000
_ONE_MESSAGE = (".eml", ".emlx")
_HEADER_NAME = rb"[!-9;-~]{1,80}[ \t]{0,9}:"
# Many programs leave `From ` unquoted in a body. A real separator has a time or a lone address, then a header.
_LONE_ADDRESS = rb"(?:[^\s@]{0,150}@\S{0,150}|[-A-Z]{0,20})[ \r]{0,9}"
_WITH_TIME = rb"(?=.{0,400}\d:\d\d)(?=.{0,400}\d{4}).{0,500}"
_SEPARATOR = re.compile(rb"\n%b(?=(?:%b|%b)\n%b)" % (MBOX_FROM, _LONE_ADDRESS, _WITH_TIME, _HEADER_NAME))
_BEGINS_AS_MBOX = re.compile(rb"(?:\xef\xbb\xbf)?\s{0,99}" + MBOX_FROM)
_EMLX_LENGTH = rb"\d{1,10} *\n"
_BEGINS_AS_MAIL = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(?:%b|(?:%b)?%b)" % (MBOX_FROM, _EMLX_LENGTH, _HEADER_NAME))
_COMMON_HEADER = re.compile(
    rb"^(?:\xef\xbb\xbf)?(from|to|subject|date|received|message-id|return-path|delivered-to|mime-version):",
    re.IGNORECASE | re.MULTILINE,
)


class RawMessage(NamedTuple):
    path: str  # with `#N` for the Nth of several messages in one file
    content: bytes


def is_mail(path: Path) -> bool:
    """Whether this is a Maildir, or a file that is named or begins like a message or an mbox."""
    if path.is_dir():
        return is_maildir(path)
    if path.suffix.lower() in (*_ONE_MESSAGE, ".mbox", ".mbx") or path.with_name(f"{path.name}.msf").exists():
        return True
    if not path.is_file():  # looking into a pipe would use it up
        return False
    with path.open("rb") as file:
        start = file.read(_SNIFFED_BYTES)
    return begins_as_mail(start) and _has_common_headers(start)


def begins_as_mail(start: bytes) -> bool:
    return bool(_BEGINS_AS_MAIL.match(start))


def messages(paths: Iterable[Path], *, with_deleted: bool = False) -> Iterator[RawMessage]:
    """A path that is named must be readable. One that is found in a folder is otherwise left out, with a warning.

    A message that its mailbox marks as deleted is left out, unless it is a file of its own and named.
    """
    for path in paths:
        if path.is_dir():
            yield from _in_folder(path, with_deleted=with_deleted)
        else:
            alone = path.suffix.lower() in _ONE_MESSAGE or _holds_messages(path.parent)
            yield from _in_file(str(path), alone=alone, named=True, with_deleted=with_deleted or alone)


def in_stream(blocks: Iterable[bytes], name: str, *, with_deleted: bool = False) -> Iterator[RawMessage]:
    """The messages of an mbox, or else the one message that this is."""
    contents = map(with_plain_separator, _split(blocks), repeat(Mends()))
    first, second = next(contents, None), next(contents, None)
    if first and second:
        for number, content in enumerate(chain((first, second), contents), 1):
            if with_deleted or not is_deleted(content):
                yield RawMessage(f"{name}#{number}", content)
    elif first and (with_deleted or not is_deleted(first)):
        yield RawMessage(name, first)


def blocks_of(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, _BLOCK_BYTES), b"")


def read_one(blocks: Iterable[bytes]) -> bytes:
    """One message, of which no more is kept than shows that it is past the limit."""
    content = bytearray()
    for block in blocks:
        content += block[: limits.MESSAGE_BYTES + 1 - len(content)]
    return bytes(content)


def _holds_messages(folder: Path) -> bool:
    return folder.name in ("cur", "new") and is_maildir(folder.parent)


def _in_folder(folder: Path, above: tuple[Path, ...] = (), *, with_deleted: bool) -> Iterator[RawMessage]:
    """Links are followed, except in a circle."""
    if (real := folder.resolve()) in above:
        return
    with os.scandir(folder) as listing:
        entries = sorted((entry for entry in listing if not entry.name.startswith(".")), key=attrgetter("name"))
    if is_maildir(folder):
        entries = [entry for entry in entries if entry.name in ("cur", "new")]
    holds_messages = _holds_messages(folder)
    if holds_messages and not with_deleted:
        entries = [entry for entry in entries if not is_deleted_name(entry.name)]
    for entry in entries:
        try:
            if entry.is_dir():
                yield from _in_folder(Path(entry), (*above, real), with_deleted=with_deleted)
            elif entry.is_file():
                alone = holds_messages or entry.name.lower().endswith(_ONE_MESSAGE)
                yield from _in_file(entry.path, alone=alone, with_deleted=with_deleted)
        except OSError as error:
            _log.warning("%s is left out: %s", entry.path, error.strerror)
        except TextnbError as error:
            _log.warning("%s", error)


def _in_file(path: str, *, alone: bool, with_deleted: bool, named: bool = False) -> Iterator[RawMessage]:
    with FileIO(path) as file:
        rest = blocks_of(file)
        start = next(rest, b"")
        if start and not begins_as_mail(start):
            if Path(path).is_file():
                from textnb.files.source import Source  # slow to import, and seldom needed

                rest = Source(Path(path), path).narrow_pieces()
                start = next(rest, b"")
            if not (alone or begins_as_mail(start) or _has_common_headers(start)):
                if not named and is_index(Path(path)):
                    return
                if not named or is_binary(start):
                    _log.warning("%s is not mail, and is left out", path)
                    return
                _log.warning("%s has no mail headers, and is read as the text of one message", path)
        blocks = chain([start], rest)
        if not alone:
            yield from in_stream(blocks, path, with_deleted=with_deleted)
        elif not is_deleted(content := read_one(blocks)) or with_deleted:
            yield RawMessage(path, content)


def _has_common_headers(start: bytes) -> bool:
    headers = BLANK_LINE.split(start[:_SNIFFED_BYTES].lstrip(), maxsplit=1)[0]
    return len(set(_COMMON_HEADER.findall(headers))) >= 2


def _split(blocks: Iterable[bytes]) -> Iterator[bytes]:
    pending, searched, old_mac = bytearray(), 0, None
    for block in blocks:
        if old_mac is None:
            old_mac = b"\n" not in block and block.count(b"\r") > 1
        pending += block.replace(b"\r", b"\n") if old_mac else block
        if _BEGINS_AS_MBOX.match(pending):
            start = 0
            for separator in _SEPARATOR.finditer(pending, searched):
                if content := bytes(pending[start : separator.start() + 1]).lstrip():
                    yield content
                start = separator.start() + 1
            del pending[:start]
        if len(pending) > limits.MESSAGE_BYTES:
            del pending[limits.MESSAGE_BYTES + 1 : -_LINE_BYTES]
        searched = max(0, len(pending) - _LINE_BYTES)
    if pending and not pending.isspace():
        yield bytes(pending)
