"""Normalising many texts at once."""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from textnb.support.arrays import Array, bounds_of
from textnb.support.compiled import inlined, kernel
from textnb.text.characters import IN_CONTEXT, KEEP, LATEST_RULES, character_tables, normalise
from textnb.text.strings import PADDING, Strings, character_at, read8, write8
from textnb.text.table import StringTable

_HIGH_BITS = uint64(0x8080808080808080)
# Added to ASCII bytes, these set the high bit of those from "A" on, and of those past "Z".
_FROM_A = uint64(0x0101010101010101 * (0x80 - ord("A")))
_PAST_Z = uint64(0x0101010101010101 * (0x7F - ord("Z")))


def highest_byte(texts: Strings) -> int:
    return int(texts.data[texts.starts.min() : texts.ends.max()].max(initial=0)) if texts.size else 0


class _Clusters(NamedTuple):
    """Characters that act on each other, such as a letter and its accents. Folding leaves gaps for them."""

    strings: Strings
    gaps: Array  # where each belongs in the folded bytes
    bounds: Array  # text i has those from `bounds[i]` to `bounds[i + 1]`


def fold(texts: Strings, rules: int = LATEST_RULES) -> Strings:
    """Each text as `normalise` gives it. Only the distinct clusters go through that."""
    ascii_only, size = highest_byte(texts) < 0x80, texts.byte_count()
    data, bounds = np.empty(2 * size + 2 * PADDING, np.uint8), np.zeros(texts.size + 1, np.int64)
    starts, ends, gaps = np.empty((3, 0 if ascii_only else size // 2), np.int64)
    clusters = _Clusters(Strings(texts.data, starts, ends), gaps, np.zeros_like(bounds))
    _fold(texts, character_tables(ascii_only=ascii_only).folds, data, bounds, clusters)
    return _filled_in(data, bounds, clusters, rules) if clusters.bounds[-1] else Strings.consecutive(data, bounds)


def _filled_in(data: Array, bounds: Array, clusters: _Clusters, rules: int) -> Strings:
    count, size, table = clusters.bounds[-1], bounds[-1], StringTable()
    numbers = table.add(clusters.strings.take(slice(count)))
    fillings = Strings.encode([normalise(cluster, rules) for cluster in table.strings().decode()]).take(numbers)
    starts, ends = np.empty((2, 2 * count + 1), np.int64)
    starts[0], starts[1::2], starts[2::2] = 0, fillings.starts + size, clusters.gaps[:count]
    ends[:-1:2], ends[1::2], ends[-1] = clusters.gaps[:count], fillings.ends + size, size
    joined = Strings(np.concatenate([data[:size], fillings.data]), starts, ends).prefixed(b"")
    return Strings.consecutive(joined.data, bounds + bounds_of(fillings.lengths())[clusters.bounds])


@inlined
def _stands_alone(rule: Any) -> bool:
    """Whether nothing before this character can act on it, or on what follows it."""
    alone: bool = (rule.combining == 0) & ((rule.action == KEEP) | (rule.length > 0))
    return alone


@kernel
def _fold(texts: Strings, folds: Array, data: Array, bounds: Array, clusters: _Clusters) -> None:
    """A replacement has at most four bytes, and one for ASCII, so a text at most doubles. A cluster has two or more."""
    filled = count = 0
    for index in range(len(texts.starts)):
        position, end = texts.starts[index], texts.ends[index]
        base, base_filled, last_combining = position, filled, 0  # the last character that stood alone
        while position < end:
            block = read8(texts.data, position)
            if block & _HIGH_BITS == 0:
                capitals = (block + _FROM_A) & ~(block + _PAST_Z) & _HIGH_BITS
                write8(data, filled, block | capitals >> uint64(2))
                filled += min(8, end - position)
                position += 8
                base, base_filled, last_combining = position - 1, filled - 1, 0
                continue
            point, length = character_at(texts.data, position)
            rule = folds[uint64(point)]
            if rule.action == IN_CONTEXT or 0 < rule.combining < last_combining:
                while position < end and not _stands_alone(folds[uint64(point)]):
                    position += length
                    point, length = character_at(texts.data, position if position < end else base)
                clusters.strings.starts[count], clusters.strings.ends[count] = base, position
                clusters.gaps[count] = filled = base_filled
                count += 1
                continue
            if _stands_alone(rule):
                base, base_filled = position, filled
            kept = rule.action == KEEP
            write8(data, filled, block if kept else uint64(rule.bytes))
            filled += length if kept else rule.length
            position += length
            if kept or rule.length:  # a dropped character keeps no marks apart
                last_combining = rule.combining
        bounds[index + 1], clusters.bounds[index + 1] = filled, count
