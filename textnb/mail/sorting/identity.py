"""How the sorter knows a message again, in another folder or under another key."""

import hashlib
import re

_HEADERS = re.compile(rb"^(?:message-id|date|from|to|subject):.*(?:\n[ \t].*)*", re.IGNORECASE | re.MULTILINE)
_BODY_BYTES = 128 << 10  # well within what is read of a message, so that added headers do not shift the end


def identity_of(content: bytes) -> bytes:
    """The same whatever the line endings, and whatever headers a mail program adds as it moves the message.

    It is made from the bytes, unlike `Mail.identity`, so that a better parser never makes old mail look new.
    """
    headers, _, body = content.replace(b"\r\n", b"\n").partition(b"\n\n")
    named = b" ".join(sorted(_HEADERS.findall(headers))) or headers
    return hashlib.sha256(b" ".join(named.split()) + b"\0" + body[:_BODY_BYTES].rstrip()).digest()[:16]
