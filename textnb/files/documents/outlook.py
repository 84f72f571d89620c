"""The text of an Outlook message: a compound file with a stream for each property, as MS-OXMSG lays down."""

import codecs
import struct
from typing import IO

import olefile

from textnb.files import decoding
from textnb.files.documents.extract import DAMAGED, ENCRYPTED, Extract, Unreadable
from textnb.files.mail.limits import HTML_CHARACTERS

_SUBJECT, _SENDER, _TO, _COPIED_TO = "0037", "0C1A", "0E04", "0E03"
_CLASS, _BODY, _RTF_BODY, _HTML_BODY = "001A", "1000", "1009", "1013"
_UNICODE, _NARROW, _BINARY = "001F", "001E", "0102"
_NARROW_CODE_PAGE, _HTML_CODE_PAGE = 0x3FFD0003, 0x3FDE0003
_NUMBERS, _NUMBERS_HEADER_BYTES = "__properties_version1.0", 32


def read(file: IO[bytes]) -> Extract:
    with olefile.OleFileIO(file, raise_defects=olefile.DEFECT_INCORRECT) as message:
        if message.exists("EncryptedPackage"):  # Word and PowerPoint wrap a locked file in the same container
            raise Unreadable(ENCRYPTED)
        if message.exists("WordDocument") or message.exists("PowerPoint Document"):
            raise Unreadable("in the format of Office 97; save it as .docx or .pptx")
        if not message.exists(_NUMBERS):
            raise Unreadable(DAMAGED)
        headers = [_string(message, name) for name in (_SUBJECT, _SENDER, _TO, _COPIED_TO)]
        if _string(message, _CLASS).lower() == "ipm.note.smime":
            return Extract("\n".join(headers), "a body sealed with S/MIME")
        has_attachments = any(path[0].startswith("__attach") for path in message.listdir())
        return Extract("\n".join([*headers, _body(message)]), "attachments left out" if has_attachments else "")


def _body(message: olefile.OleFileIO) -> str:
    if (plain := _string(message, _BODY)).strip():
        return plain
    html = _string(message, _HTML_BODY) or _decoded(message, _stream(message, _HTML_BODY, _BINARY), _HTML_CODE_PAGE)
    if html:
        from textnb.files.mail.html import read_html

        return read_html(html, room=HTML_CHARACTERS)[0]
    if packed := _stream(message, _RTF_BODY, _BINARY):
        from compressed_rtf import decompress
        from striprtf.striprtf import rtf_to_text

        return str(rtf_to_text(decompress(packed).decode("latin-1"), errors="replace"))
    return ""


def _string(message: olefile.OleFileIO, name: str) -> str:
    wide = _stream(message, name, _UNICODE).decode("utf-16-le", "replace")
    return (wide or _decoded(message, _stream(message, name, _NARROW), _NARROW_CODE_PAGE)).rstrip("\0")


def _stream(message: olefile.OleFileIO, name: str, kind: str) -> bytes:
    path = f"__substg1.0_{name}{kind}"
    return bytes(message.openstream(path).read()) if message.exists(path) else b""


def _decoded(message: olefile.OleFileIO, data: bytes, code_page_tag: int) -> str:
    if not data:
        return ""
    entries = message.openstream(_NUMBERS).read()[_NUMBERS_HEADER_BYTES:]
    numbers = dict(struct.iter_unpack("<I4xI4x", entries[: len(entries) // 16 * 16]))
    try:
        return codecs.decode(data, f"cp{numbers[code_page_tag]}", "replace")
    except LookupError:  # it states none, or one that Python knows by another name
        return decoding.decode(data.rstrip(b"\0"))
