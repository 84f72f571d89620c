"""How sure the sorter must be for each folder, going by messages that it was not taught."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

LEAST_MOVES = 10  # held-out messages that a folder must have drawn, before any mail is filed there
_FOLDS = 5
_ENOUGH = 2000  # held-out messages, after which no more folds are judged

Guess = tuple[float, bool]  # the confidence of a held-out message's best label, and whether it was right


class Bar(NamedTuple):
    """What a message must reach to be filed in a folder, and how the held-out messages that reached it turned out."""

    confidence: float | None  # None if nothing is filed there
    moves: int
    right: int

    @classmethod
    def of(cls, guesses: Sequence[Guess], precision: float) -> "Bar":
        """The lowest confidence, from `precision` up, at which that share of the guesses was right."""
        ranked = sorted((guess for guess in guesses if guess[0] >= precision), key=lambda guess: (-guess[0], guess[1]))
        right = np.cumsum([is_right for _, is_right in ranked], dtype=int).tolist()
        for moves in range(len(ranked), LEAST_MOVES - 1, -1):
            takes_all = moves == len(ranked)
            if right[moves - 1] / moves >= precision and (takes_all or ranked[moves][0] < ranked[moves - 1][0]):
                return cls(precision if takes_all else ranked[moves - 1][0], moves, right[moves - 1])
        return cls(None, len(ranked), right[-1] if ranked else 0)

    @classmethod
    def of_junk(cls, guesses: Sequence[Guess], precision: float) -> "Bar":
        """The spam filter has a cut-off of its own, so it is only checked."""
        right = sum(is_right for _, is_right in guesses)
        return cls(0.0 if guesses and right >= precision * len(guesses) else None, len(guesses), right)


def folds(lessons: Mapping[bytes, str]) -> Iterator[list[bytes]]:
    """A fifth of each label's messages at a time, newest first. They lie together, as the mail of a thread does."""
    by_label: dict[str, list[bytes]] = {}
    for identity, label in lessons.items():
        by_label.setdefault(label, []).append(identity)
    judged = 0
    for fold in reversed(range(_FOLDS)):
        held_out = [
            identity
            for own in by_label.values()
            for identity in own[len(own) * fold // _FOLDS : len(own) * (fold + 1) // _FOLDS]
        ]
        if held_out and judged < _ENOUGH:
            yield held_out
        judged += len(held_out)
