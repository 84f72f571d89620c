"""Cutting a run of Han characters as jieba does: the likeliest words of a dictionary, then an HMM on the rest.

Sums are made in jieba's order, and ties are broken its way, so that the cuts are the same to the last one.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from textnb.support.arrays import Array, Floats
from textnb.support.compiled import inlined, kernel, signed
from textnb.text.trie import ABSENT, SPLIT, child, expect

FIRST_HAN, LAST_HAN = 0x4E00, 0x9FD5
HAN_BYTES = 3  # of each, in UTF-8

# A character begins a word, ends one, lies in its middle, or is a single. jieba's ties go to the later letter.
STATES = "BEMS"
_BEGIN, _END, _MIDDLE, _SINGLE = range(4)

# One character of the run being cut. `end` is where the word that starts here ends.
STEP = np.dtype([("best", "f8"), ("point", "i4"), ("end", "i4"), ("came_from", "u1", 4)], align=True)


class Lexicon(NamedTuple):
    trie: Array
    log_total: float
    start: Floats  # log probabilities by state
    transition: Floats  # by state and next state
    emission: Floats  # by character from FIRST_HAN, and state


@inlined
def _route(lexicon: Lexicon, run: Array, length: int) -> None:
    """Give each character the word that starts the likeliest cut of the rest."""
    trie = lexicon.trie
    for index in range(length - 1, 0, -1):
        expect(trie, signed(run[uint64(index - 1)].point), signed(run[uint64(index)].point))
    run[length].best = 0.0
    for start in range(length - 1, -1, -1):
        step = run[uint64(start)]
        best, best_end = -np.inf, 0
        node, end = signed(step.point), start + 1
        while True:
            word = trie[uint64(node)]
            score = word.log_frequency - lexicon.log_total + run[uint64(end)].best
            if (word.frequency > 0) & (score >= best):
                best, best_end = score, end
            node = child(trie, node, signed(run[uint64(end)].point)) if end < length else ABSENT
            if node == ABSENT:
                break
            end += 1
        if best_end == 0:
            best, best_end = run[start + 1].best - lexicon.log_total, start + 1
        step.best, step.end = best, best_end


@inlined
def _node(trie: Array, run: Array, start: int, end: int) -> int:
    node = signed(run[start].point)
    for index in range(start + 1, end):
        node = child(trie, node, signed(run[index].point))
        if node == ABSENT:
            break
    return node


@inlined
def _frequency(trie: Array, run: Array, start: int, end: int) -> int:
    node = _node(trie, run, start, end)
    return 0 if node == ABSENT else trie[node].frequency


@inlined
def _arrive(lexicon: Lexicon, step: Any, state: int, one: tuple[int, float], other: tuple[int, float]) -> float:
    """The score of a state by the better of the two (state, score) that may precede it."""
    emitted = lexicon.emission[step.point - FIRST_HAN, state]
    by_one: float = one[1] + lexicon.transition[one[0], state] + emitted
    by_other: float = other[1] + lexicon.transition[other[0], state] + emitted
    step.came_from[state] = other[0] if by_other >= by_one else one[0]
    return max(by_one, by_other)


@inlined
def _viterbi(lexicon: Lexicon, run: Array, start: int, end: int) -> None:
    """Join single characters into the words that the HMM finds likeliest."""
    first, emission = run[start].point - FIRST_HAN, lexicon.emission
    begin = lexicon.start[_BEGIN] + emission[first, _BEGIN]
    ending = lexicon.start[_END] + emission[first, _END]
    middle = lexicon.start[_MIDDLE] + emission[first, _MIDDLE]
    single = lexicon.start[_SINGLE] + emission[first, _SINGLE]
    for index in range(start + 1, end):
        step = run[uint64(index)]
        closed, open_ = ((_END, ending), (_SINGLE, single)), ((_BEGIN, begin), (_MIDDLE, middle))
        begin = _arrive(lexicon, step, _BEGIN, closed[0], closed[1])
        ending = _arrive(lexicon, step, _END, open_[0], open_[1])
        middle = _arrive(lexicon, step, _MIDDLE, open_[0], open_[1])
        single = _arrive(lexicon, step, _SINGLE, closed[0], closed[1])
    state, word_end = _SINGLE if single >= ending else _END, end
    for index in range(end - 1, start - 1, -1):
        if state in (_BEGIN, _SINGLE) or index == start:
            if word_end - index > 1 and _frequency(lexicon.trie, run, index, word_end) != SPLIT:
                run[index].end = word_end
            word_end = index
        state = run[index].came_from[state]


@inlined
def segment(lexicon: Lexicon, run: Array, length: int) -> None:
    """Set `end` along the words of run[:length], whose points lie from FIRST_HAN to LAST_HAN.

    `run` has room for one more step.
    """
    _route(lexicon, run, length)
    start = 0
    while start < length:
        end = start
        while end < length and run[uint64(end)].end == end + 1:
            end += 1
        if end - start > 1 and _frequency(lexicon.trie, run, start, end) <= 0:
            _viterbi(lexicon, run, start, end)
        start = run[uint64(end)].end if end < length else end


@kernel
def winning_frequency(lexicon: Lexicon, total: int, run: Array) -> int:
    """The least frequency at which the word run[:-1] beats every cut of it: jieba's `suggest_freq`."""
    trie, length = lexicon.trie, len(run) - 1
    _route(lexicon, run, length)
    chance, start = 1.0, 0
    while start < length:
        word = trie[_node(trie, run, start, run[start].end)]
        # jieba counts an unknown character once, but one that only begins other words as zero.
        chance *= (max(word.frequency, 0) if word.frequency or word.children else 1) / total
        start = run[start].end
    return max(int(chance * total) + 1, _frequency(trie, run, 0, length))
