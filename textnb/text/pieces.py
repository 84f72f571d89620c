"""Pieces of words, of two kinds.

Plain ones are each Han character, and the 4-grams of other words of four or more letters, as `<wor word ord>`.
A blend's are a character longer, as `<wor <word word>`, and include the pairs of characters in a long Han word.
"""

from textnb.support.arrays import Array
from textnb.support.compiled import inlined
from textnb.text.segmenter import FIRST_HAN, HAN_BYTES, LAST_HAN
from textnb.text.strings import append, character_at
from textnb.text.vocabulary import LONG_PIECE

_SHORTEST_PIECE = 4
LONGEST_PIECE = 5


@inlined
def is_han_at(data: Array, start: int) -> bool:
    return FIRST_HAN <= character_at(data, start)[0] <= LAST_HAN


@inlined
def write_pieces(
    kind: int, marked: Array, length: int, prefix: Array, prefix_length: int, data: Array, bounds: Array, count: int
) -> int:
    """Add the keys of a word's pieces to the `count` in `data` and `bounds`, and return how many there are then.

    `marked` has the word between < and >, in `length` bytes. It has no more pieces than bytes of its own.
    """
    if not is_han_at(marked, 1):
        longest = LONGEST_PIECE if kind == LONG_PIECE else _SHORTEST_PIECE
        after = _write_runs(
            kind, marked, 0, length, _SHORTEST_PIECE, longest, prefix, prefix_length, data, bounds, count
        )
        return after if after - count > 2 else count  # three letters have two runs
    after = _write_runs(kind, marked, 1, length - 1, 1, 1, prefix, prefix_length, data, bounds, count)
    if kind == LONG_PIECE and 2 < after - count <= (length - 2) // HAN_BYTES:
        after = _write_runs(kind, marked, 1, length - 1, 2, 2, prefix, prefix_length, data, bounds, after)
    return after


@inlined
def _write_runs(
    kind: int,
    marked: Array,
    start: int,
    end: int,
    shortest: int,
    longest: int,
    prefix: Array,
    prefix_length: int,
    data: Array,
    bounds: Array,
    count: int,
) -> int:
    """A run ends at each character from the `shortest`-th on, and reaches back over `longest` if it can."""
    reached, characters = start, 0
    while reached < end:
        reached += character_at(marked, reached)[1]
        characters += 1
        if characters >= shortest:
            data[bounds[count]] = kind
            filled = append(prefix, 0, prefix_length, data, bounds[count] + 1)
            bounds[count + 1] = append(marked, start, reached, data, filled)
            count += 1
        if characters >= longest:
            start += character_at(marked, start)[1]
    return count
