"""A message's keys as a store holds them, in a little over three bytes each.

It is the Elias-Fano code. The keys are sorted, and the low three bytes of each come first. Then comes a row of bits,
in which key number i sets the bit at i plus its top byte.
"""

from collections.abc import Sequence

import numpy as np

from textnb.errors import TextnbError
from textnb.support.arrays import Array, bounds_of
from textnb.support.compiled import kernel, signed

_TOP_BYTES = 256
_BITS_A_KEY = 25


class DamagedKeysError(TextnbError):
    """The bytes are not what `packed` gives."""


def packed(keys: Array) -> bytes:
    keys = np.sort(keys).astype("<u4")
    bits = np.zeros(len(keys) + _TOP_BYTES, np.bool_)
    bits[(keys >> 24) + np.arange(len(keys))] = True
    return keys.view(np.uint8).reshape(-1, 4)[:, :3].tobytes() + np.packbits(bits, bitorder="little").tobytes()


def unpacked(messages: Sequence[bytes]) -> tuple[Array, Array]:
    """The keys of all, and the bounds between those of each."""
    lengths = np.array([len(message) for message in messages], np.int64)
    sizes = (8 * lengths - _TOP_BYTES) // _BITS_A_KEY
    if (sizes >= 0).all():
        bounds = bounds_of(sizes)
        keys = np.empty(bounds[-1] + 1, np.uint32)
        if _unpack(np.frombuffer(b"".join(messages), np.uint8), bounds_of(lengths), bounds, keys):
            return keys[:-1], bounds
    raise DamagedKeysError("a message's features make no sense")


@kernel
def _unpack(data: Array, starts: Array, bounds: Array, keys: Array) -> bool:
    """Each message has over three bytes a key, and `keys` has one place to spare. Says whether all were sound."""
    for message in range(len(bounds) - 1):
        first, size, start = bounds[message], bounds[message + 1] - bounds[message], starts[message]
        bits, found = start + 3 * size, 0
        for place in range(8 * (starts[message + 1] - bits)):
            keys[first + min(found, size)] = (place - found) << 24  # written over until the bit is set
            found += signed(data[bits + (place >> 3)]) >> (place & 7) & 1
        if found != size:
            return False
        for index in range(size):
            low = start + 3 * index
            keys[first + index] |= signed(data[low]) | signed(data[low + 1]) << 8 | signed(data[low + 2]) << 16
    return True
