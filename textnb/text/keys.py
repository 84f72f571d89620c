"""A field's words, hashed pairs and pieces: first as the keys that a vocabulary knows them by, then as occurrences.

All three kinds share each call, because the calls are most of what a short text costs.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from textnb.support.arrays import Array
from textnb.support.compiled import kernel
from textnb.text.hashing import STABLE_SEED, hash_of
from textnb.text.pieces import PIECE_LENGTH, write_pieces
from textnb.text.rows import Joined
from textnb.text.sequences import EDGE, Occurrences, pair_key
from textnb.text.strings import PADDING, Strings, append, padded, write8

_KINDS = 3
_AT_ONCE = 8  # pieces that are copied whether a word has them or not, as the processor cannot guess their number


class Keys(NamedTuple):
    strings: Strings  # of each distinct word; then of each pair in the texts; then of each distinct word's pieces
    words: Occurrences  # by their places among the distinct ones
    piece_bounds: Array  # word i's pieces have the keys from `piece_bounds[i]` to `piece_bounds[i + 1]`
    occurrence_count: int

    @classmethod
    def of(cls, words: Occurrences, distinct: Strings, prefix: bytes, *, pairs: bool, pieces: bool) -> "Keys":
        """`prefix` marks the field."""
        word_count, (size, longest, _) = len(distinct.starts), distinct.measured()
        pair_count = len(words.columns) + len(words.bounds) if pairs else 0
        piece_count, piece_bytes = (size, PIECE_LENGTH * (size + 2 * word_count)) if pieces else (0, 0)
        most = word_count + pair_count + piece_count
        data = np.empty(size + 8 * pair_count + piece_bytes + most * (1 + len(prefix)) + PADDING, np.uint8)
        bounds, piece_bounds = np.empty(most + 1, np.int64), np.empty(word_count + 1, np.int64)
        scratch = np.empty(word_count, uint64), np.empty(longest + 2 + PADDING, np.uint8)
        count, occurrence_count = _write_keys(
            *words, *distinct, padded(prefix), pairs, pieces, *scratch, data, bounds, piece_bounds
        )
        return cls(Strings.consecutive(data, bounds[: count + 1]), words, piece_bounds, occurrence_count)

    def occurrences(self, columns: Array) -> Joined:
        """The words, the pairs and the pieces of each text, given the column of each key."""
        found = np.empty(self.occurrence_count + _AT_ONCE, np.int32)
        bounds = np.empty((_KINDS, len(self.words.bounds)), np.int64)
        _lay_out(*self.words, self.piece_bounds, columns, found, bounds)
        return Joined(found[: self.occurrence_count], bounds)

    def owners(self, columns: Array, pair_owners: Array) -> Array:
        """For each key, the column of the word that it is or is part of. The pairs have those that are given."""
        words = columns[: len(self.piece_bounds) - 1]
        return np.concatenate([words, pair_owners, np.repeat(words, np.diff(self.piece_bounds))])


@kernel
def _write_keys(
    words: Array,
    text_bounds: Array,
    spellings: Array,
    starts: Array,
    ends: Array,
    prefix: Array,
    pairs: bool,
    pieces: bool,
    word_hashes: Array,
    marked: Array,
    data: Array,
    bounds: Array,
    piece_bounds: Array,
) -> tuple[int, int]:
    """Returns the number of keys and of occurrences. `Keys.of` leaves room for the most that there can be."""
    count, prefix_length = len(starts), len(prefix) - PADDING
    bounds[0] = 0
    for word in range(count):
        filled = append(prefix, 0, prefix_length, data, bounds[word])
        bounds[word + 1] = append(spellings, starts[word], ends[word], data, filled)
    for word in range(count if pairs else 0):
        word_hashes[word] = hash_of(data, bounds[word], bounds[word + 1], STABLE_SEED)
    filled = bounds[count]
    for text in range(len(text_bounds) - 1 if pairs else 0):
        start, end, second = text_bounds[text], text_bounds[text + 1], EDGE
        for position in range(start, end + (end > start)):
            first = second
            second = word_hashes[uint64(words[uint64(position)])] if position < end else EDGE
            write8(data, filled, pair_key(first, second))
            count, filled = count + 1, filled + 8
            bounds[uint64(count)] = filled
    occurrences, piece_bounds[0] = len(words) + count - len(starts), count
    for word in range(len(starts)):
        if pieces:
            marked[0] = ord("<")
            length = append(spellings, starts[word], ends[word], marked, 1) + 1
            marked[length - 1] = ord(">")
            count = write_pieces(marked, length, prefix, prefix_length, data, bounds, count)
        piece_bounds[word + 1] = count
    for word in words:
        occurrences += piece_bounds[uint64(word + 1)] - piece_bounds[uint64(word)]
    return count, occurrences


@kernel
def _lay_out(
    words: Array, text_bounds: Array, piece_bounds: Array, columns: Array, found: Array, bounds: Array
) -> None:
    """`found` has room for every occurrence, and _AT_ONCE more."""
    first_pair, pair_count = len(piece_bounds) - 1, piece_bounds[0] - (len(piece_bounds) - 1)
    for position in range(len(words)):
        found[position] = columns[uint64(words[position])]
    for pair in range(pair_count):
        found[uint64(len(words) + pair)] = columns[uint64(first_pair + pair)]
    pairs_filled, filled = len(words), len(words) + pair_count
    bounds[0, 0], bounds[1, 0], bounds[2, 0] = 0, pairs_filled, filled
    for text in range(len(text_bounds) - 1):
        start, end = text_bounds[text], text_bounds[text + 1]
        pairs_filled += end - start + 1 if pair_count and end > start else 0
        for position in range(start, end):
            word = uint64(words[uint64(position)])
            first, last = piece_bounds[word], piece_bounds[word + uint64(1)]
            if last - first <= _AT_ONCE <= len(columns) - first:
                for piece in range(_AT_ONCE):
                    found[uint64(filled + piece)] = columns[uint64(first + piece)]
            else:
                for piece in range(last - first):
                    found[uint64(filled + piece)] = columns[uint64(first + piece)]
            filled += last - first
        bounds[0, text + 1], bounds[1, text + 1], bounds[2, text + 1] = end, pairs_filled, filled
