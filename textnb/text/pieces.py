"""Pieces of words: each Han character, and 4-grams of other words of four or more letters, as `<wor word ord>`."""

from textnb.support.arrays import Array
from textnb.support.compiled import inlined
from textnb.text.segmenter import FIRST_HAN, LAST_HAN
from textnb.text.strings import append, character_at
from textnb.text.vocabulary import PIECE

PIECE_LENGTH = 4


@inlined
def write_pieces(
    marked: Array, length: int, prefix: Array, prefix_length: int, data: Array, bounds: Array, count: int
) -> int:
    """Add the keys of a word's pieces to the `count` in `data` and `bounds`, and return how many there are then.

    `marked` has the word between < and >, in `length` bytes. It has no more pieces than bytes of its own.
    """
    is_han = FIRST_HAN <= character_at(marked, 1)[0] <= LAST_HAN
    start, end, wanted = (1, length - 1, 1) if is_han else (0, length, PIECE_LENGTH)
    reached, characters, before = start, 0, count
    while reached < end:
        reached += character_at(marked, reached)[1]
        characters += 1
        if characters >= wanted:
            data[bounds[count]] = PIECE
            filled = append(prefix, 0, prefix_length, data, bounds[count] + 1)
            bounds[count + 1] = append(marked, start, reached, data, filled)
            count += 1
            start += character_at(marked, start)[1]
    return count if is_han or characters >= PIECE_LENGTH + 2 else before
