"""Bytes to text, where nothing declares the encoding."""

import codecs
import re
from typing import Any

from textnb.errors import TextnbError

_ASCII = bytes(range(128))
_BYTES_FOR_RARE_ENCODINGS = 8
_AFFECTED_WORD = re.compile(r"\w{0,12}[^\0-\x7f]\w{0,12}")


def guess_encoding(data: bytes) -> str | None:
    """chardet's answer, which is None for bytes that are not text."""
    import chardet  # slow to load

    # A few characters cannot show a rare encoding, such as those of DOS, but would often pass for one.
    is_scant = len(data.translate(None, _ASCII)) < _BYTES_FOR_RARE_ENCODINGS
    era = chardet.EncodingEra.MODERN_WEB if is_scant else chardet.EncodingEra.ALL
    # Latin-9 would win over Windows-1252, and has control codes where that has quotes and dashes.
    options: dict[str, Any] = {"prefer_superset": True, "compat_names": False, "exclude_encodings": ["iso8859-15"]}
    return chardet.detect(data, encoding_era=era, **options)["encoding"]


def encoding_of(data: bytes) -> str | None:
    """UTF-8 is the default, and stays so with a little damage, for which chardet would garble all the rest."""
    return "utf-8" if is_mostly_utf8(data) and not is_wide(data) else guess_encoding(data)


def is_mostly_utf8(data: bytes) -> bool:
    text = data.decode("utf-8", "ignore")
    damaged_bytes = len(data) - len(text.encode())
    sound_characters = len(text) - len(text.encode("ascii", "ignore"))
    return sound_characters >= 2 * damaged_bytes


def decode(data: bytes) -> str:
    """The likeliest reading, for where nobody can be asked. It never fails."""
    return data.decode(encoding_of(data) or "cp1252", "replace").removeprefix("\ufeff")


def first_affected_word(text: str) -> str:
    """Quoted, to be shown beside a guess, so that a wrong one is plain to see."""
    word = _AFFECTED_WORD.search(text)
    return repr(word[0] if word else text[:20])


def is_wide(data: bytes) -> bool:
    """Whether it is UTF-16 or UTF-32, in which ASCII bytes need not be ASCII text."""
    may_be = b"\0" in data[:8] or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return may_be and (guess_encoding(data) or "").startswith(("utf-16", "utf-32"))


def is_binary(data: bytes) -> bool:
    """Text may have a stray NUL, but pictures, PDF files and the like have many control bytes."""
    start = data[:2000]
    controls = len(start) - len(start.translate(None, bytes([*range(8), *range(14, 27)])))
    return start.startswith(b"%PDF-") or (controls > 3 + len(start) // 50 and not is_wide(start))


def has_byte_order_mark(data: bytes) -> bool:
    return data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE))


def codec_name(encoding: str) -> str:
    """Python's name for an encoding that a user typed. Files said to be in these often need the superset."""
    try:
        "".encode(encoding)
        name = codecs.lookup(encoding).name
    except (LookupError, UnicodeError):
        raise TextnbError(f"there is no encoding {encoding!r}; try utf-8, gb18030, big5 or cp1252") from None
    return {"gb2312": "gb18030", "gbk": "gb18030", "big5": "big5hkscs", "utf-8-sig": "utf-8"}.get(name, name)


def not_text(name: str) -> TextnbError:
    return TextnbError(f"{name} does not look like text; if it is, name its encoding with --encoding")
