"""Words and their frequencies in a trie over code points, kept in one array."""

import math

import numpy as np
from numpy import uint64

from textnb.support.arrays import Array
from textnb.support.compiled import inlined, kernel, prefetch
from textnb.text.strings import character_at, padded

ABSENT = -1
SPLIT = -1  # the frequency kept for a word that was given 0, which jieba always cuts into characters

# A word's first character is its own node. The later nodes are a hash table, keyed by parent and character.
_FIRST_NODES = 0x110000
# `children` has a bit for the low five bits of each child's character, which saves most failed searches.
_NODE = np.dtype([("key", "i8"), ("children", "u4"), ("frequency", "i4"), ("log_frequency", "f8")], align=True)
_SPREAD = 0x2545F4914F6CDD1D

NO_WORDS = np.zeros(0, _NODE)


def empty_trie(nodes: int) -> Array:
    """A trie with room for that many nodes; a word needs at most one for each character."""
    return np.zeros(_FIRST_NODES + (1 << (3 * nodes // 2).bit_length()), _NODE)


def insert(trie: Array, lines: bytes) -> int:
    """Add lines of `word<tab>frequency...<newline>` for which there is room, and return the frequencies' sum."""
    return _insert(trie, padded(lines), len(lines))


@inlined
def _key(node: int, point: int) -> int:
    return node << 21 | point


@inlined
def _slot(trie: Array, key: int) -> int:
    return key * _SPREAD >> 32 & (len(trie) - _FIRST_NODES - 1)


@inlined
def expect(trie: Array, first: int, second: int) -> None:
    """Start fetching the nodes of two characters, since waiting for memory is most of the cost of a search."""
    prefetch(trie, first)
    prefetch(trie, _FIRST_NODES + _slot(trie, _key(first, second)))


@inlined
def _place(trie: Array, key: int) -> int:
    """The node that has this key, or else the free one where it belongs."""
    slot = _slot(trie, key)
    while True:
        found = trie[uint64(_FIRST_NODES + slot)].key
        if found == key or found == 0:
            return _FIRST_NODES + slot
        slot = (slot + 1) & (len(trie) - _FIRST_NODES - 1)


@inlined
def child(trie: Array, node: int, point: int) -> int:
    """The node for one more character, or ABSENT."""
    if not trie[uint64(node)].children >> (point & 31) & 1:
        return ABSENT
    place = _place(trie, _key(node, point))
    return place if trie[uint64(place)].key else ABSENT


@kernel
def _insert(trie: Array, lines: Array, end: int) -> int:
    total = position = 0
    while position < end:
        node, length = character_at(lines, position)
        position += length
        while lines[position] != ord("\t"):
            point, length = character_at(lines, position)
            position += length
            trie[node].children |= 1 << (point & 31)
            key = _key(node, point)
            node = _place(trie, key)
            trie[node].key = key
        frequency = 0
        position += 1
        while ord("0") <= lines[position] <= ord("9"):
            frequency = 10 * frequency + lines[position] - ord("0")
            position += 1
        while lines[position] != ord("\n"):
            position += 1
        position += 1
        trie[node].frequency = frequency if frequency else SPLIT
        trie[node].log_frequency = math.log(max(frequency, 1))
        total += frequency
    return total
