"""Which row a review asks about next, under Label and under Check."""

from typing import Literal

import numpy as np

from textnb.review.answers import AnswerFile, Chosen
from textnb.review.rows import Rows
from textnb.support.arrays import Flags

View = Literal["label", "check", "mend"]

_EXPLORE_EVERY = 5


class Questions:
    """Its session's lock guards it."""

    def __init__(self, rows: Rows, file: AnswerFile, chance: np.random.Generator) -> None:
        self._rows, self._file, self._chance = rows, file, chance
        # Each row with how it was chosen. The last is on the screen.
        self.asked: dict[View, list[tuple[int, str]]] = {"label": [], "check": []}
        self.picks: list[int] = []  # the rows that would teach the model most
        self.query, self.found = "", list[int]()

    def current(self, view: View, answered: int) -> int | None:
        """`answered` is how many rows were answered under Label."""
        asked = self.asked[view]
        if not asked and (new := self._next_to_check() if view == "check" else self._next_to_label(answered)):
            asked.append(new)
        return asked[-1][0] if asked else None

    def line_up(self, query: str, found: list[int]) -> None:
        """Ask first about the rows that a search found."""
        self.query, self.found = query, found
        self.asked["label"].clear()

    def free(self, *, besides_asked: bool = True) -> Flags:
        """Marks the rows that may be picked. A copy of an answered text, or of one that is being checked, may not."""
        asked = self.asked["check"] + (self.asked["label"] if besides_asked else [])
        return self._rows.unlike([*self._file.answers, *(row for row, _ in asked)])

    def _next_to_label(self, answered: int) -> tuple[int, str] | None:
        if not (free := self.free()).any():
            self.asked["check"].clear()  # the last row may be waiting there
            free = self.free()
        self.found = [row for row in self.found if free[row]]
        if self.found:
            return self.found[0], Chosen.SEARCH
        self.query = ""
        self.picks = [row for row in self.picks if free[row]]
        if self.picks and (answered + 1) % _EXPLORE_EVERY:
            return self.picks.pop(0), Chosen.MODEL
        return self._drawn(free, Chosen.EXPLORE)

    def _next_to_check(self) -> tuple[int, str] | None:
        """As `sample --known` draws: from every row whose text the model has not been taught, copies included."""
        answers = self._file.answers
        taught = [row for row, answer in answers.items() if answer.teaches]
        free = self._rows.unlike([*taught, *(row for row, _ in self.asked["label"])])
        free[[row for row, answer in answers.items() if row >= 0 and answer.chosen == Chosen.CHECK]] = False
        return self._drawn(free, Chosen.CHECK)

    def _drawn(self, free: Flags, chosen: Chosen) -> tuple[int, str] | None:
        return (int(self._chance.choice(np.flatnonzero(free))), chosen) if free.any() else None
