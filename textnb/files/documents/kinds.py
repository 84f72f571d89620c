"""Which files are documents that need a parser."""

import re

PDF, ZIP, COMPOUND = b"%PDF-", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # how files begin
HEAD_BYTES = 1 << 16

_OWN_SUFFIXES = (".pdf", ".docx", ".docm", ".dotx", ".pptx", ".pptm", ".ppsx", ".odt", ".ott", ".odp")
_SHARED_SUFFIXES = (".msg", ".doc", ".ppt")  # plain text and ordinary mail go by these too
SUFFIXES = _OWN_SUFFIXES + _SHARED_SUFFIXES

_OFFICE_PART = re.compile(
    rb"PK\x03\x04.{26}(word/|ppt/|mimetypeapplication/vnd\.oasis\.opendocument\.(text|presentation))", re.DOTALL
)
_OUTLOOK_STREAM = "__substg1.0_".encode("utf-16-le")


def is_document(name: str, head: bytes) -> bool:
    """By its first bytes, or by its name, so that a damaged one is not taken for text."""
    name = name.lower()
    if head.startswith(ZIP):
        return name.endswith(SUFFIXES) or bool(_OFFICE_PART.search(head))
    if head.startswith(COMPOUND):
        return name.endswith(SUFFIXES) or _OUTLOOK_STREAM in head
    is_lock_file = name.startswith("~$")  # Office keeps one beside each open document
    return head.startswith(PDF) or (name.endswith(_OWN_SUFFIXES) and not is_lock_file)
