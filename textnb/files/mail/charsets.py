"""The text that the bytes of a header or a part stand for."""

import contextlib
import re

import webencodings

from textnb.files.decoding import is_mostly_utf8
from textnb.files.mail.mends import Mends

# Mail programs read these, though browsers refuse to.
_MAIL_CODECS = {
    "iso-2022-kr": "iso2022_kr",
    "csiso2022kr": "iso2022_kr",
    "iso-2022-jp-1": "iso2022_jp_1",
    "iso-2022-jp-2": "iso2022_jp_2",
    "csiso2022jp2": "iso2022_jp_2",
    "iso-2022-jp-3": "iso2022_jp_3",
    "iso-2022-jp-2004": "iso2022_jp_2004",
    "hz-gb-2312": "hz",
    "hz": "hz",
    "utf-7": "utf-7",
    "unicode-1-1-utf-7": "utf-7",
}
_SAMPLE_BYTES = 200_000
_WIDE = re.compile(rb"\xff\xfe|\xfe\xff|(?:[\t-~]\0{1,3}){2}|(?:\0{1,3}[\t-~]){2}")
# Amid much markup, chardet takes any other script for Windows-1252.
_LONG_ASCII = re.compile(rb"(?<![\0-\x7f])([\0-\x7f]{40})[\0-\x7f]+([\0-\x7f]{40})")


def decode(content: bytes, charset: str | None, mends: Mends) -> str:
    """A charset means what the WHATWG table says. Without a usable one, it is guessed."""
    if charset and (codec := _MAIL_CODECS.get(charset.lower())) and mends.apply():
        with contextlib.suppress(RuntimeError):  # Python's own failure at some escapes
            return content.decode(codec, "replace").encode(errors="replace").decode()  # UTF-7 can hold half a pair
    encoding = webencodings.lookup(charset) if charset else None
    if encoding is None or encoding.name == "replacement":
        return content.decode(_guessed(content), "replace").removeprefix("\ufeff")
    # The standard decodes GBK as its superset, which Python's codec of that name does not.
    return str(webencodings.decode(content, "gb18030" if encoding.name == "gbk" else encoding)[0])


def _guessed(content: bytes) -> str:
    """Not the guess that files get: this one is part of a message's identity, so it must stay as it is."""
    if content.isascii():
        return "ascii"
    if not _WIDE.match(content):
        if is_mostly_utf8(content):
            return "utf-8"
        content = _LONG_ASCII.sub(rb"\1 \2", content)
    import chardet  # slow to load

    guesses = chardet.detect_all(
        content[:_SAMPLE_BYTES],
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        compat_names=False,
    )
    encoding, sample = guesses[0]["encoding"] or "cp1252", content[:_SAMPLE_BYTES]
    return "cp1252" if sample.decode(encoding, "replace") == sample.decode("cp1252", "replace") else encoding
