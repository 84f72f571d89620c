"""jieba's dictionary and HMM, read from the installed package.

Importing jieba would cost a second, print messages and write a cache file that all users share.
"""

import functools
import importlib.util
import math
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy import uint64

from textnb.errors import TextnbError
from textnb.support.arrays import Array, Flags, Floats
from textnb.support.compiled import kernel
from textnb.support.threads import wait_for_before_fork
from textnb.text.hashing import STABLE_SEED, scramble
from textnb.text.segmenter import FIRST_HAN, LAST_HAN, STATES, STEP, Lexicon, winning_frequency
from textnb.text.strings import character_at, padded
from textnb.text.trie import NO_WORDS, empty_trie, insert
from textnb.text.user_words import UserWord

NO_LEXICON = Lexicon(NO_WORDS, 0.0, np.zeros(0), np.zeros((0, 0)), np.zeros((0, 0)))

_IMPOSSIBLE = -3.14e100  # jieba's logarithm of zero
_loading = threading.Lock()
wait_for_before_fork(_loading.acquire, _loading.release)


def _jieba_folder() -> Path:
    package = importlib.util.find_spec("jieba")
    if package is None or package.origin is None:
        raise TextnbError("Chinese text needs jieba's dictionary; run: pip install jieba")
    return Path(package.origin).parent


def dictionary() -> bytes:
    """Lines of `word frequency tag`."""
    return (_jieba_folder() / "dict.txt").read_bytes()


def entries_digest(points: Array) -> int:
    """A hash of the entries made wholly of these characters, which are all that can cut a text of them."""
    wanted = np.zeros(0x110000, np.bool_)
    wanted[points] = True
    lines = dictionary().rstrip() + b"\n"
    return int(_entries_digest(padded(lines), len(lines), wanted))


@kernel
def _entries_digest(lines: Array, end: int, wanted: Flags) -> np.uint64:
    """A line's word and frequency count, but not its tag or its place."""
    total, entry, spaces, is_wanted, position = uint64(0), uint64(0), 0, True, 0
    while position < end:
        point, length = character_at(lines, position)
        position += length
        if point == ord("\n"):
            total += scramble(entry, STABLE_SEED) if is_wanted else uint64(0)
            entry, spaces, is_wanted = uint64(0), 0, True
        elif point <= ord(" "):
            spaces += 1
        elif spaces < 2:
            entry = entry * STABLE_SEED + uint64(point)
            is_wanted &= spaces > 0 or wanted[min(point, len(wanted) - 1)]
    return total


def _hmm_table(name: str) -> Any:
    # Not a plain import, which would run jieba's __init__; this way still uses the compiled bytecode.
    spec = importlib.util.spec_from_file_location(name, _jieba_folder() / "finalseg" / f"{name}.py")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.P


@functools.cache
def _hmm() -> tuple[Floats, Floats, Floats]:
    start, transition, emitted = map(_hmm_table, ("prob_start", "prob_trans", "prob_emit"))
    emission = np.full((0x10000, len(STATES)), _IMPOSSIBLE)
    for column, state in enumerate(STATES):
        emission[list(map(ord, emitted[state])), column] = list(emitted[state].values())
    return (
        np.array([start[state] for state in STATES]),
        np.array([[transition[state].get(after, _IMPOSSIBLE) for after in STATES] for state in STATES]),
        emission[FIRST_HAN : LAST_HAN + 1].copy(),
    )


def load_lexicon(user_words: Sequence[UserWord]) -> Lexicon:
    """The dictionary with these all-Han words added as `jieba.add_word` adds them."""
    with _loading:  # threads meet their first Han text together
        return _load(tuple(user_words))


@functools.lru_cache(maxsize=4)
def _load(user_words: tuple[UserWord, ...]) -> Lexicon:
    lines = dictionary().replace(b" ", b"\t")
    # The dictionary's words share prefixes, and need half a million nodes.
    trie = empty_trie(len(lines) // 8 + sum(len(entry.word) for entry in user_words))
    total = insert(trie, lines.rstrip() + b"\n")
    for word, frequency in user_words:
        if frequency is None:
            run = np.zeros(len(word) + 1, STEP)
            run["point"][:-1] = list(map(ord, word))
            frequency = winning_frequency(Lexicon(trie, math.log(total), *_hmm()), total, run)
        total += insert(trie, f"{word}\t{frequency}\n".encode())
    return Lexicon(trie, math.log(total), *_hmm())
