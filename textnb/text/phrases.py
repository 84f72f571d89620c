"""Finding the user's words that the token rules would cut apart, such as `T恤`, `C++` and `Blue Fox卡`."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from textnb.support.arrays import Array, Flags
from textnb.support.compiled import inlined, kernel
from textnb.text.characters import GAP, WORD, character_tables
from textnb.text.strings import Strings, character_at
from textnb.text.trie import ABSENT, child, empty_trie, insert


class Stretches(NamedTuple):
    """Texts cut at the ends of phrases. Text i is the stretches from `first[i]` to `first[i + 1]`."""

    strings: Strings
    is_phrase: Flags
    first: Array


def phrase_trie(phrases: Iterable[str]) -> Array:
    lines = "".join(f"{phrase}\t1\n" for phrase in phrases)
    trie = empty_trie(len(lines))
    insert(trie, lines.encode())
    return trie


def split_at_phrases(texts: Strings, trie: Array) -> Stretches:
    """The leftmost, then longest, phrase wins. None begins or ends inside a word. The texts' buffer is reused."""
    room = 2 * texts.byte_count() + texts.size
    strings = Strings(texts.data, np.empty(room, np.int64), np.empty(room, np.int64))
    found = Stretches(strings, np.zeros(room, np.bool_), np.zeros(texts.size + 1, np.int64))
    _split(texts, trie, character_tables(ascii_only=False).kinds, found)
    return Stretches(strings.take(slice(found.first[-1])), found.is_phrase[: found.first[-1]], found.first)


@inlined
def _next_character(data: Array, start: int, end: int, kinds: Array) -> tuple[int, int]:
    """A code point and its length. Any spacing reads as one space, and the end of the text has length 0."""
    reached = start
    while reached < end:
        point, length = character_at(data, reached)
        if kinds[point] != GAP:
            return (point, length) if reached == start else (ord(" "), reached - start)
        reached += length
    return ord(" "), 0


@inlined
def _respaced(data: Array, start: int, end: int, kinds: Array) -> int:
    """Rewrite a phrase in place with single spaces, so that it is always the same token, and return its new end."""
    filled = start
    while start < end:
        point, length = _next_character(data, start, end, kinds)
        for offset in range(1 if point == ord(" ") else length):
            data[filled] = point if point == ord(" ") else data[start + offset]
            filled += 1
        start += length
    return filled


@kernel
def _split(texts: Strings, trie: Array, kinds: Array, found: Stretches) -> None:
    """A text gives one stretch, and two more for each phrase, which is at least a byte long."""
    data, starts, ends = found.strings
    count = 0
    for index in range(len(texts.starts)):
        position, end = texts.starts[index], texts.ends[index]
        starts[count] = position
        in_word = False
        while position < end:
            point, first_length = character_at(data, position)
            mid_word, in_word = in_word and kinds[point] == WORD, kinds[point] == WORD
            node, reached, phrase_end = ABSENT if mid_word or kinds[point] == GAP else point, position + first_length, 0
            while node != ABSENT:
                following, length = _next_character(data, reached, end, kinds)
                if trie[node].frequency and not (kinds[point] == WORD and kinds[following] == WORD):
                    phrase_end = reached
                node = child(trie, node, following) if length else ABSENT
                point, reached = following, reached + length
            if phrase_end:
                ends[count] = starts[count + 1] = position
                ends[count + 1], starts[count + 2] = _respaced(data, position, phrase_end, kinds), phrase_end
                found.is_phrase[count + 1] = True
                count += 2
                position, in_word = phrase_end, False
            else:
                position += first_length
        ends[count] = end
        count += 1
        found.first[index + 1] = count
