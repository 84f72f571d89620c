"""Keys that near-copies share: a text, and the same with a prefix, a signature, a reply, another number or name.

Each key is a hash of the sum of some words' hashes, so it tells nothing of their order. Four keys cover most of a text
from its start or its end, which holds even a short one together with its extensions. Two are MinHash samples of its
runs of words, which outlast changes anywhere in a longer one. Saved models depend on every number here.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import uint64

from textnb.support.arrays import Array
from textnb.support.compiled import inlined, kernel
from textnb.text.characters import SINGLE, character_tables
from textnb.text.hashing import STABLE_SEED, hashes, scramble
from textnb.text.sequences import Occurrences
from textnb.text.strings import Strings, character_at

KEYS = 6
_FROM_START, _FROM_END, _SAMPLED = 0, 2, 4  # the first of two columns each
_FEWEST_WORDS = 7  # different texts often share fewer
_LEAST_STEP = 5
_RUN, _RUNS_SAMPLED = 3, 3
_REPLY_MARKS = Strings.encode(["re", "fw", "fwd", "aw", "wg", "回复", "答复", "转发", "回覆", "轉寄"])


class Sketch(NamedTuple):
    """One field of some documents."""

    sums: Array  # documents x KEYS
    lengths: Array  # how many words count


def sketch(words: Occurrences, distinct: Strings) -> Sketch:
    """`distinct` has the word of each column. Punctuation, reply marks and whatever holds a digit do not count."""
    word_hashes = hashes(distinct)
    word_hashes[np.isin(word_hashes, hashes(_REPLY_MARKS))] = 0
    _, _, ascii_only = distinct.measured()
    _clear_signs(distinct, character_tables(ascii_only=ascii_only).kinds, word_hashes)
    lengths = np.diff(words.bounds)
    found = Sketch(np.zeros((len(lengths), KEYS), uint64), lengths)
    _sketch(words, word_hashes, np.zeros(lengths.max(initial=0) + 1, uint64), np.empty(_RUNS_SAMPLED, uint64), found)
    return found


def likeness_keys(fields: Sequence[Sketch]) -> Array:
    """Documents x KEYS, with 0 for none. A field under half as long as the longest, such as a sender, is left out."""
    sums, lengths = map(np.array, zip(*fields, strict=True))
    sums = sums.sum(axis=0, where=(2 * lengths >= lengths.max(axis=0))[:, :, None])
    mixed = (sums ^ sums >> 32) * STABLE_SEED >> 32
    keys = mixed % (2**32 // KEYS - 1) * KEYS + np.arange(1, KEYS + 1, dtype=uint64)  # columns share no key
    return np.where(sums == 0, 0, keys).astype(np.uint32)


@kernel
def _clear_signs(words: Strings, kinds: Array, word_hashes: Array) -> None:
    for word in range(len(word_hashes)):
        start, end = words.starts[word], words.ends[word]
        point, length = character_at(words.data, start)
        is_sign = kinds[point] == SINGLE and start + length == end
        for position in range(start, end):
            is_sign |= ord("0") <= words.data[position] <= ord("9")
        if is_sign:
            word_hashes[word] = 0


@inlined
def _sample(running: Array, length: int, seed: np.uint64, least: Array) -> np.uint64:
    """The sum of the least few different hashes of a text's runs of words."""
    for place in range(_RUNS_SAMPLED):
        least[place] = ~uint64(0)
    for end in range(_RUN, length + 1):
        run = (running[uint64(end)] - running[uint64(end - _RUN)]) * seed
        if run < least[_RUNS_SAMPLED - 1]:
            for place in range(_RUNS_SAMPLED):
                if run == least[place]:
                    break
                least[place], run = min(run, least[place]), max(run, least[place])
    total = uint64(0)
    for run in least:
        total += run
    return total


@kernel
def _sketch(words: Occurrences, word_hashes: Array, running: Array, least: Array, found: Sketch) -> None:
    """`running[n]` is the sum of a text's first n hashes, and has room for the longest."""
    for text in range(len(found.lengths)):
        length, total = 0, uint64(0)
        for position in range(words.bounds[text], words.bounds[text + 1]):
            word = word_hashes[uint64(words.columns[uint64(position)])]
            total += word
            running[uint64(length + 1)] = total
            length += word != 0
        found.lengths[text] = length
        # Spans grow by fixed steps, and take turns in two columns. A text that is a step longer keeps one of them.
        shorter = longer = min(length, _FEWEST_WORDS)
        steps = 0
        while longer + max(_LEAST_STEP, longer // 4) <= length:
            shorter, longer, steps = longer, longer + max(_LEAST_STEP, longer // 4), steps + 1
        for turn in range(2):
            span = longer if steps % 2 == turn else shorter
            found.sums[text, _FROM_START + turn] = running[span]
            found.sums[text, _FROM_END + turn] = total - running[length - span]
            seed = scramble(uint64(turn), STABLE_SEED) | uint64(1)
            found.sums[text, _SAMPLED + turn] = (
                _sample(running, length, seed, least) if length >= _FEWEST_WORDS else total
            )
