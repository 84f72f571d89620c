"""The token rules, applied to folded text."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import uint64

from textnb.support.arrays import Array, Flags
from textnb.support.bits import BLOCK, bytes_between, trailing_zeros
from textnb.support.compiled import inlined, kernel, signed
from textnb.text.characters import GAP, HAN, SINGLE, UNSPACED, WORD, character_tables
from textnb.text.lexicon import NO_LEXICON
from textnb.text.segmenter import HAN_BYTES, STEP, Lexicon, segment
from textnb.text.strings import Strings, character_at

_NEEDS_LEXICON, _NEEDS_ROOM = -1, -2
# In ASCII, words are of letters and digits, and any other visible character is a token by itself.
_SMALL_A, _SMALL_Z, _CAPITAL_A, _CAPITAL_Z, _ZERO, _NINE, _FIRST_VISIBLE, _LAST_VISIBLE = b"azAZ09!~"


class Tokens(NamedTuple):
    """The tokens of text i are the strings from `bounds[i]` to `bounds[i + 1]`."""

    strings: Strings
    bounds: Array


def scan(texts: Strings, whole: Flags, load_lexicon: Callable[[], Lexicon]) -> Tokens:
    """Cut texts into tokens. A text marked `whole` is one token. The lexicon is loaded only for Han text."""
    size, longest, ascii_only = texts.measured()
    kinds = character_tables(ascii_only=ascii_only).kinds
    run, bounds = np.empty(longest // HAN_BYTES + 1, STEP), np.zeros(len(whole) + 1, np.int64)
    lexicon, room = NO_LEXICON, size // 3 + longest
    while True:
        starts, ends = np.empty(room, np.int64), np.empty(room, np.int64)
        count = _scan(*texts, whole, kinds, lexicon, run, starts, ends, bounds)
        if count == _NEEDS_LEXICON:
            lexicon = load_lexicon()
        elif count == _NEEDS_ROOM:
            room = size
        else:
            break
    return Tokens(Strings(texts.data, starts[:count], ends[:count]), bounds)


@inlined
def _kind_at(text: Array, position: int, end: int, kinds: Array) -> tuple[int, int, int]:
    """The kind, code point and length of a character, or GAP at the end of the text."""
    if position >= end:
        return GAP, 0, 0
    point, length = character_at(text, position)
    return signed(kinds[uint64(point)]), point, length


@inlined
def _scan_ascii(
    text: Array, position: int, end: int, previous: int, starts: Array, ends: Array, count: int
) -> tuple[int, int, int]:
    """A block's leading ASCII, with a bit for each byte, since the processor cannot guess where words end.

    Returns the new position, the kind of the character before it, and the new number of tokens.
    """
    one = uint64(1)
    length = min(end - position, trailing_zeros(bytes_between(text, position, 0x80, 0xFF)))
    inside = ~uint64(0) >> uint64(BLOCK - length)
    letters = bytes_between(text, position, _SMALL_A, _SMALL_Z) | bytes_between(text, position, _CAPITAL_A, _CAPITAL_Z)
    in_word = (letters | bytes_between(text, position, _ZERO, _NINE)) & inside
    continuing = in_word & (in_word << one | uint64(previous == WORD))
    if continuing & one:
        ends[count - 1] = position + trailing_zeros(~continuing)
    beginning = bytes_between(text, position, _FIRST_VISIBLE, _LAST_VISIBLE) & inside & ~continuing
    while beginning:
        offset = trailing_zeros(beginning)
        starts[uint64(count)] = position + offset
        ends[uint64(count)] = position + offset + 1 + trailing_zeros(~(continuing >> one >> uint64(offset)))
        count, beginning = count + 1, beginning & (beginning - one)
    return position + length, WORD if in_word >> uint64(length - 1) else GAP, count


@kernel
def _scan(
    text: Array,
    text_starts: Array,
    text_ends: Array,
    whole: Flags,
    kinds: Array,
    lexicon: Lexicon,
    run: Array,
    starts: Array,
    ends: Array,
    bounds: Array,
) -> int:
    """Note where each token lies, and return their number.

    No token is empty, and no two start at one byte. `run` holds the longest text's Han characters.
    """
    count = 0
    for index in range(len(whole)):
        position, end = text_starts[index], text_ends[index]
        if count + end - position > len(starts):
            return _NEEDS_ROOM
        if whole[index]:
            starts[count], ends[count] = position, end
            count, position = count + 1, end
        previous = GAP
        while position < end:
            if text[uint64(position)] < 0x80 and position + BLOCK <= len(text):
                position, previous, count = _scan_ascii(text, position, end, previous, starts, ends, count)
                continue
            kind, point, length = _kind_at(text, position, end, kinds)
            if kind == HAN:
                if len(lexicon.trie) == 0:
                    return _NEEDS_LEXICON
                characters = length = 0
                following = kind
                while following == HAN:
                    run[uint64(characters)].point = point
                    characters, length = characters + 1, length + HAN_BYTES
                    following, point, _ = _kind_at(text, position + length, end, kinds)
                segment(lexicon, run, characters)
                word = 0
                while word < characters:
                    starts[uint64(count)] = position + HAN_BYTES * word
                    word = run[uint64(word)].end
                    ends[uint64(count)] = position + HAN_BYTES * word
                    count += 1
            elif kind == UNSPACED:
                following, _, next_length = _kind_at(text, position + length, end, kinds)
                if following == UNSPACED or previous != UNSPACED:  # a pair, or a run of one
                    starts[count] = position
                    ends[count] = position + length + (next_length if following == UNSPACED else 0)
                    count += 1
            elif kind != GAP:
                if kind == SINGLE or previous != WORD:
                    starts[uint64(count)] = position
                    count += 1
                ends[uint64(count - 1)] = position + length
            position += length
            previous = kind
        bounds[index + 1] = count
    return count
