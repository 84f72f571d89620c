"""The leaves of a message's MIME tree, as the standard library's parser finds them."""

import binascii
import contextlib
import functools
import heapq
import os
import re
from collections.abc import Iterable, Iterator
from email.message import Message
from email.parser import Parser
from email.policy import Compat32
from itertools import count
from typing import NamedTuple, cast

from textnb.files.mail import limits
from textnb.files.mail.charsets import decode
from textnb.files.mail.headers import header_end, known_headers, unfolded
from textnb.files.mail.mends import Mends

_BOUNDARY_LINE = re.compile(rb"\n--.*\n")
# After a blank line, a line that cannot be a header begins content, which goes on at least until a line of dashes.
_CONTENT = re.compile(r"\n\n(?![!-9;-~]*+:|From |\s|--)((?:.*+\n(?!--))*+.*+)")
_MARK = re.compile(r"\u0100(\d+)\u0100")  # no byte stands for this character
_USUAL_BOUNDARY = os.urandom(8).hex()  # so that no message holds it already
_ENCODING = re.compile("base64|quoted-printable|[78]bit|binary")
_BASE64_RUN = re.compile(rb"[^=]+")
_NOT_BASE64 = bytes(set(range(256)) - set(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="))
_PADDED_SOFT_BREAK = re.compile(rb"=[ \t]++\n")
_FLOWED_BREAK = re.compile(r" (?<!^-- )\r?\n>*+ ?", re.MULTILINE)
_TYPE_COMMENT = re.compile(r"\([^()]*+\)")
_PARAMETER_COMMENT = re.compile(r'("[^"]*+")|(?<![^ "])\([^()]*+\)')  # not the brackets of name=scan(1).pdf

_CONTENT_HEADERS = {"content-type", "content-transfer-encoding", "content-disposition"}

_ContentHeaders = tuple[tuple[str, str], ...]


class MimePart(NamedTuple):
    content_type: str
    charset: str | None
    encoding: str
    filename: str
    text: str | None  # None for an attachment, whose content is never decoded
    joins_lines: bool = False  # format=flowed with delsp=yes, which may break a line inside a word
    heading: _ContentHeaders = ()  # the subject and sender of an attached message


class _PastLimit(Exception):
    pass


class _Unfolding(Compat32):
    mends = Mends()

    def header_source_parse(self, sourcelines: list[str]) -> tuple[str, str]:
        name, value = super().header_source_parse(sourcelines)
        return name.lower(), _plain_value(name.lower(), value, self.mends)


class _Entity(Message):
    depth = 0

    def attach(self, payload: "_Entity") -> None:  # type: ignore[override]
        payload.depth = self.depth + 1
        if payload.depth > limits.DEPTH:
            raise _PastLimit
        super().attach(payload)


class _Outline:
    """A body with a mark in the place of each run of content, since the parser spends a microsecond on each line."""

    def __init__(self, body: str) -> None:
        pieces = _CONTENT.split(body, 10 * limits.PARTS)
        self._runs = pieces[1::2]
        pieces[1::2] = [f"\n\n\u0100{number}\u0100" for number in range(len(self._runs))]
        self.text = "".join(pieces)

    def content_of(self, entity: Message) -> bytes:
        text = "" if entity.is_multipart() else str(entity.get_payload())
        return _MARK.sub(lambda mark: self._runs[int(mark[1])], text).encode("latin-1")


def read_parts(headers: Iterable[tuple[str, str]], body: bytes, mends: Mends) -> tuple[list[MimePart], bool]:
    """The parts in order, and whether the message is within the limits. `body` begins with its blank line."""
    content_headers = _content_headers(headers, mends)
    whole = _described(content_headers)
    # A message whose only content is text is shown, whatever its disposition.
    if whole.text is None and whole.content_type.startswith(("text/", "multipart/")) and mends.apply():
        content_headers = tuple(header for header in content_headers if header[0] != "content-disposition")
    if not whole.content_type.startswith(("multipart/", "message/")):
        return [_part(content_headers, body[1:], mends)], True
    try:
        outline = _Outline(body.decode("latin-1"))
        tree = _parsed(content_headers, outline.text, mends)
    except _PastLimit:
        return _longest_parts(body, mends), False
    return list(_leaves(tree, outline, mends)) if tree.is_multipart() else _longest_parts(body, mends), True


def _parsed(headers: _ContentHeaders, body: str, mends: Mends) -> Message:
    if body.count("\n") + body.count("\r") > limits.LINES:
        raise _PastLimit
    made = count()

    def new_entity(**_: object) -> Message:
        if next(made) > limits.PARTS:
            raise _PastLimit
        return _Entity()

    policy = _Unfolding(mends=mends)  # type: ignore[call-arg]
    try:
        return Parser(new_entity, policy=policy).parsestr(_with_usual_boundary(headers, body))
    except (TypeError, ValueError):  # what it raises on some malformed parameters
        return Message()


def _with_usual_boundary(headers: _ContentHeaders, body: str) -> str:
    """The whole message. The parser compiles a pattern for each new boundary, which takes longer than parsing."""
    entity = _entity(headers)
    if boundary := entity.get_boundary():
        renamed = {f"--{boundary}{end}": f"--{_USUAL_BOUNDARY}{end}" for end in ("", "--")}
        body = "\n".join([renamed.get(line.rstrip(" \t\r"), line) for line in body.split("\n")])
        entity.replace_header("content-type", f"{entity.get_content_type()}; boundary={_USUAL_BOUNDARY}")
    return "".join(f"{name}: {value}\n" for name, value in entity.raw_items()) + body


def _leaves(entity: Message, outline: _Outline, mends: Mends) -> Iterator[MimePart]:
    if _is_forwarded(entity) and mends.apply():
        heading = tuple((name, value) for name in ("subject", "from") if (value := _children(entity)[0].get(name)))
        yield _described(_content_headers(entity.items(), mends))._replace(heading=heading)
    elif not entity.is_multipart() or entity.get_content_disposition() == "attachment":
        headers = _content_headers(entity.items(), mends)
        part = _described(headers)
        yield part if part.text is None else _part(headers, outline.content_of(entity), mends)
        return
    children = _children(entity)
    if _wraps_original(children, outline):
        children = _children(children[1])
    for child in children:
        yield from _leaves(child, outline, mends)


def _is_forwarded(entity: Message) -> bool:
    return (
        entity.is_multipart()
        and entity.get_content_type() in ("message/rfc822", "message/global")
        and bool(_children(entity))
        and "base64" not in entity.get("content-transfer-encoding", "").lower()  # which the parser does not undo
    )


def _children(entity: Message) -> list[Message]:
    return cast(list[Message], entity.get_payload())


def _wraps_original(children: list[Message], outline: _Outline) -> bool:
    """By default SpamAssassin puts its verdict in the body, and attaches the message."""
    return (
        len(children) == 2
        and children[1].is_multipart()
        and "x-spam-type=original" in children[1].get("content-type", "")
        and outline.content_of(children[0]).startswith(b"Spam detection software, running on the system")
    )


def _longest_parts(body: bytes, mends: Mends) -> list[MimePart]:
    """What can be had from a body whose structure is broken or too large: the pieces between lines of dashes."""
    pieces = dict.fromkeys(_BOUNDARY_LINE.split(body))
    parts = []
    for piece in heapq.nlargest(limits.PARTS, pieces, key=len):
        end = header_end(piece)
        parts.append(_part(_content_headers(known_headers(piece[:end]), mends), piece[end:], mends))
    return parts


def _content_headers(headers: Iterable[tuple[str, str]], mends: Mends) -> _ContentHeaders:
    first: dict[str, str] = {}
    for name, value in headers:
        if name in _CONTENT_HEADERS and name not in first:
            first[name] = _plain_value(name, value, mends)
    return tuple(first.items())


def _plain_value(name: str, value: str, mends: Mends) -> str:
    value = unfolded(value)[: limits.CONTENT_HEADER_CHARACTERS]
    if "(" in value and name in ("content-type", "content-disposition") and mends.apply():
        kind, semicolon, parameters = _PARAMETER_COMMENT.sub(r"\1", value).partition(";")
        return _TYPE_COMMENT.sub("", kind).strip() + semicolon + parameters
    return value


def _part(headers: _ContentHeaders, content: bytes, mends: Mends) -> MimePart:
    part = _described(headers)
    if part.text is None:
        return part
    text = decode(_untransferred(content, part.encoding, mends), part.charset, mends)
    if part.joins_lines and mends.apply():
        text = _FLOWED_BREAK.sub("", text)
    return part._replace(text=text)


@functools.lru_cache(1024)  # most mail has one of a few descriptions
def _described(headers: _ContentHeaders) -> MimePart:
    """A part with these headers and no content."""
    entity = _entity(headers)
    content_type = entity.get_content_type()
    named = _ENCODING.search(entity.get("content-transfer-encoding", "").lower())
    encoding = named[0] if named else ""
    # A multipart that is a leaf has lost its boundary, and mail programs show it as text.
    shown = content_type.startswith(("text/", "multipart/")) and entity.get_content_disposition() != "attachment"
    charset, filename, joins_lines = None, "", False
    parameters = entity.get("content-type", "").lower()  # parsing them is slow, so only those present are sought
    with contextlib.suppress(TypeError, ValueError):
        if "charset" in parameters:
            charset = entity.get_content_charset()
        if not shown:
            filename = entity.get_filename("").encode(errors="replace").decode("latin-1")  # as bytes, like any header
        if "delsp" in parameters and content_type == "text/plain":
            joins_lines = [str(entity.get_param(name)).lower() for name in ("format", "delsp")] == ["flowed", "yes"]
    return MimePart(content_type, charset, encoding, filename, "" if shown else None, joins_lines)


def _entity(headers: _ContentHeaders) -> Message:
    entity = Message()
    for name, value in headers:
        entity[name] = value
    return entity


def _untransferred(content: bytes, encoding: str, mends: Mends) -> bytes:
    if encoding == "quoted-printable":
        if _PADDED_SOFT_BREAK.search(content) and mends.apply():
            content = _PADDED_SOFT_BREAK.sub(b"=\n", content)
        return binascii.a2b_qp(content)
    if encoding != "base64":
        return content
    # Mail programs go on after padding, and ignore a last character that is too few for a byte.
    runs = (run[0] for run in _BASE64_RUN.finditer(content.translate(None, _NOT_BASE64)))
    return b"".join(binascii.a2b_base64((run[:-1] if len(run) % 4 == 1 else run) + b"==") for run in runs)
