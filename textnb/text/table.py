"""An exact, open hash table that numbers strings in order of first appearance."""

import os
from collections.abc import Callable

import numpy as np
from numpy import uint64

from textnb.support.arrays import Array
from textnb.support.compiled import inlined, kernel, prefetch
from textnb.text.hashing import hash_of
from textnb.text.strings import PADDING, Strings, append, read8

UNKNOWN = -1

# Secret, because spam is hostile input. It decides only where a string is kept, never its number.
_SEED = uint64(int.from_bytes(os.urandom(8)) | 1)
_SLOT = np.dtype([("hash", "u8"), ("length", "i4"), ("successor", "i4")], align=True)  # number + 1; 0 is free
_LOOK_AHEAD = 16
_CACHED_SLOTS = 1 << 17


class StringTable:
    """Many threads may `find` at once, provided that none is in `add`."""

    def __init__(self, *, expected: int = 0) -> None:
        self._size = 0
        self._data = np.empty(8 * expected + PADDING, np.uint8)
        self._allocate(expected)

    @classmethod
    def of(cls, strings: Strings) -> "StringTable":
        table = cls(expected=strings.size)
        table.add(strings)
        return table

    def __len__(self) -> int:
        return self._size

    def __reduce__(self) -> tuple[Callable[[Strings], "StringTable"], tuple[Strings]]:
        return StringTable.of, (self.strings().prefixed(b""),)  # another process has another seed

    def copy(self) -> "StringTable":
        """Without hashing anything again."""
        twin = StringTable()
        twin._size, twin._slots = self._size, self._slots.view(np.uint8).copy().view(_SLOT)
        twin._data, twin._bounds = self._data.copy(), self._bounds.copy()
        return twin

    def strings(self) -> Strings:
        return Strings.consecutive(self._data, self._bounds[: self._size + 1])

    def find(self, strings: Strings) -> Array:
        """The number of each string, or UNKNOWN."""
        numbers = np.empty(strings.size, np.int32)
        self._probe(strings, 0, numbers, grow=False)
        return numbers

    def add(self, strings: Strings) -> Array:
        """The number of each string, which is new if the string is."""
        numbers, done = np.empty(strings.size, np.int32), 0
        while True:
            done, self._size = self._probe(strings, done, numbers, grow=True)
            if done == len(numbers):
                return numbers
            self._make_room(strings.ends[done] - strings.starts[done])

    def reserve(self, room: int) -> None:
        """Make room for so many strings in all, which is quicker than growing to it."""
        if room < len(self._bounds):
            return
        slots, bounds = self._slots, self._bounds[: self._size + 1]
        self._allocate(room)
        self._bounds[: len(bounds)] = bounds
        _move(slots, self._slots)
        self._reserve_bytes(8 * room)

    def _probe(self, strings: Strings, first: int, numbers: Array, *, grow: bool) -> tuple[int, int]:
        hashed = np.empty(2 * _LOOK_AHEAD, uint64)
        return _probe(self._slots, self._data, self._bounds, self._size, *strings, first, _SEED, hashed, grow, numbers)

    def _allocate(self, room: int) -> None:
        # Collisions cost more than space while the table fits the processor's cache, and less afterwards.
        slots = 1 << (3 * room + 4).bit_length()
        if slots > _CACHED_SLOTS:
            slots = max(_CACHED_SLOTS, 1 << (3 * room // 2).bit_length())
        self._slots = np.zeros(slots, _SLOT)
        self._bounds = np.empty(max(room, slots // 3) + 1 if slots < _CACHED_SLOTS else 2 * slots // 3 + 1, np.int64)
        self._bounds[0] = 0

    def _make_room(self, length: int) -> None:
        """For one more string, of this length."""
        if (needed := self._bounds[self._size] + length) + PADDING > len(self._data):
            self._reserve_bytes(2 * needed)
        if self._size + 1 == len(self._bounds):
            self.reserve(self._size * 19 // 10 + 1)

    def _reserve_bytes(self, room: int) -> None:
        if room + PADDING > len(self._data):
            kept = self._data[: self._bounds[self._size]]
            self._data = np.empty(room + PADDING, np.uint8)
            self._data[: len(kept)] = kept


@inlined
def _same_bytes(first: Array, first_start: int, second: Array, second_start: int, length: int) -> bool:
    offset = 0
    while length - offset > 8 and read8(first, first_start + offset) == read8(second, second_start + offset):
        offset += 8
    # Equal hashes of equal beginnings leave the last eight bytes no way to differ.
    return length - offset <= 8


@kernel
def _move(old: Array, new: Array) -> None:
    """`new` is empty, and has more slots than `old` has strings."""
    mask = uint64(len(new) - 1)
    for slot in old:
        if slot.successor:
            place = slot.hash & mask
            while new[place].successor:
                place = (place + uint64(1)) & mask
            new[place] = slot


@kernel
def _probe(
    slots: Array,
    data: Array,
    bounds: Array,
    size: int,
    text: Array,
    starts: Array,
    ends: Array,
    first: int,
    seed: np.uint64,
    hashed: Array,
    grow: bool,
    numbers: Array,
) -> tuple[int, int]:
    """Number the strings from `first`, until `data` or `bounds` has no room. Returns how far it got, and the new size.

    `hashed` is a ring of the hashes ahead. `bounds` is shorter than `slots`, so a free slot always ends the search.
    """
    mask, ring = uint64(len(slots) - 1), uint64(2 * _LOOK_AHEAD - 1)
    for index in range(first - _LOOK_AHEAD, len(numbers)):
        if index + _LOOK_AHEAD < len(numbers):
            ahead = uint64(index + _LOOK_AHEAD)
            hashed[ahead & ring] = hash_of(text, starts[ahead], ends[ahead], seed)
            prefetch(slots, hashed[ahead & ring] & mask)
        if index < first:
            continue
        start, wanted = starts[uint64(index)], hashed[uint64(index) & ring]
        length, place = ends[uint64(index)] - start, wanted & mask
        while slots[place].successor:
            slot = slots[place]
            if (slot.hash == wanted) & (slot.length == length) and (
                length <= 8 or _same_bytes(data, bounds[slot.successor - 1], text, start, length)
            ):
                break
            place = (place + uint64(1)) & mask
        slot = slots[place]
        if grow and not slot.successor:
            if size + 1 == len(bounds) or bounds[size] + length + PADDING > len(data):
                return index, size
            bounds[size + 1] = append(text, start, start + length, data, bounds[size])
            size += 1
            slot.hash, slot.length, slot.successor = wanted, length, size
        numbers[uint64(index)] = slot.successor - 1
    return len(numbers), size
