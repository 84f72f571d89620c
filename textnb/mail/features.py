"""A message's features as 28-bit keys: each distinct word of each field, and each adjacent pair.

A key is a hash, with the number of its section as the top two bits. Keys need no vocabulary, so a message is learnt
without opening the model. Stores hold them: to change how they are made is to lose what every store has learnt.
"""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import uint64

from textnb.files.mail.fields import FIELDS, Mail
from textnb.support.arrays import Array, Floats
from textnb.support.compiled import kernel
from textnb.text.characters import FIRST_RULES
from textnb.text.hashing import STABLE_SEED, hashes
from textnb.text.scanner import Tokens
from textnb.text.strings import Strings
from textnb.text.tokenizer import Tokenizer

# The sections that are weighed apart: how much each counts, and its fields.
_SECTIONS = (
    (0.45, ("body", "link")),
    (0.25, ("from", "to", "header", "mime", "attachment")),
    (0.17, ("received",)),
    (0.13, ("subject",)),
)
SHARES = tuple(share for share, _ in _SECTIONS)
_SECTION_OF = {field: section for section, (_, fields) in enumerate(_SECTIONS) for field in fields}
KEY_BITS = 28
_HASH_BITS = KEY_BITS - 2
_SECTION_BITS = np.array([0, *map(_SECTION_OF.__getitem__, FIELDS)], np.uint32) << _HASH_BITS

_SLOTS_A_WORD = 6
_TOKENIZER = Tokenizer(rules=FIRST_RULES)
_SECRET_SEED = uint64(int.from_bytes(os.urandom(8)) | 1)  # so that no spam can crowd one slot


class Keys(NamedTuple):
    """Message i has `keys[bounds[i]:bounds[i + 1]]`."""

    keys: Array
    bounds: Array
    origins: Array  # twice the number of the token at which a key ends, plus 1 for a pair


def keys_of(mails: Sequence[Mail]) -> Keys:
    tokens = _tokens(mails)
    room = 2 * tokens.strings.size + 1
    found = Keys(np.empty(room, uint64), np.zeros(len(mails) + 1, np.int64), np.empty(room, np.int32))
    longest = int(np.diff(tokens.bounds[:: len(FIELDS)]).max(initial=0))
    slots = np.empty(2 * _SLOTS_A_WORD * longest + 2, uint64)
    _distinct_keys(hashes(tokens.strings), tokens.bounds, len(FIELDS), _SECRET_SEED, slots, found)
    return Keys(shortened(found.keys[: found.bounds[-1]]), found.bounds, found.origins[: found.bounds[-1]])


def shortened(long_keys: Array) -> Array:
    """A long key has 64 bits, of which the lowest byte is the number of its field, from 1. Format 1 stored these."""
    hashed = (long_keys * STABLE_SEED >> uint64(64 - _HASH_BITS)).astype(np.uint32)
    return hashed | _SECTION_BITS.take(long_keys.astype(np.uint8), mode="clip")


def sections_of(keys: Array) -> Array:
    return (keys >> _HASH_BITS).astype(np.uint8)


def named_terms(mail: Mail, keys: Keys, terms: Floats, *, most: int) -> list[tuple[str, float]]:
    """Of a term for each of one message's keys: the strongest by name, then the rest summed by field."""
    tokens = _tokens([mail])
    lasts, paired = np.divmod(keys.origins, 2)
    fields = np.searchsorted(tokens.bounds, lasts, "right") - 1
    strongest = np.argsort(-np.abs(terms), kind="stable")[: min(most, np.count_nonzero(terms))]
    named = []
    for place in strongest:
        words = tokens.strings.take(slice(lasts[place] - paired[place], lasts[place] + 1)).decode()
        named.append((f"{FIELDS[fields[place]]}:{' '.join(words)}", float(terms[place])))
    rest = np.bincount(np.delete(fields, strongest), np.delete(terms, strongest), len(FIELDS)).tolist()
    return named + [(f"(the rest of {field})", total) for field, total in zip(FIELDS, rest, strict=True) if total]


def _tokens(mails: Sequence[Mail]) -> Tokens:
    return _TOKENIZER.cut(Strings.encode([mail.fields[name] for mail in mails for name in FIELDS]))


@kernel
def _distinct_keys(words: Array, bounds: Array, width: int, seed: uint64, slots: Array, found: Keys) -> None:
    """`bounds` parts `words` into the `width` fields of each message in turn. It finds long keys.

    None is 0, which marks a free slot. A word gives at most two keys, and a message uses more slots than that,
    so a search always ends.
    """
    filled = 0
    for message in range(len(found.bounds) - 1):
        size, shift = 2, uint64(63)
        while size <= _SLOTS_A_WORD * (bounds[(message + 1) * width] - bounds[message * width]):
            size, shift = 2 * size, shift - uint64(1)
        for slot in range(size):
            slots[slot] = 0
        mask = uint64(size - 1)
        for field in range(width):
            start = bounds[message * width + field]
            for origin in range(2 * start, 2 * bounds[message * width + field + 1]):
                key = words[uint64(origin >> 1)]
                if origin & 1:
                    if origin == 2 * start + 1:
                        continue
                    key += words[uint64((origin >> 1) - 1)] * STABLE_SEED
                key = key << uint64(8) | uint64(field + 1)
                place = key * seed >> shift
                while (slots[place] != key) & (slots[place] != 0):
                    place = (place + uint64(1)) & mask
                found.keys[uint64(filled)], found.origins[uint64(filled)] = key, origin
                filled += slots[place] == 0
                slots[place] = key
        found.bounds[message + 1] = filled
