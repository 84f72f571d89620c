"""A message's keys as a store holds them, in 21 bits each.

It is the Elias-Fano code. The keys are sorted, and the low 20 bits of each come first. Then comes a row of bits,
in which key number i sets the bit at i plus its top eight bits.
"""

from collections.abc import Sequence

import numpy as np

from textnb.errors import TextnbError
from textnb.mail.features import KEY_BITS
from textnb.support.arrays import Array, bounds_of
from textnb.support.compiled import kernel, signed

_LOW_BITS = 20
_TOPS = 1 << (KEY_BITS - _LOW_BITS)


class DamagedKeysError(TextnbError):
    """The bytes are not what `packed` gives."""


def packed(keys: Array) -> bytes:
    keys = np.sort(keys).astype("<u4")
    lows = np.unpackbits(keys.view(np.uint8).reshape(-1, 4), axis=1, count=_LOW_BITS, bitorder="little")
    tops = np.zeros(len(keys) + _TOPS, np.uint8)
    tops[(keys >> _LOW_BITS) + np.arange(len(keys))] = 1
    return np.packbits(np.append(lows, tops), bitorder="little").tobytes()


def unpacked(messages: Sequence[bytes]) -> tuple[Array, Array]:
    """The keys of all, and the bounds between those of each."""
    lengths = np.array([len(message) for message in messages], np.int64)
    sizes = (8 * lengths - _TOPS) // (_LOW_BITS + 1)
    if (sizes >= 0).all():
        bounds = bounds_of(sizes)
        keys = np.empty(bounds[-1] + 1, np.uint32)
        if _unpack(np.frombuffer(b"".join(messages), np.uint8), bounds_of(lengths), bounds, keys):
            return keys[:-1], bounds
    raise DamagedKeysError("a message's features make no sense")


@kernel
def _unpack(data: Array, starts: Array, bounds: Array, keys: Array) -> bool:
    """Each message is longer than its low bits, and `keys` has one place to spare. Says whether all were sound."""
    for message in range(len(bounds) - 1):
        first, size, first_bit = bounds[message], bounds[message + 1] - bounds[message], 8 * starts[message]
        first_top, found = first_bit + _LOW_BITS * size, 0
        for bit in range(first_top, 8 * starts[message + 1]):
            keys[first + min(found, size)] = (bit - first_top - found) << _LOW_BITS  # written over until a bit is set
            found += signed(data[bit >> 3]) >> (bit & 7) & 1
        if found != size or (size and keys[first + size - 1] >> KEY_BITS):
            return False
        for index in range(size):
            bit = first_bit + _LOW_BITS * index
            around = signed(data[bit >> 3]) | signed(data[(bit >> 3) + 1]) << 8 | signed(data[(bit >> 3) + 2]) << 16
            keys[first + index] |= around >> (bit & 7) & (1 << _LOW_BITS) - 1
    return True
