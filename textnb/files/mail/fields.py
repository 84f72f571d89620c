"""One raw message as readable fields."""

import hashlib
import re
from codecs import BOM_UTF8
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from textnb.files.mail import limits
from textnb.files.mail.headers import (
    DESCRIBING,
    FIELD_OF,
    PRESENT,
    early_body,
    header_end,
    header_text,
    known_headers,
    with_plain_separator,
    within_limits,
)
from textnb.files.mail.html import read_html
from textnb.files.mail.marks import emlx_parts
from textnb.files.mail.mends import Mends
from textnb.files.mail.parts import MimePart, read_parts

FIELDS = ("subject", "from", "to", "received", "header", "body", "link", "mime", "attachment")

_STAMPING = {"from", "date", "message-id"}
_QUOTED_FROM = re.compile(rb"\n>>*+From ")
# From after the scheme. The query is left out, since it mostly names the recipient.
_LINK = re.compile(r"://([!$-&(-;=@-~]*+)[!#-;=?-~]*+")
_VERDICT_TAG = re.compile(
    r"(?:[\[{]|(?<!\*)\*{2,}+) ?(?:possible |suspected )?(?:spam|junk)[ \d.?:()/+-]*+(?:[\]}]|\*{2,}) ?",
    re.IGNORECASE,
)


class Mail(NamedTuple):
    fields: dict[str, str]
    stamp: str  # From, Date and Message-ID
    complete: bool  # False past a limit
    mended: bytes | None = None  # the raw message, if stores of format 1 may have read it otherwise

    def identity(self) -> bytes:
        """The same however the message was delivered, stored or marked by filters."""
        kept = (self.fields[name] for name in ("subject", "to", "body", "link", "attachment"))
        return hashlib.sha256("\0".join([" ".join(self.stamp.split()), *kept]).encode()).digest()[:16]

    def former_identity(self) -> bytes | None:
        """Its identity in a store of format 1, if that may be another."""
        return None if self.mended is None else _read_somehow(self.mended, Mends(enabled=False)).identity()


def read_message(raw: bytes) -> Mail:
    """The fields of a message, from its `raw` bytes. A broken one gives whatever can be read of it."""
    mends = Mends()
    mail = _read_somehow(raw, mends)
    return mail._replace(mended=raw) if mends.were_needed else mail


def _read_somehow(raw: bytes, mends: Mends) -> Mail:
    if (apple := emlx_parts(raw)) and mends.apply():
        raw = apple.message
    content = raw[: limits.MESSAGE_BYTES].removeprefix(BOM_UTF8).lstrip(b"\r\n")
    if b"\r" in content:
        content = content.replace(b"\r\n" if b"\n" in content else b"\r", b"\n")
    try:
        return _read(with_plain_separator(content, mends), mends, complete=len(raw) <= limits.MESSAGE_BYTES)
    except Exception:  # a parser's own fault must not stop a batch, or let the message pass unread
        body = _shortened(content.decode(errors="replace"))
        return Mail(dict.fromkeys(FIELDS, "") | {"body": body}, "", complete=False)


def _read(content: bytes, mends: Mends, *, complete: bool) -> Mail:
    end = header_end(content)
    found, body = known_headers(content[:end]), content[end:]
    if (start := early_body(content, end, has_headers=bool(found))) is not None and mends.apply():
        end, found, body = start, known_headers(content[:start]), b"\n" + content[start:]
    headers, all_headers = within_limits(found, end)
    parts, all_parts = read_parts(headers, _QUOTED_FROM.sub(b"\nFrom ", body), mends)
    lines: dict[str, list[str]] = {name: [] for name in FIELDS}
    charset = next((part.charset for part in parts if part.charset), None)
    forwarded = [part.heading for part in parts if part.heading][: limits.FORWARDED]
    _add_headers(lines, chain(headers, *forwarded), charset, mends)
    complete &= _add_parts(lines, parts, mends)
    fields = {name: "\n".join(texts).strip() for name, texts in lines.items()}
    if max(map(len, fields.values())) > limits.FIELD_CHARACTERS:
        fields, complete = {name: _shortened(text) for name, text in fields.items()}, False
    stamp = "\n".join([value for name, value in headers if name in _STAMPING])
    return Mail(fields, stamp, complete and all_headers and all_parts)


def _add_headers(
    lines: dict[str, list[str]], headers: Iterable[tuple[str, str]], charset: str | None, mends: Mends
) -> None:
    for name, value in headers:
        if name == "received":
            if "with SpamAssassin" not in value:
                lines[name].append(value.rpartition(";")[0] or value)  # without the time
        elif name in PRESENT and name != "message-id":
            lines["header"].append(name)
        elif name == "subject":
            lines[name].append(_VERDICT_TAG.sub("", header_text(value, charset, mends)))
        elif name in FIELD_OF:
            lines[FIELD_OF[name]].append(header_text(value, charset, mends))
        elif name in DESCRIBING:
            lines["header"].append(f"{name} {header_text(value, charset, mends)}")
        else:  # the Message-ID
            lines["header"].append(f"{name} {value.partition('@')[2].partition('>')[0]}")


def _add_parts(lines: dict[str, list[str]], parts: Iterable[MimePart], mends: Mends) -> bool:
    """Says whether all hidden text was left out."""
    room, all_as_seen = limits.HTML_CHARACTERS, True
    for part in parts:
        if part.text is None:
            _, dot, extension = header_text(part.filename, None, mends).rpartition(".")
            lines["attachment"].append(f"{part.content_type} {extension if dot else ''}")
            continue
        lines["mime"].append(f"{part.content_type} {part.charset or ''} {part.encoding}")
        text = part.text
        if part.content_type == "text/html":
            text, addresses, is_as_seen = read_html(text, room=room, mends=mends)
            all_as_seen &= is_as_seen
            room -= len(part.text)
            lines["link"] += _LINK.findall(" ".join(addresses))
        pieces = _LINK.split(text)
        lines["body"].append(" ".join(pieces[::2]))
        lines["link"] += pieces[1::2]
    return all_as_seen


def _shortened(text: str) -> str:
    """Padding repeats itself, so keep each line once, or else each word once, or else both ends."""
    for split, joint in (str.splitlines, "\n"), (str.split, " "):
        if len(text) > limits.FIELD_CHARACTERS:
            distinct: dict[str, None] = {}
            for start in range(0, len(text), limits.FIELD_CHARACTERS):
                distinct |= dict.fromkeys(split(text[start : start + limits.FIELD_CHARACTERS]))
            text = joint.join(distinct)
    half = limits.FIELD_CHARACTERS // 2
    return text if len(text) <= 2 * half else f"{text[:half]} {text[-half:]}"
