"""A field's words, pairs, openings and pieces: first as the keys that a vocabulary knows them by, then as occurrences.

All the kinds share each call, because the calls are most of what a short text costs.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from textnb.support.arrays import Array
from textnb.support.compiled import inlined, kernel
from textnb.text.hashing import STABLE_SEED, hash_of, scramble
from textnb.text.pieces import LONGEST_PIECE, is_han_at, write_pieces
from textnb.text.rows import Joined
from textnb.text.segmenter import HAN_BYTES
from textnb.text.sequences import EDGE, MOST_OPENINGS, Occurrences, opening_key, opening_lengths, pair_key
from textnb.text.strings import PADDING, Strings, append, padded, read_last, write8
from textnb.text.vocabulary import LONG_PIECE, PIECE

_KINDS = 4
_WHOLE, _HEAD, _TAIL = range(3)  # the hashes of a word
_AT_ONCE = 8  # pieces that are copied whether a word has them or not, as the processor cannot guess their number


class Keys(NamedTuple):
    strings: Strings  # of each distinct word; of the texts' pairs; of their openings; of each distinct word's pieces
    words: Occurrences  # by their places among the distinct ones
    piece_bounds: Array  # word i's pieces have the keys from `piece_bounds[i]` to `piece_bounds[i + 1]`
    opening_words: Array  # for each key of an opening, the place of its word
    occurrence_count: int

    @classmethod
    def of(
        cls, words: Occurrences, distinct: Strings, prefix: bytes, *, pairs: bool, pieces: bool, detailed: bool
    ) -> "Keys":
        """`prefix` marks the field, and the rest are as in `Extractor`."""
        word_count, (size, longest, _) = len(distinct.starts), distinct.measured()
        pair_count = len(words.columns) + len(words.bounds) if pairs else 0
        most_openings = min(2 * len(words.columns), MOST_OPENINGS * len(words.bounds)) if detailed else 0
        bucket_count, piece_kinds = pair_count + most_openings, pieces + detailed
        piece_bytes = piece_kinds * LONGEST_PIECE * (size + 2 * word_count)
        most = word_count + bucket_count + piece_kinds * size
        data = np.empty(size + 8 * bucket_count + piece_bytes + most * (1 + len(prefix)) + PADDING, np.uint8)
        bounds, piece_bounds = np.empty(most + 1, np.int64), np.empty(word_count + 1, np.int64)
        scratch = np.empty((word_count, 3), uint64), np.empty(longest + 2 + PADDING, np.uint8)
        openings = np.empty(most_openings, np.int32)
        count, opening_count, occurrence_count = _write_keys(
            *words, *distinct, padded(prefix), pairs, pieces, detailed, *scratch, data, bounds, piece_bounds, openings
        )
        strings = Strings.consecutive(data, bounds[: count + 1])
        return cls(strings, words, piece_bounds, openings[:opening_count], occurrence_count)

    def occurrences(self, columns: Array) -> Joined:
        """The words, the pairs, the openings and the pieces of each text, given the column of each key."""
        found = np.empty(self.occurrence_count + _AT_ONCE, np.int32)
        bounds = np.empty((_KINDS, len(self.words.bounds)), np.int64)
        _lay_out(*self.words, self.piece_bounds, len(self.opening_words), columns, found, bounds)
        return Joined(found[: self.occurrence_count], bounds)

    def owners(self, columns: Array, pair_owners: Array) -> Array:
        """For each key, the column of the word that it is or is part of. The pairs have those that are given."""
        words = columns[: len(self.piece_bounds) - 1]
        of_pieces = np.repeat(words, np.diff(self.piece_bounds))
        return np.concatenate([words, pair_owners, words[self.opening_words], of_pieces])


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
    detailed: bool,
    word_hashes: Array,
    marked: Array,
    data: Array,
    bounds: Array,
    piece_bounds: Array,
    opening_words: Array,
) -> tuple[int, int, int]:
    """Returns the number of keys, of openings and of occurrences. `Keys.of` leaves room for the most there can be."""
    count, prefix_length = len(starts), len(prefix) - PADDING
    bounds[0] = 0
    for word in range(count):
        filled = append(prefix, 0, prefix_length, data, bounds[word])
        bounds[word + 1] = append(spellings, starts[word], ends[word], data, filled)
    if pairs:
        _hash_words(data, bounds, prefix_length, detailed, word_hashes)
        count = _write_pairs(words, text_bounds, word_hashes, data, bounds, count)
    opening_count = (
        _write_openings(words, text_bounds, word_hashes, data, bounds, count, opening_words) if detailed else 0
    )
    count += opening_count
    occurrences, piece_bounds[0] = len(words) + count - len(starts), count
    for word in range(len(starts)):
        if pieces or detailed:
            marked[0] = ord("<")
            length = append(spellings, starts[word], ends[word], marked, 1) + 1
            marked[length - 1] = ord(">")
            for kind, wanted in (PIECE, pieces), (LONG_PIECE, detailed):
                if wanted:
                    count = write_pieces(kind, marked, length, prefix, prefix_length, data, bounds, count)
        piece_bounds[word + 1] = count
    for word in words:
        occurrences += piece_bounds[uint64(word + 1)] - piece_bounds[uint64(word)]
    return count, opening_count, occurrences


@inlined
def _hash_words(data: Array, bounds: Array, prefix_length: int, detailed: bool, hashes: Array) -> None:
    """A pair is known by its first word's tail and its second's head.

    Those are the whole word, except that with `detailed` they are a Han word's last and first characters, which
    recur far more often.
    """
    field = hash_of(data, 0, prefix_length, STABLE_SEED)
    for word in range(len(hashes)):
        start, end = bounds[word] + prefix_length, bounds[word + 1]
        whole = head = tail = hash_of(data, bounds[word], end, STABLE_SEED)
        if detailed and is_han_at(data, start):
            head = scramble(field ^ read_last(data, start, start + HAN_BYTES), STABLE_SEED)
            tail = scramble(field ^ read_last(data, end - HAN_BYTES, end), STABLE_SEED)
        hashes[word, _WHOLE], hashes[word, _HEAD], hashes[word, _TAIL] = whole, head, tail


@inlined
def _write_pairs(words: Array, text_bounds: Array, hashes: Array, data: Array, bounds: Array, count: int) -> int:
    """Add their keys to the `count` that there are, and return how many there are then."""
    filled = bounds[count]
    for text in range(len(text_bounds) - 1):
        start, end, tail = text_bounds[text], text_bounds[text + 1], EDGE
        for position in range(start, end + (end > start)):
            first, head = tail, EDGE
            if position < end:
                word = uint64(words[uint64(position)])
                head, tail = hashes[word, _HEAD], hashes[word, _TAIL]
            write8(data, filled, pair_key(first, head))
            count, filled = count + 1, filled + 8
            bounds[uint64(count)] = filled
    return count


@inlined
def _write_openings(
    words: Array, text_bounds: Array, hashes: Array, data: Array, bounds: Array, count: int, opening_words: Array
) -> int:
    """Add their keys to the `count` that there are, and return how many were added."""
    filled, added = bounds[count], 0
    for text in range(len(text_bounds) - 1):
        start = text_bounds[text]
        for opening, length in enumerate(opening_lengths(text_bounds[text + 1] - start)):
            for position in range(start, start + length):
                opening_words[added] = word = words[position]
                write8(data, filled, opening_key(opening, hashes[word, _WHOLE]))
                added, filled = added + 1, filled + 8
                bounds[count + added] = filled
    return added


@kernel
def _lay_out(
    words: Array,
    text_bounds: Array,
    piece_bounds: Array,
    opening_count: int,
    columns: Array,
    found: Array,
    bounds: Array,
) -> None:
    """`found` has room for every occurrence, and _AT_ONCE more."""
    first_bucket = len(piece_bounds) - 1
    pair_count = piece_bounds[0] - first_bucket - opening_count
    for position in range(len(words)):
        found[position] = columns[uint64(words[position])]
    for bucket in range(pair_count + opening_count):
        found[uint64(len(words) + bucket)] = columns[uint64(first_bucket + bucket)]
    pairs_filled, openings_filled = len(words), len(words) + pair_count
    filled = openings_filled + opening_count
    bounds[0, 0], bounds[1, 0], bounds[2, 0], bounds[3, 0] = 0, pairs_filled, openings_filled, filled
    for text in range(len(text_bounds) - 1):
        start, end = text_bounds[text], text_bounds[text + 1]
        pairs_filled += end - start + 1 if pair_count and end > start else 0
        openings_filled += sum(opening_lengths(end - start)) if opening_count else 0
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
        bounds[0, text + 1], bounds[1, text + 1] = end, pairs_filled
        bounds[2, text + 1], bounds[3, text + 1] = openings_filled, filled
