"""The token rules, applied to folded text."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import uint64

from textnb.support.arrays import Array, Flags
from textnb.support.compiled import inlined, kernel, signed
from textnb.text.characters import GAP, HAN, SINGLE, UNSPACED, WORD, character_tables
from textnb.text.lexicon import NO_LEXICON
from textnb.text.segmenter import STEP, Lexicon, segment
from textnb.text.strings import PADDING, Strings, append, character_at

_HAN_BYTES = 3
_NEEDS_LEXICON = -1


class Tokens(NamedTuple):
    """The tokens of text i are the strings from `bounds[i]` to `bounds[i + 1]`."""

    strings: Strings
    bounds: Array


def scan(texts: Strings, whole: Flags, load_lexicon: Callable[[], Lexicon]) -> Tokens:
    """Cut texts into tokens. A text marked `whole` is one token. The lexicon is loaded only for Han text."""
    size, longest, ascii_only = texts.measured()
    kinds = character_tables(ascii_only=ascii_only).kinds
    data, starts = np.empty(2 * size + PADDING, np.uint8), np.empty(size + 1, np.int64)
    run = np.empty(longest // _HAN_BYTES + 1, STEP)
    bounds = np.zeros(texts.size + 1, np.int64)
    count = _scan(*texts, whole, kinds, NO_LEXICON, run, data, starts, bounds)
    if count == _NEEDS_LEXICON:
        count = _scan(*texts, whole, kinds, load_lexicon(), run, data, starts, bounds)
    return Tokens(Strings.consecutive(data, starts[: count + 1]), bounds)


@inlined
def _kind_at(text: Array, position: int, end: int, kinds: Array) -> tuple[int, int, int]:
    """The kind, code point and length of a character, or GAP at the end of the text."""
    if position >= end:
        return GAP, 0, 0
    point, length = character_at(text, position)
    return signed(kinds[uint64(point)]), point, length


@kernel
def _scan(
    text: Array,
    text_starts: Array,
    text_ends: Array,
    whole: Flags,
    kinds: Array,
    lexicon: Lexicon,
    run: Array,
    data: Array,
    starts: Array,
    bounds: Array,
) -> int:
    """Copy the tokens end to end into `data`, and return their number.

    No token is empty, and no character is in more than two. `run` holds the longest text's Han characters.
    """
    count = filled = 0
    for index in range(len(whole)):
        position, end = text_starts[index], text_ends[index]
        if whole[index]:
            starts[count] = filled
            count, filled, position = count + 1, append(text, position, end, data, filled), end
        previous = GAP
        while position < end:
            byte = text[uint64(position)]
            starts[uint64(count)] = filled
            if byte < 0x80:  # no branch on the kind here: the processor cannot guess where words end
                kind = signed(kinds[byte])
                data[uint64(filled)] = byte
                count += kind > (previous & WORD)
                filled += kind != GAP
                position += 1
                previous = kind
                continue
            kind, point, length = _kind_at(text, position, end, kinds)
            if kind == HAN:
                if len(lexicon.trie) == 0:
                    return _NEEDS_LEXICON
                characters = length = 0
                following = kind
                while following == HAN:
                    run[uint64(characters)].point = point
                    characters, length = characters + 1, length + _HAN_BYTES
                    following, point, _ = _kind_at(text, position + length, end, kinds)
                segment(lexicon, run, characters)
                word = 0
                while word < characters:
                    starts[uint64(count)] = filled + _HAN_BYTES * word
                    count, word = count + 1, run[uint64(word)].end
                filled = append(text, position, position + length, data, filled)
            elif kind == UNSPACED:
                following, _, next_length = _kind_at(text, position + length, end, kinds)
                if following == UNSPACED or previous != UNSPACED:  # a pair, or a run of one
                    token_end = position + length + (next_length if following == UNSPACED else 0)
                    count, filled = count + 1, append(text, position, token_end, data, filled)
            elif kind != GAP:
                count += kind == SINGLE or previous != WORD
                filled = append(text, position, position + length, data, filled)
            position += length
            previous = kind
        bounds[index + 1] = count
    starts[count] = filled
    return count
