"""The documents that a blend is fitted on, chosen by their content so that any order or sharding agrees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy import uint64
from scipy.sparse import csr_array, vstack

from textnb.labels import Labels
from textnb.models.counts import FIXED_POINT
from textnb.support.arrays import Array, Floats, Matrix
from textnb.support.compiled import kernel

# A document counts RESOLUTION / sqrt(its features) for each of them: a vector of one length, in whole numbers.
RESOLUTION = 1024


class Budget(NamedTuple):
    documents: int
    entries: int


def event_sizes(matrix: Matrix) -> Array:
    """What each document adds to the count of each of its features."""
    sizes: Array = np.ceil(RESOLUTION / np.sqrt(np.maximum(np.diff(matrix.indptr), 1))).astype(np.int32)
    return sizes


def in_fixed_point(weights: Floats) -> Floats:
    """Rounded first, a weight times a whole number is exact, however the documents are grouped."""
    rounded: Floats = np.rint(weights * FIXED_POINT) / FIXED_POINT
    return rounded


def dealt(fingerprints: Array, codes: Array, fold_count: int) -> Array:
    """Deal the texts out label by label. Leaving out a fold then costs every label alike, and hints at none."""
    _, first, text = np.unique(fingerprints, return_index=True, return_inverse=True)
    folds = np.empty(len(first), np.int64)
    folds[np.argsort(codes[first], kind="stable")] = np.arange(len(first)) % fold_count
    return folds[text]


def with_columns(matrix: Matrix, columns: Array, width: int) -> Matrix:
    """The presence of feature f in column `columns[f]`, or nowhere if that is negative. Entries keep their order."""
    indices, bounds = np.empty(matrix.nnz, np.int32), np.zeros_like(matrix.indptr)
    _move(matrix.indices, matrix.indptr, columns.astype(np.int32, copy=False), indices, bounds)
    return csr_array((np.ones(bounds[-1], np.int8), indices[: bounds[-1]], bounds), shape=(matrix.shape[0], width))


@kernel
def _move(features: Array, bounds: Array, columns: Array, new_features: Array, new_bounds: Array) -> None:
    filled = 0
    for row in range(1, len(bounds)):
        for feature in features[bounds[row - 1] : bounds[row]]:
            new_features[uint64(filled)] = columns[uint64(feature)]
            filled += columns[uint64(feature)] >= 0
        new_bounds[row] = filled


# What is known of a row besides its features.
ROW = np.dtype(
    [
        ("fingerprint", "u8"),  # of the text alone
        ("code", "i4"),
        ("weight", "f8"),
        ("size", "i4"),  # as `event_sizes` gave it, before any pruning
        ("copies", "i8"),  # in the data
        ("learnt", "i8"),  # copies in the counts
        ("fair", "?"),  # it may stand for the documents that the model will meet
    ]
)


@dataclass(frozen=True, eq=False)
class Sample:
    """A row for each distinct text, label and weight, sorted by fingerprint, so that the first rows are a sample."""

    matrix: Matrix
    labels: Labels
    rows: Array  # of ROW

    @classmethod
    def of(
        cls, matrix: Matrix, labels: Labels, codes: Array, weights: Floats | None, fingerprints: Array, budget: Budget
    ) -> "Sample":
        """From documents that are all in the counts."""
        rows = np.ones(len(codes), ROW)
        rows["fingerprint"], rows["code"], rows["size"] = fingerprints, codes, event_sizes(matrix)
        if weights is not None:
            rows["weight"] = weights
        presence = csr_array((np.ones(matrix.nnz, np.int8), matrix.indices, matrix.indptr), shape=matrix.shape)
        return cls(presence, labels, rows)._distinct(budget)

    @classmethod
    def joined(cls, samples: Sequence["Sample"], budget: Budget) -> "Sample":
        """Some may have more labels than others, and further features."""
        labels = Labels(value for sample in samples for value in sample.labels.values)
        width = max(sample.matrix.shape[1] for sample in samples)
        parts = [sample.matrix for sample in samples]
        matrix = vstack([csr_array((m.data, m.indices, m.indptr), shape=(m.shape[0], width)) for m in parts], "csr")
        return cls(matrix, labels, np.concatenate([s.relabelled(labels).rows for s in samples]))._distinct(budget)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def codes(self) -> Array:
        return self.rows["code"]

    def take(self, chosen: Array) -> "Sample":
        return Sample(self.matrix[chosen], self.labels, self.rows[chosen])

    def head(self, budget: Budget, among: Array | None = None) -> Array:
        """The places of the first rows, or of the first marked ones."""
        places = np.arange(len(self)) if among is None else np.flatnonzero(among)
        return places[: self._affordable(places, budget)]

    def relabelled(self, labels: Labels) -> "Sample":
        rows, used = self.rows.copy(), np.unique(self.codes)
        rows["code"] = labels.places([self.labels.names[code] for code in used])[np.searchsorted(used, self.codes)]
        return Sample(self.matrix, labels, rows)

    def renumbered(self, columns: Array, width: int) -> "Sample":
        return replace(self, matrix=with_columns(self.matrix, columns, width))

    def folds(self, count: int) -> Array:
        return dealt(self.rows["fingerprint"], self.codes, count)

    def _distinct(self, budget: Budget) -> "Sample":
        rows = self.rows
        order = np.lexsort((rows["weight"], rows["code"], rows["fingerprint"]))
        order = order[in_fixed_point(rows["weight"][order]) > 0]
        keys = rows[["fingerprint", "code", "weight"]][order]
        starts = np.flatnonzero(np.append(len(keys) > 0, keys[1:] != keys[:-1]))
        kept = self._affordable(order[starts], budget)
        sample = self.take(order[starts[:kept]])
        for name in "copies", "learnt":
            sample.rows[name] = np.add.reduceat(rows[name][order], starts)[:kept]
        return sample

    def _affordable(self, places: Array, budget: Budget) -> int:
        """How many of these rows to keep: up to the text that overruns the budget, so none after it ever fits."""
        spent = np.cumsum(np.diff(self.matrix.indptr)[places], dtype=np.int64)
        last = min(int(np.searchsorted(spent, budget.entries)), budget.documents - 1)
        fingerprints = self.rows["fingerprint"][places]
        return len(places) if last >= len(places) else int(np.searchsorted(fingerprints, fingerprints[last], "right"))


class Gathering:
    """The sample of a stream, held in little more than its budget."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.highest = np.iinfo(np.uint64).max  # no text with a larger fingerprint can be in the sample any more
        self._parts: list[Sample] = []

    def add(self, part: Sample) -> None:
        self._parts.append(part)
        if self._fullness() > 1.5 and (sample := self.joined()) and self._fullness() >= 1:
            self.highest = sample.rows["fingerprint"][-1]

    def joined(self) -> Sample | None:
        self._parts = [Sample.joined(self._parts, self.budget)] if self._parts else []
        return self._parts[0] if self._parts else None

    def _fullness(self) -> float:
        documents, entries = sum(map(len, self._parts)), sum(int(part.matrix.nnz) for part in self._parts)
        return max(documents / self.budget.documents, entries / self.budget.entries)
