"""Under each label, each column rolls a die of its own, with a side for each of the column's values."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy import uint64

from textnb.support.arrays import Array, Floats, Matrix, bounds_of
from textnb.support.compiled import kernel
from textnb.support.threads import cached

_FEW_LABELS = 4


class ValueCounts(NamedTuple):
    """Column c has the slots from `bounds[c]` to `bounds[c + 1]`: one for a skipped value, then one for each value.

    Rows reach a model as `slots`, an array of columns by rows.
    """

    bounds: Array
    singles: Floats  # labels by slots
    pairs: Matrix  # rows that have both of two values: slots by (label, slot), where the model counts them

    def slots_of(self, columns: Sequence[int] | Array) -> Array:
        starts, sizes = self.bounds[columns], np.diff(self.bounds)[columns]
        ends = bounds_of(sizes)
        slots: Array = np.arange(ends[-1]) + np.repeat(starts - ends[:-1], sizes)
        return slots

    def together(self, parent: int, children: Sequence[int] | Array) -> Floats:
        """Labels by the parent's slots by the children's."""
        (label_count, slot_count), wanted = self.singles.shape, self.slots_of(children)
        places = np.full(slot_count, len(wanted))  # the other columns' counts fall into one spare place
        places[wanted] = np.arange(len(wanted))
        rows = self.pairs.indptr[self.bounds[parent] : self.bounds[parent + 1] + 1]
        labels, slots = np.divmod(self.pairs.indices[rows[0] : rows[-1]], slot_count)
        block = np.zeros((label_count, len(rows) - 1, len(wanted) + 1))
        given = np.repeat(np.arange(len(rows) - 1), np.diff(rows))
        block[labels, given, places[slots]] = self.pairs.data[rows[0] : rows[-1]]
        return block[:, :, :-1]


class Family:
    """P(value | label, the parent column's value) for some columns, or P(value | label) if there is no parent."""

    def __init__(self, counts: ValueCounts, alpha: float, parent: int | None, children: Sequence[int] | Array) -> None:
        self.counts, self.alpha, self.parent, self.children = counts, alpha, parent, np.asarray(children)
        sizes = np.diff(counts.bounds)[self.children]
        self._starts = bounds_of(sizes)[:-1]
        self._shifts = self._starts - counts.bounds[self.children]  # from a child's slots to their places in `seen`
        self._width, self.value_counts = int(sizes.sum()), sizes - 1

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
        sizes = self.value_counts + 1
        values = np.repeat(np.maximum(self.value_counts, 1), sizes)
        with np.errstate(divide="ignore", invalid="ignore"):
            likelihoods = (together + self.alpha) / (np.repeat(rows, sizes, axis=2) + self.alpha * values)
            logs = np.log(np.where(np.isnan(likelihoods), 1 / values, likelihoods))  # 0/0 takes its limit
        logs[:, :, self._starts] = 0
        return np.ascontiguousarray(logs.reshape(len(logs), -1).T)

    def places(self, slots: Array) -> tuple[Array, Array]:
        """Where each row's parent value, and each of its children's values, stand in `seen`."""
        return self._given(slots), slots[self.children] + self._shifts[:, None]

    def terms(self, slots: Array) -> Floats:
        """Log likelihoods, as labels by children by rows; 0 where a value is skipped."""
        given, values = self.places(slots)
        terms: Floats = np.moveaxis(self._logs[values + given * self._width], -1, 0)
        return terms

    def add_to(self, scores: Floats, slots: Array) -> None:
        """Add the sum of the terms to `scores`, which is rows by labels. Each row's `slots` lie together in memory."""
        _add_entries(self._logs, slots.T, self.children, self._shifts, self._given(slots) * self._width, scores)

    def _given(self, slots: Array) -> Array:
        if self.parent is None:
            return np.zeros(slots.shape[1], np.intp)
        given: Array = slots[self.parent] - self.counts.bounds[self.parent]
        return given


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
        scores, slots = np.zeros((slots.shape[1], len(self.counts.singles))), np.asfortranarray(slots)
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
def _add_entries(logs: Floats, by_row: Array, children: Array, shifts: Array, starts: Array, scores: Floats) -> None:
    """Every slot is within its column's bounds, so every entry is a row of `logs`."""
    for row in range(len(scores)):
        slots, sums = by_row[row], scores[row]
        if len(sums) > _FEW_LABELS:
            for child in range(len(children)):
                entry = uint64(starts[row] + slots[uint64(children[child])] + shifts[child])
                for label in range(len(sums)):
                    sums[label] += logs[entry, label]
            continue
        for label in range(len(sums)):
            total = 0.0  # stays in a register
            for child in range(len(children)):
                total += logs[uint64(starts[row] + slots[uint64(children[child])] + shifts[child]), label]
            sums[label] += total
