"""Many strings in one UTF-8 buffer, so that no token becomes a Python object."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy import uint64

from textnb.errors import TextnbError
from textnb.support.arrays import Array, bounds_of
from textnb.support.compiled import inlined, kernel, signed

PADDING = 8
HIGH_BITS = uint64(0x8080808080808080)  # which no byte of ASCII has


class Strings(NamedTuple):
    """String i is `data[starts[i]:ends[i]]`. At least PADDING bytes follow each, so kernels read 8 at a time."""

    data: Array
    starts: Array
    ends: Array

    @classmethod
    def consecutive(cls, data: Array, bounds: Array) -> "Strings":
        return cls(data, bounds[:-1], bounds[1:])

    @classmethod
    def encode(cls, texts: Sequence[str]) -> "Strings":
        try:
            encoded = list(map(str.encode, texts))
        except UnicodeEncodeError:  # half of a surrogate pair, which tokenizing takes for a gap
            encoded = [str.encode(text, "utf-8", "surrogatepass") for text in texts]
        bounds = np.fromiter(accumulate(map(len, encoded), initial=0), np.int64, len(encoded) + 1)
        encoded.append(bytes(PADDING))
        return cls.consecutive(np.frombuffer(bytearray().join(encoded), np.uint8), bounds)

    @classmethod
    def of_keys(cls, keys: Array) -> "Strings":
        """Each 64-bit key as a string of 8 bytes. The last key is only padding."""
        return cls.consecutive(keys.view(np.uint8), np.arange(0, keys.nbytes, 8))

    @property
    def size(self) -> int:
        return len(self.starts)

    def lengths(self) -> Array:
        lengths: Array = self.ends - self.starts
        return lengths

    def byte_count(self) -> int:
        return int(self.lengths().sum())

    def measured(self) -> tuple[int, int, bool]:
        """The bytes of all the strings and of the longest, and whether they are all ASCII."""
        return _measure(*self)

    def take(self, which: Array | list[int] | slice) -> "Strings":
        return Strings(self.data, self.starts[which], self.ends[which])

    def decode(self) -> list[str]:
        data = self.data.data
        spans = zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        try:
            return [str(data[start:end], "utf-8", "surrogatepass") for start, end in spans]
        except UnicodeDecodeError:  # texts are checked as they enter, but checking a vocabulary would slow each start
            raise TextnbError("the model is damaged (a word is not UTF-8); restore it, or train it again") from None

    def prefixed(self, prefix: bytes) -> "Strings":
        """A consecutive copy, with `prefix` before each string."""
        bounds = bounds_of(self.lengths() + len(prefix))
        copies = Strings.consecutive(np.empty(bounds[-1] + PADDING, np.uint8), bounds)
        _copy_prefixed(self, padded(prefix), len(prefix), copies)
        return copies


def padded(content: bytes) -> Array:
    return np.frombuffer(bytearray(content + bytes(PADDING)), np.uint8)


@inlined
def read8(data: Array, start: int) -> uint64:
    """Eight bytes as a little-endian number. LLVM makes this one load."""
    block = uint64(0)
    for byte in range(8):
        block |= uint64(data[uint64(start) + uint64(byte)]) << uint64(8 * byte)
    return block


@inlined
def read_last(data: Array, start: int, end: int) -> uint64:
    """Up to eight bytes, with zeros from `end` on."""
    half = uint64(4 * (end - start))  # shifting by 64 at once is undefined
    return read8(data, start) & (uint64(1) << half << half) - uint64(1)


@inlined
def write8(data: Array, start: int, block: uint64) -> None:
    for byte in range(8):
        data[uint64(start) + uint64(byte)] = uint64(block) >> uint64(8 * byte)


@inlined
def append(source: Array, start: int, end: int, target: Array, filled: int) -> int:
    """Copy source[start:end] to `filled` in target, spilling into the padding, and return the new end."""
    for offset in range(0, end - start, 8):
        write8(target, filled + offset, read8(source, start + offset))
    return filled + end - start


@inlined
def character_at(data: Array, start: int) -> tuple[int, int]:
    """The code point and the byte length of a character of well-formed, padded UTF-8."""
    block = signed(read8(data, start))
    second, third = block >> 8 & 0x3F, block >> 16 & 0x3F
    if block & 0x80 == 0:
        return block & 0x7F, 1
    if block & 0x20 == 0:
        return (block & 0x1F) << 6 | second, 2
    if block & 0x10 == 0:
        return (block & 0x0F) << 12 | second << 6 | third, 3
    return (block & 0x07) << 18 | second << 12 | third << 6 | block >> 24 & 0x3F, 4


@kernel
def _measure(data: Array, starts: Array, ends: Array) -> tuple[int, int, bool]:
    total, longest, bits = 0, 0, uint64(0)
    for index in range(len(starts)):
        start, end = starts[index], ends[index]
        total, longest = total + end - start, max(longest, end - start)
        while end - start > 8:
            bits |= read8(data, start)
            start += 8
        bits |= read_last(data, start, end)
    return total, longest, bits & HIGH_BITS == 0


@kernel
def _copy_prefixed(strings: Strings, prefix: Array, prefix_length: int, copies: Strings) -> None:
    for index in range(len(strings.starts)):
        filled = append(prefix, 0, prefix_length, copies.data, copies.starts[index])
        append(strings.data, strings.starts[index], strings.ends[index], copies.data, filled)
