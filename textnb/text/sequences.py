"""Features of word order: exact n-grams, pairs and openings in a fixed number of buckets, and a text's fingerprint."""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from textnb.support.arrays import Array, bounds_of
from textnb.support.compiled import inlined, kernel
from textnb.text.hashing import STABLE_SEED, scramble
from textnb.text.strings import Strings
from textnb.text.vocabulary import OPENING, PAIR, Locate, ngram_key

# Pairs grow without end. Sharing buckets by content bounds them, yet counts still add and subtract exactly.
PAIR_BUCKET_BITS = 22
EDGE = uint64(1)  # the hash of what comes before a text's first word and after its last
# A text's first words often say most: they are its title, or what a question asks for.
_FIRST_WORDS, _MOST_EARLY_WORDS = 4, 16
MOST_OPENINGS = _FIRST_WORDS + _MOST_EARLY_WORDS


class Occurrences(NamedTuple):
    """Features in the order of the texts: text i has `columns[bounds[i]:bounds[i + 1]]`."""

    columns: Array
    bounds: Array


def longer_ngrams(shorter: Occurrences, words: Occurrences, locate: Locate) -> Occurrences:
    """The n-grams that are one word longer than `shorter`."""
    bounds = bounds_of(np.maximum(shorter.bounds[1:] - shorter.bounds[:-1] - 1, 0))
    keys = np.empty(bounds[-1] + 1, np.int64)
    _ngram_keys(shorter, words, bounds, keys)
    return Occurrences(locate(Strings.of_keys(keys)), bounds)


@inlined
def pair_key(first: np.uint64, second: np.uint64) -> np.uint64:
    """The eight bytes that name the bucket of two words, from their hashes."""
    bucket = scramble(first * STABLE_SEED + second, STABLE_SEED) >> uint64(64 - PAIR_BUCKET_BITS)
    return uint64(PAIR) | bucket << uint64(8)


@inlined
def opening_lengths(words: int) -> tuple[int, int]:
    """A text has two openings: its first few words, and its first quarter or the start of that."""
    return min(words, _FIRST_WORDS), min(words // 4, _MOST_EARLY_WORDS)


@inlined
def opening_key(opening: int, word: np.uint64) -> np.uint64:
    """The eight bytes that name the bucket of a word in the first or the second opening, from its hash."""
    bucket = scramble(word + uint64(opening), STABLE_SEED) >> uint64(64 - PAIR_BUCKET_BITS)
    return uint64(OPENING) | bucket << uint64(8)


def pair_names(words: Occurrences, locate: Locate) -> Array:
    """A readable feature for each of the texts' hashed pairs: the exact pair or, at a text's end, the word."""
    lengths = np.diff(words.bounds)
    firsts, lasts = words.bounds[:-1][lengths > 0], words.bounds[1:][lengths > 0] - 1
    with_previous, is_first = words.columns.copy(), np.zeros(len(words.columns), np.bool_)
    is_first[firsts] = True
    with_previous[~is_first] = longer_ngrams(words, words, locate).columns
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
def _hash_sequences(words: Occurrences, word_hashes: Array, found: Array) -> None:
    for text in range(len(found)):
        state = uint64(0)
        for position in range(words.bounds[text], words.bounds[text + 1]):
            rotated = state << uint64(29) | state >> uint64(35)
            state = (rotated ^ word_hashes[uint64(words.columns[uint64(position)])]) * STABLE_SEED
        found[text] = state
