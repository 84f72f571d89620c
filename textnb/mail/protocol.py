"""The spamd protocol: reading a request, and the bytes of a reply."""

import re
import zlib
from typing import IO, NamedTuple

VERBS = ("CHECK", "SYMBOLS", "REPORT", "REPORT_IFSPAM", "PROCESS", "HEADERS", "TELL", "PING", "SKIP")
UNAVAILABLE, TEMPORARY, BAD_REQUEST, TIMEOUT = 69, 75, 76, 79

PONG = b"SPAMD/1.5 0 PONG\r\n"

_REQUEST_LINE = re.compile(r"([A-Z_]+) SPAMC/(\d{1,3})\.(\d{1,3})", re.ASCII)
_LINE_BYTES = 4096
_HEADER_LINES = 256


class Refusal(Exception):
    def __init__(self, code: int, reason: str) -> None:
        super().__init__(reason)
        self.code = code

    def reply(self) -> bytes:
        # No empty line follows: spamc would take that for success.
        return f"SPAMD/1.0 {self.code} {self}\r\n".encode()


class Request(NamedTuple):
    verb: str
    version: tuple[int, int]
    headers: dict[str, str]  # by lower-case name
    message: bytes

    def targets(self, header: str) -> set[str]:
        """Which of `local` and `remote` a TELL names."""
        return {target.strip().lower() for target in self.headers.get(header, "").split(",")} - {""}


def read_request(client: IO[bytes], *, max_bytes: int) -> Request:
    opening = _REQUEST_LINE.fullmatch(_line(client))
    if not opening or opening[1] not in VERBS:
        raise Refusal(BAD_REQUEST, "Bad request line")
    verb, version = opening[1], (int(opening[2]), int(opening[3]))
    if verb in ("PING", "SKIP"):
        return Request(verb, version, {}, b"")
    headers = _headers(client) if version > (1, 0) else {}
    return Request(verb, version, headers, _message(client, headers, max_bytes))


def scan_reply(request: Request, *, spam: bool, points: float, body: bytes) -> bytes:
    verdict = f"Spam: {spam} ; {points:.1f} / 5.0"
    length = f"Content-length: {len(body)}"
    if request.verb == "CHECK":
        return reply([verdict])
    if request.version >= (1, 3):
        return reply([length, verdict], body)
    # Exim speaks 1.2, and defers the mail if it is sent both headers.
    if request.verb in ("PROCESS", "HEADERS"):
        return reply([length] if request.version == (1, 2) else [], body)
    return reply([verdict], body + b"\r\n" if request.verb == "SYMBOLS" else body)


def reply(headers: list[str], body: bytes = b"") -> bytes:
    return "\r\n".join(["SPAMD/1.1 0 EX_OK", *headers, "", ""]).encode() + body


def _line(client: IO[bytes]) -> str:
    line = client.readline(_LINE_BYTES)
    if not line.endswith(b"\n"):
        raise Refusal(BAD_REQUEST, "A line is too long or cut short")
    return line.rstrip(b"\r\n").decode(errors="surrogateescape")


def _headers(client: IO[bytes]) -> dict[str, str]:
    headers: dict[str, str] = {}
    for _ in range(_HEADER_LINES):
        if not (line := _line(client)):
            return headers
        name, colon, value = line.partition(":")
        if not colon:
            raise Refusal(BAD_REQUEST, "Bad header line")
        headers[name.lower()] = value.strip()
    raise Refusal(BAD_REQUEST, "Too many header lines")


def _message(client: IO[bytes], headers: dict[str, str], max_bytes: int) -> bytes:
    too_large = Refusal(BAD_REQUEST, f"The message is larger than {max_bytes} bytes")
    if (length := headers.get("content-length")) is None:
        message = client.read(max_bytes + 1)
    elif not (length.isascii() and length.isdecimal()):
        raise Refusal(BAD_REQUEST, "Bad Content-length")
    elif int(length) > max_bytes:
        raise too_large
    elif len(message := client.read(int(length))) < int(length):
        raise Refusal(BAD_REQUEST, "The message is shorter than its Content-length")
    if "compress" in headers and len(message) <= max_bytes:
        if headers["compress"].lower() != "zlib":
            raise Refusal(BAD_REQUEST, "Only zlib compression is known")
        message = _decompressed(message, max_bytes + 1)
    if len(message) > max_bytes:
        raise too_large
    return message


def _decompressed(compressed: bytes, most: int) -> bytes:
    stream = zlib.decompressobj()
    try:
        message = stream.decompress(compressed, most)
    except zlib.error:
        raise Refusal(BAD_REQUEST, "The compressed message is damaged") from None
    if len(message) < most and not stream.eof:
        raise Refusal(BAD_REQUEST, "The compressed message is cut short")
    return message
