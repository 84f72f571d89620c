"""A message's header block: where it ends, and what its values say."""

import re
from email.errors import HeaderParseError
from email.header import decode_header

from textnb.files.mail import limits
from textnb.files.mail.charsets import decode
from textnb.files.mail.mends import Mends

# Only the headers named here are read: other filters' verdicts and mailboxes' flags go by too many names to list.
FIELD_OF = {
    "subject": "subject",
    "from": "from",
    "sender": "from",
    "reply-to": "from",
    "return-path": "from",
    "to": "to",
    "cc": "to",
    "received": "received",
}
DESCRIBING = {"x-mailer", "user-agent", "x-mimeole", "mime-version", "organization", "content-language"}
DESCRIBING |= {"x-priority", "x-msmail-priority", "importance", "precedence", "auto-submitted", "list-id"}
PRESENT = {"date", "message-id", "in-reply-to", "references", "list-unsubscribe", "errors-to"}
PRESENT |= {"content-type", "content-transfer-encoding", "content-disposition"}
_KNOWN = {*FIELD_OF, *DESCRIBING, *PRESENT}

# How an mbox's separator line begins. A web page or an editor may have made the space a no-break one.
MBOX_FROM = rb"From(?: |\xc2?\xa0)"
_ODD_SEPARATOR = re.compile(rb"(?:\xef\xbb\xbf)?From\xc2?\xa0.*+(?=\n[!-9;-~]++[ \t]*+:)")
_NO_BREAK_SPACE = re.compile(rb"\xc2?\xa0")
_FIRST_LINE = re.compile(rb"From |[!-9;-~]+[ \t]*:")
BLANK_LINE = re.compile(rb"\n\r?\n")
_VALUE = r"[ \t]*+:(.*+(?:\n[ \t].*+)*+)"
_HEADER = re.compile(rf"\n([-\w]++){_VALUE}", re.ASCII)
# These are sought even past the limit, or padding would hide the message.
_ESSENTIAL = [
    re.compile(rf"\n({name}){_VALUE}", re.ASCII | re.IGNORECASE)
    for name in ("subject", "from", "content-type", "content-transfer-encoding")
]
_STRAY_LINE = re.compile(rb"\n(?![!-9;-~]*+[ \t]*+:|\Z)[^ \t]")
_SURE_HEADER = re.compile(rf"\n(?:x-[-\w]++|status|{'|'.join(sorted(_KNOWN))}):".encode(), re.IGNORECASE)
_BASE64 = re.compile(rb"^content-transfer-encoding:\s*+base64", re.IGNORECASE | re.MULTILINE)
_ADDED_ON_DELIVERY = re.compile(
    rb"(?:From (?=.{0,400}\d:\d\d).*+\n)?(?:(?:\w++-[-\w]++|Status|Lines):.*+(?:\n[ \t].*+)*+\n)*+"
)
_ENCODED_WORD = r"=\?[^?]*+\?[bBqQ]\?[^?]*+\?="
_ENCODED_RUN = re.compile(rf"({_ENCODED_WORD}(?: ?{_ENCODED_WORD})*+)")


def with_plain_separator(raw: bytes, mends: Mends) -> bytes:
    """The message, with ordinary spaces in any mbox line that it opens with."""
    if (odd := _ODD_SEPARATOR.match(raw)) and mends.apply():
        return _NO_BREAK_SPACE.sub(b" ", odd[0]) + raw[odd.end() :]
    return raw


def header_end(raw: bytes) -> int:
    """Where the blank line after the headers begins; 0 if there are no headers."""
    if not _FIRST_LINE.match(raw):
        return 0
    blank = BLANK_LINE.search(raw)
    return blank.start() + 1 if blank else len(raw)


def early_body(content: bytes, end: int, *, has_headers: bool) -> int | None:
    """Where the body begins, if no blank line comes before it. `end` is the `header_end`."""
    if not has_headers:  # so a line such as "Urgent: call me" is text
        added = _ADDED_ON_DELIVERY.match(content, 0, end)
        start = added.end() if added else 0
        return start if start < end or not end else None
    if not (stray := _STRAY_LINE.search(content, 0, end)):
        return None
    is_broken_header = _SURE_HEADER.search(content, stray.end(), end) or _BASE64.search(content, 0, end)
    return None if is_broken_header and end < len(content) else stray.start() + 1


def known_headers(block: bytes) -> list[tuple[str, str]]:
    """Lower-case names, and values, in which each character still stands for one byte."""
    text = "\n" + block.decode("latin-1")
    found = _HEADER.findall(text, 0, limits.HEADER_BLOCK_BYTES)
    if len(text) > limits.HEADER_BLOCK_BYTES:
        late = (pattern.search(text, limits.HEADER_BLOCK_BYTES - 99) for pattern in _ESSENTIAL)
        found += [(header[1], header[2]) for header in late if header]
    return [(known, value) for name, value in found if (known := name.lower()) in _KNOWN]


def unfolded(value: str) -> str:
    """On one line, and no longer than the standard library may be given."""
    # As bytes, because text would also be split at 0x85 and 0xA0, which may be half of a character.
    return b" ".join(value.encode("latin-1").split())[: limits.HEADER_CHARACTERS].decode("latin-1")


def header_text(value: str, charset: str | None, mends: Mends) -> str:
    """Decode encoded words, and take any raw 8-bit text to be UTF-8 or else in the body's `charset`."""
    if value.isascii() and "=?" not in value:
        return " ".join(value.split())
    value = unfolded(value)
    if not value.isascii() and "=?" in value and mends.apply():
        # The standard library would take some bytes of the raw text for line breaks and spaces.
        return "".join(_decoded_words(piece, charset, mends) for piece in _ENCODED_RUN.split(value))
    return _decoded_words(value, charset, mends)


def _decoded_words(value: str, charset: str | None, mends: Mends) -> str:
    try:
        pieces = decode_header(value)
    except HeaderParseError:
        pieces = [(value, None)]
    encoded = ((piece.encode("latin-1") if isinstance(piece, str) else piece, label) for piece, label in pieces)
    return "".join(
        decode(piece, label.partition("*")[0], mends) if label else _raw_text(piece, charset, mends)
        for piece, label in encoded
    )


def within_limits(headers: list[tuple[str, str]], block_size: int) -> tuple[list[tuple[str, str]], bool]:
    """The headers, without the encoded text that is past the limit, and whether they are whole."""
    if block_size <= limits.HEADER_CHARACTERS:
        return headers, True
    kept, room, whole = [], limits.ENCODED_WORDS, block_size <= limits.HEADER_BLOCK_BYTES
    for name, value in headers:
        words = value.count("=?") + (not value.isascii())
        room -= words
        whole &= room >= 0 and (name != "subject" or len(value) <= limits.HEADER_CHARACTERS)
        kept.append((name, value if room >= 0 else value.encode("ascii", "ignore").decode().replace("=?", "")))
    return kept, whole


def _raw_text(content: bytes, charset: str | None, mends: Mends) -> str:
    try:
        return content.decode()  # RFC 6532
    except UnicodeDecodeError:
        return decode(content, charset, mends)
