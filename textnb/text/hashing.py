"""64-bit hashes of strings."""

import numpy as np
from numpy import uint64

from textnb.support.arrays import Array
from textnb.support.compiled import inlined, kernel
from textnb.text.strings import Strings, read8, read_last

# Fingerprints and pair buckets in saved models depend on this number.
STABLE_SEED = uint64(0x9E3779B97F4A7C15)


@inlined
def scramble(value: uint64, seed: uint64) -> uint64:
    """A one-to-one mix of 64 bits. The seed is an odd multiplier; without it, collisions cannot be planned."""
    value = (value ^ seed) * seed
    value = (value ^ value >> uint64(32)) * seed
    return value ^ value >> uint64(29)


def hashes(strings: Strings, seed: uint64 = STABLE_SEED) -> Array:
    """Strings of one length, of 8 bytes or fewer, have equal hashes only if they are equal."""
    found = np.empty(strings.size, uint64)
    _hash_each(strings, seed, found)
    return found


@inlined
def hash_of(data: Array, start: int, end: int, seed: uint64) -> uint64:
    state = uint64(0)
    while end - start > 8:
        state = scramble(state ^ read8(data, start), seed)
        start += 8
    return scramble(state ^ read_last(data, start, end), seed)


@kernel
def _hash_each(strings: Strings, seed: uint64, found: Array) -> None:
    for index in range(len(found)):
        found[index] = hash_of(strings.data, strings.starts[index], strings.ends[index], seed)
