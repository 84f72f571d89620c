"""Noticing when other data (jieba's dictionary, OpenCC's tables, Unicode's) would cut a model's words otherwise."""

import unicodedata
import zlib
from collections.abc import Callable, Mapping

import numpy as np
import regex

from textnb.text.characters import character_tables
from textnb.text.lexicon import dictionary, entries_digest
from textnb.text.segmenter import FIRST_HAN, LAST_HAN
from textnb.text.strings import Strings
from textnb.text.tokenizer import Tokenizer, simplified

_HAN = range(FIRST_HAN, LAST_HAN + 1)
_VERSIONS: dict[str, Callable[[], str]] = {
    "Python's Unicode data": lambda: unicodedata.unidata_version,
    "regex": lambda: regex.__version__,
    "jieba's dictionary": lambda: f"{zlib.crc32(dictionary()):08x}",
    "OpenCC": lambda: f"{zlib.crc32(simplified(_all_han()).encode()):08x}",
}
_CUTS = "cuts"


def dependence(tokenizer: Tokenizer, words: list[str]) -> dict[str, str]:
    """To save with a model: the versions of the data that its words depend on, and a digest of its effect on them."""
    if not words or tokenizer.function:
        return {}
    points = np.unique(np.frombuffer("".join(words).encode("utf-32-le", "surrogatepass"), np.uint32))
    has_han = bool(((points >= FIRST_HAN) & (points <= LAST_HAN)).any())
    sources = ["Python's Unicode data", "regex"]
    recut = tokenizer.cut(Strings.encode(sorted(words))).strings.prefixed(b" ")
    digest = zlib.crc32(recut.data[: recut.byte_count()].data)
    digest += zlib.crc32(character_tables(ascii_only=False).kinds[points].data)
    if has_han and tokenizer.token_pattern is None:
        sources.append("jieba's dictionary")
        digest += entries_digest(points)
    if has_han and tokenizer.simplify:
        sources.append("OpenCC")
        ours = set(map(chr, points.tolist()))
        mapping = zip(_all_han().split(), simplified(_all_han()).split(), strict=True)
        digest += zlib.crc32("".join(old + new for old, new in mapping if old in ours or new in ours).encode())
    return {source: _VERSIONS[source]() for source in sources} | {_CUTS: f"{digest:x}"}


def harmful_changes(saved: Mapping[str, str], now: Callable[[], Mapping[str, str]]) -> list[str]:
    """The data that has changed since `dependence` gave `saved`, if that touches the words. Quick if none has."""
    if _CUTS not in saved:  # its words depend on none, or it is of format 1
        return []
    changed = [source for source, version in _VERSIONS.items() if source in saved and saved[source] != version()]
    return changed if changed and now().get(_CUTS) != saved[_CUTS] else []


def _all_han() -> str:
    return " ".join(map(chr, _HAN))
