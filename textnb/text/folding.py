"""Normalising many texts at once."""

from typing import Any

import numpy as np
from numpy import uint64

from textnb.support.arrays import Array, bounds_of
from textnb.support.bits import BLOCK
from textnb.support.compiled import inlined, kernel
from textnb.text.characters import IN_CONTEXT, KEEP, LATEST_RULES, character_tables, normalise
from textnb.text.strings import HIGH_BITS, Strings, character_at, read8, write8
from textnb.text.table import StringTable

# The text that has it, where it lies in the given bytes, and where it belongs in the folded ones.
_CLUSTER = np.dtype([("text", "i8"), ("start", "i8"), ("end", "i8"), ("gap", "i8")])
# Added to ASCII bytes, these set the high bit of those from "A" on, and of those past "Z".
_FROM_A = uint64(0x0101010101010101 * (0x80 - ord("A")))
_PAST_Z = uint64(0x0101010101010101 * (0x7F - ord("Z")))


def fold(texts: Strings, rules: int = LATEST_RULES) -> Strings:
    """Each text as `normalise` gives it. Only the distinct clusters go through that.

    A cluster is of characters that act on each other, such as a letter and its accents. The kernel leaves a gap for it.
    """
    size, _, ascii_only = texts.measured()
    data, bounds = np.empty(2 * size + BLOCK, np.uint8), np.zeros(texts.size + 1, np.int64)
    folds, clusters = character_tables(ascii_only=ascii_only).folds, np.empty(size // 64, _CLUSTER)
    while (count := _fold(*texts, folds, data, bounds, clusters)) > len(clusters):
        clusters = np.empty(count, _CLUSTER)
    return _filled_in(texts, data, bounds, clusters[:count], rules) if count else Strings.consecutive(data, bounds)


def _filled_in(texts: Strings, data: Array, bounds: Array, clusters: Array, rules: int) -> Strings:
    count, size, table = len(clusters), bounds[-1], StringTable()
    numbers = table.add(Strings(texts.data, clusters["start"].copy(), clusters["end"].copy()))
    fillings = Strings.encode([normalise(cluster, rules) for cluster in table.strings().decode()]).take(numbers)
    starts, ends = np.empty((2, 2 * count + 1), np.int64)
    starts[0], starts[1::2], starts[2::2] = 0, fillings.starts + size, clusters["gap"]
    ends[:-1:2], ends[1::2], ends[-1] = clusters["gap"], fillings.ends + size, size
    joined = Strings(np.concatenate([data[:size], fillings.data]), starts, ends).prefixed(b"")
    firsts = np.searchsorted(clusters["text"], np.arange(len(bounds)))
    return Strings.consecutive(joined.data, bounds + bounds_of(fillings.lengths())[firsts])


@inlined
def _stands_alone(rule: Any) -> bool:
    """Whether nothing before this character can act on it, or on what follows it."""
    alone: bool = (rule.combining == 0) & ((rule.action == KEEP) | (rule.length > 0))
    return alone


@kernel
def _fold(text: Array, starts: Array, ends: Array, folds: Array, data: Array, bounds: Array, clusters: Array) -> int:
    """Returns the number of clusters, and notes as many as there is room for.

    A replacement has at most four bytes, and one for ASCII, so a text at most doubles.
    """
    filled = count = 0
    for index in range(len(starts)):
        position, end = starts[index], ends[index]
        base, base_filled, last_combining = position, filled, 0  # the last character that stood alone
        while position < end:
            block = read8(text, position)
            if block & HIGH_BITS == 0:
                while block & HIGH_BITS == 0 and position < end:
                    capitals = (block + _FROM_A) & ~(block + _PAST_Z) & HIGH_BITS
                    write8(data, filled, block | capitals >> uint64(2))
                    filled, position = filled + 8, position + 8
                    block = read8(text, min(position, end))
                filled -= max(position - end, 0)
                base, base_filled, last_combining = position - 1, filled - 1, 0
                continue
            point, length = character_at(text, position)
            rule = folds[uint64(point)]
            if rule.action == IN_CONTEXT or 0 < rule.combining < last_combining:
                while position < end and not _stands_alone(folds[uint64(point)]):
                    position += length
                    point, length = character_at(text, position if position < end else base)
                if count < len(clusters):
                    cluster = clusters[count]
                    cluster.text, cluster.start, cluster.end, cluster.gap = index, base, position, base_filled
                count, filled = count + 1, base_filled
                continue
            if _stands_alone(rule):
                base, base_filled = position, filled
            kept = rule.action == KEEP
            write8(data, filled, block if kept else uint64(rule.bytes))
            filled += length if kept else rule.length
            position += length
            if kept or rule.length:  # a dropped character keeps no marks apart
                last_combining = rule.combining
        bounds[index + 1] = filled
    return count
