"""Pieces of words: each Han character, and 4-grams of other words of four or more letters, as `<wor word ord>`."""

import numpy as np
from numpy import uint64

from textnb.support.arrays import Array, bounds_of
from textnb.support.compiled import kernel
from textnb.text.segmenter import FIRST_HAN, LAST_HAN
from textnb.text.sequences import Occurrences
from textnb.text.strings import PADDING, Strings, append, character_at
from textnb.text.vocabulary import PIECE, Vocabulary

_LENGTH = 4


def pieces_of(words: Strings, prefix: bytes, vocabulary: Vocabulary) -> Occurrences:
    """The pieces of each distinct word, as if it were a text."""
    size = words.byte_count()
    marked = np.empty(size + 2 * words.size + PADDING, np.uint8)
    pieces = Strings(marked, np.empty(size, np.int64), np.empty(size, np.int64))
    bounds = np.zeros(words.size + 1, np.int64)
    _cut(words, pieces, bounds)
    keys = pieces.take(slice(bounds[-1])).prefixed(bytes([PIECE]) + prefix)
    return Occurrences(vocabulary.table.add(keys), bounds)


def expand(words: Occurrences, pieces: Occurrences) -> Occurrences:
    """Put its pieces in the place of each word."""
    places = bounds_of(np.diff(pieces.bounds).take(words.columns))
    columns = np.empty(places[-1], np.int32)
    _expand(words.columns, pieces, columns)
    return Occurrences(columns, places[words.bounds])


@kernel
def _cut(words: Strings, pieces: Strings, bounds: Array) -> None:
    """Copy each word between < and >, and point at its pieces there. It has no more pieces than bytes."""
    marked = pieces.data
    count = filled = 0
    for word in range(len(words.starts)):
        start = filled
        marked[start] = ord("<")
        filled = append(words.data, words.starts[word], words.ends[word], marked, start + 1) + 1
        marked[filled - 1] = ord(">")
        is_han = FIRST_HAN <= character_at(marked, start + 1)[0] <= LAST_HAN
        start, end, length = (start + 1, filled - 1, 1) if is_han else (start, filled, _LENGTH)
        reached, characters = start, 0
        while reached < end:
            reached += character_at(marked, reached)[1]
            characters += 1
            if characters >= length:
                pieces.starts[count], pieces.ends[count] = start, reached
                count += 1
                start += character_at(marked, start)[1]
        if not is_han and characters < _LENGTH + 2:
            count = bounds[word]
        bounds[word + 1] = count


@kernel
def _expand(words: Array, pieces: Occurrences, columns: Array) -> None:
    filled = 0
    for word in words:
        for piece in range(pieces.bounds[uint64(word)], pieces.bounds[uint64(word + 1)]):
            columns[uint64(filled)] = pieces.columns[uint64(piece)]
            filled += 1
