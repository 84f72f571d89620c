"""Under each label, each column rolls a die of its own, with a side for each of the column's values."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from textnb.support.arrays import Array, Floats, Matrix, bounds_of
from textnb.support.compiled import kernel
from textnb.support.threads import cached


class ValueCounts(NamedTuple):
    """Column c has the slots from `bounds[c]` to `bounds[c + 1]`: one for a skipped value, then one for each value.

    Rows reach a model as `slots`, an array of columns by rows.
    """

    bounds: Array
    singles: Floats  # labels by slots
    pairs: Matrix  # rows that have both of two values: slots by (label, slot), where the model counts them

    def slots_of(self, columns: Sequence[int]) -> Array:
        return np.concatenate([np.arange(self.bounds[column], self.bounds[column + 1]) for column in columns])

    def together(self, parent: int, children: Sequence[int]) -> Floats:
        """Labels by the parent's slots by the children's."""
        label_count, slot_count = self.singles.shape
        wanted = self.slots_of(children) + slot_count * np.arange(label_count)[:, None]
        block = self.pairs[self.bounds[parent] : self.bounds[parent + 1]][:, wanted.ravel()].toarray()
        return np.ascontiguousarray(block.reshape(len(block), *wanted.shape).swapaxes(0, 1))


class Family:
    """P(value | label, the parent column's value) for some columns, or P(value | label) if there is no parent."""

    def __init__(self, counts: ValueCounts, alpha: float, parent: int | None, children: Sequence[int]) -> None:
        self.counts, self.alpha, self.parent, self.children = counts, alpha, parent, list(children)
        sizes = np.diff(counts.bounds)[self.children]
        self._starts = bounds_of(sizes)[:-1]
        self._child_of = np.repeat(np.arange(len(sizes)), sizes)
        self.value_counts = sizes - 1

    def seen(self) -> tuple[Floats, Floats]:
        """The rows with each value, and with any value of each child, by label and parent's slot."""
        together = singles = self.counts.singles[:, None, self.counts.slots_of(self.children)]
        if self.parent is not None:
            together = self.counts.together(self.parent, self.children)
            together[:, :1] = singles  # where the parent's value is skipped, the label alone is given
        return together, np.add.reduceat(together, self._starts, axis=2)

    @cached
    def _logs(self) -> Floats:
        """The entries of `seen` by labels."""
        together, rows = self.seen()
        values = np.maximum(self.value_counts, 1)[self._child_of]
        with np.errstate(divide="ignore", invalid="ignore"):
            likelihoods = (together + self.alpha) / (rows[:, :, self._child_of] + self.alpha * values)
            logs = np.log(np.where(np.isnan(likelihoods), 1 / values, likelihoods))  # 0/0 takes its limit
        logs[:, :, self._starts] = 0
        return np.ascontiguousarray(logs.reshape(len(logs), -1).T)

    def places(self, slots: Array) -> tuple[Array, Array]:
        """Where each row's parent value, and each of its children's values, stand in `seen`."""
        bounds = self.counts.bounds
        given = np.zeros(1, np.intp) if self.parent is None else slots[self.parent] - bounds[self.parent]
        return given, slots[self.children] + (self._starts - bounds[self.children])[:, None]

    def terms(self, slots: Array) -> Floats:
        """Log likelihoods, as labels by children by rows; 0 where a value is skipped."""
        return np.moveaxis(self._logs[self._entries(slots)], -1, 0)

    def add_to(self, scores: Floats, slots: Array) -> None:
        """Add the sum of the terms to `scores`, which is rows by labels."""
        _add_entries(self._logs, self._entries(slots), scores)

    def _entries(self, slots: Array) -> Array:
        given, values = self.places(slots)
        values += given * len(self._child_of)
        return values


class Categorical:
    """Every column depends on the label alone."""

    counts_pairs = False

    def __init__(self, counts: ValueCounts, alpha: float) -> None:
        self.counts, self.alpha = counts, alpha
        self.columns = range(len(counts.bounds) - 1)

    @cached
    def families(self) -> list[Family]:
        """Each column is a child in one."""
        return [Family(self.counts, self.alpha, None, self.columns)] if self.columns else []

    def products(self, slots: Array) -> Iterator[list[Family]]:
        """The likelihood of this one row is the mean of these products."""
        yield self.families

    def scores(self, slots: Array) -> Floats:
        """log P(row | label), as labels by rows."""
        scores = np.zeros((slots.shape[1], len(self.counts.singles)))
        for family in self.families:
            family.add_to(scores, slots)
        return scores.T

    def terms(self, slots: Array) -> Floats:
        """Each column's part of `scores`, as labels by columns by rows."""
        terms = np.empty((len(self.counts.singles), *slots.shape))
        for family in self.families:
            terms[:, family.children] = family.terms(slots)
        return terms


@kernel
def _add_entries(logs: Floats, entries: Array, scores: Floats) -> None:
    """Every slot is within its column's bounds, so every entry is a row of `logs`."""
    for row in range(len(scores)):
        for child in range(len(entries)):
            entry = np.uint64(entries[child, row])
            for label in range(scores.shape[1]):
                scores[row, label] += logs[entry, label]
