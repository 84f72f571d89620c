"""Features of adjacent words: exact n-grams, pairs in a fixed number of buckets, and a text's fingerprint."""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from textnb.support.arrays import Array, bounds_of
from textnb.support.compiled import kernel
from textnb.text.hashing import STABLE_SEED, scramble
from textnb.text.strings import Strings
from textnb.text.vocabulary import PAIR, Vocabulary, ngram_key

# Pairs grow without end. Sharing buckets by content bounds them, yet counts still add and subtract exactly.
PAIR_BUCKET_BITS = 22
_EDGE = uint64(1)  # the hash of what comes before a text's first word and after its last


class Occurrences(NamedTuple):
    """Features in the order of the texts: text i has `columns[bounds[i]:bounds[i + 1]]`."""

    columns: Array
    bounds: Array


def _room_for(lengths: Array) -> tuple[Array, Array]:
    """Bounds and an array of keys for so many features in each text."""
    bounds = bounds_of(lengths)
    return bounds, np.empty(bounds[-1] + 1, np.int64)


def longer_ngrams(shorter: Occurrences, words: Occurrences, vocabulary: Vocabulary) -> Occurrences:
    """The n-grams that are one word longer than `shorter`."""
    bounds, keys = _room_for(np.maximum(shorter.bounds[1:] - shorter.bounds[:-1] - 1, 0))
    _ngram_keys(shorter, words, bounds, keys)
    return Occurrences(vocabulary.table.add(Strings.of_keys(keys)), bounds)


def hashed_pairs(words: Occurrences, word_hashes: Array, vocabulary: Vocabulary) -> Occurrences:
    """The bucket of each word with the next, and of the first and last with the text's ends.

    `word_hashes` is indexed by the words' columns.
    """
    lengths = words.bounds[1:] - words.bounds[:-1]
    bounds, keys = _room_for(lengths + (lengths > 0))
    _pair_keys(words, word_hashes, bounds, keys)
    return Occurrences(vocabulary.table.add(Strings.of_keys(keys)), bounds)


def pair_names(words: Occurrences, vocabulary: Vocabulary) -> Array:
    """A readable feature for each of `hashed_pairs`: the exact pair or, at a text's end, the word."""
    lengths = np.diff(words.bounds)
    firsts, lasts = words.bounds[:-1][lengths > 0], words.bounds[1:][lengths > 0] - 1
    with_previous, is_first = words.columns.copy(), np.zeros(len(words.columns), np.bool_)
    is_first[firsts] = True
    with_previous[~is_first] = longer_ngrams(words, words, vocabulary).columns
    return np.insert(with_previous, lasts + 1, words.columns[lasts])


def sequence_hashes(words: Occurrences, word_hashes: Array) -> Array:
    """A hash of each text's words in their order; 0 for a text with none."""
    found = np.empty(len(words.bounds) - 1, uint64)
    _hash_sequences(words, word_hashes, found)
    return found


@kernel
def _ngram_keys(shorter: Occurrences, words: Occurrences, bounds: Array, keys: Array) -> None:
    for text in range(len(bounds) - 1):
        count = bounds[text + 1] - bounds[text]
        beginnings, lasts = shorter.bounds[text], words.bounds[text + 1] - count
        for index in range(count):
            beginning, last = shorter.columns[beginnings + index], words.columns[lasts + index]
            keys[bounds[text] + index] = ngram_key(np.int64(beginning), np.int64(last))


@kernel
def _pair_keys(words: Occurrences, word_hashes: Array, bounds: Array, keys: Array) -> None:
    for text in range(len(bounds) - 1):
        second = _EDGE
        for index in range(bounds[text + 1] - bounds[text]):
            position, first = words.bounds[text] + index, second
            second = word_hashes[words.columns[position]] if position < words.bounds[text + 1] else _EDGE
            bucket = scramble(first * STABLE_SEED + second, STABLE_SEED) >> uint64(64 - PAIR_BUCKET_BITS)
            keys[bounds[text] + index] = PAIR | np.int64(bucket) << 8


@kernel
def _hash_sequences(words: Occurrences, word_hashes: Array, found: Array) -> None:
    for text in range(len(found)):
        state = uint64(0)
        for position in range(words.bounds[text], words.bounds[text + 1]):
            rotated = state << uint64(29) | state >> uint64(35)
            state = (rotated ^ word_hashes[uint64(words.columns[uint64(position)])]) * STABLE_SEED
        found[text] = state
