"""What each code point is, and what it folds to, as tables derived from `regex` and `unicodedata`."""

import functools
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import regex

from textnb.support.arrays import Array

# The kinds of character. HAN is the range that jieba segments; it makes any other Han character a SINGLE.
GAP, WORD, SINGLE, HAN, UNSPACED = range(5)
_KIND_PATTERNS = (
    (WORD, r"[\p{L}\p{M}\p{N}]"),
    (SINGLE, r"[\p{P}\p{S}\p{Han}]"),
    (HAN, r"[\u4e00-\u9fd5]"),
    (UNSPACED, r"[[\p{L}\p{M}]&&[\p{Hiragana}\p{Katakana}\u30fc\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]"),
)

# What folding does to a character. IN_CONTEXT sends it and its neighbours through `normalise`.
KEEP, REPLACE, IN_CONTEXT = range(3)
_FOLD = np.dtype([("action", "u1"), ("combining", "u1"), ("length", "u1"), ("bytes", "<u4")], align=True)
_CONTEXT = (IN_CONTEXT, 0, 0, 0)

_INVISIBLE = regex.compile(r"[\p{Cf}\p{Default_Ignorable_Code_Point}]")
# unicodedata sorts a run of marks in quadratic time, and no script stacks a hundred.
_EXCESS_MARKS = regex.compile(r"([\p{M}\uff9e\uff9f]{100})[\p{M}\uff9e\uff9f]+")

# The edition of the token rules. A model keeps the one that it was trained with; format 1 and mail have the first.
FIRST_RULES, LATEST_RULES = 1, 2
# The second reads every Turkish i as one letter, as a capital I may stand for either, and drops the strokes that only
# stretch an Arabic, N'Ko or Mongolian word.
RESPELLINGS = {"i\u0307": "i", "\u0131": "i", "\u0640": "", "\u07fa": "", "\u180a": ""}
RESPELT = regex.compile("|".join(RESPELLINGS))


def normalise(text: str, rules: int = LATEST_RULES) -> str:
    """The definition of folding: drop format characters, apply NFKC, fold case, and respell."""
    text = _fold_case(_EXCESS_MARKS.sub(r"\1", _INVISIBLE.sub("", text)))
    if rules == FIRST_RULES or not RESPELT.search(text):
        return text
    return normalise(RESPELT.sub(lambda found: RESPELLINGS[found[0]], text), FIRST_RULES)


def _fold_case(text: str) -> str:
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())


class Characters(NamedTuple):
    """Both are indexed by code point."""

    kinds: Array
    folds: Array


@functools.cache
def character_tables(*, ascii_only: bool) -> Characters:
    """The full tables take some tens of milliseconds to derive, which plain English is spared."""
    # The other planes are unassigned or private.
    points = np.arange(128) if ascii_only else np.r_[0:0xD800, 0xF900:0x34000, 0xE0000:0xE1000]
    text = points.astype("<u4").tobytes().decode("utf-32-le")

    def matching(pattern: str) -> Iterator[Array]:
        return (points[slice(*run.span())] for run in regex.finditer(f"(?V1){pattern}+", text))

    size = 128 if ascii_only else 0x110000
    tables = Characters(np.zeros(size, np.uint8), np.zeros(size, _FOLD))
    for kind, pattern in _KIND_PATTERNS:
        tables.kinds[np.concatenate([points[:0], *matching(pattern)])] = kind

    def each(pattern: str) -> list[str]:
        return [chr(point) for run in matching(pattern) for point in run.tolist()]

    marks = {mark: unicodedata.combining(mark) for mark in each(r"\P{ccc=0}")}
    composing = set(each(r"\p{NFKC_QC=M}"))
    if not ascii_only:  # these too are left to `normalise`, so that one table serves all the rules
        composing |= {spelling[-1] for spelling in RESPELLINGS}
    folds = {mark: (KEEP, order, 0, 0) for mark, order in marks.items()}
    for character in each(r"[\p{NFKC_QC=N}\p{Changes_When_Casemapped}]"):
        if (folded := _fold_case(character)) != character:
            encoded = folded.encode()
            stages = folded + unicodedata.normalize("NFKC", character)
            alone = len(encoded) <= 4 and composing.isdisjoint(stages) and marks.keys().isdisjoint(stages)
            folds[character] = (REPLACE, 0, len(encoded), int.from_bytes(encoded, "little")) if alone else _CONTEXT
    folds |= dict.fromkeys(composing, _CONTEXT)
    tables.folds[list(map(ord, folds))] = list(folds.values())
    tables.folds[np.concatenate([points[:0], *matching(_INVISIBLE.pattern)])] = (REPLACE, 0, 0, 0)
    return tables
