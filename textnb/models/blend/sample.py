"""The documents that a blend is fitted on, chosen by their content so that any order or sharding agrees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from textnb.encoded import Encoded
from textnb.examples import Origin, Targets
from textnb.labels import Labels
from textnb.models import fingerprints as prints
from textnb.models.counts import FIXED_POINT, Increments
from textnb.models.folds import dealt, shuffled_families
from textnb.models.memory import Memory
from textnb.support.arrays import Array, Flags, Floats, Matrix
from textnb.support.families import MOST_VARIANTS
from textnb.support.sparse import row_of_each_entry, with_columns
from textnb.text.likeness import KEYS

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


def even_events(words: Matrix, targets: Targets) -> Increments:
    events = csr_array((np.repeat(event_sizes(words), np.diff(words.indptr)), words.indices, words.indptr), words.shape)
    weights = None if targets.weights is None else in_fixed_point(targets.weights)
    return Increments(events, replace(targets, weights=weights))


# What is known of a row besides its features.
ROW = np.dtype(
    [
        ("fingerprint", "u8"),  # of the text alone
        ("likeness", "u4", KEYS),
        ("family", "u8"),  # shared with its near-copies once the sample is `in_families`; until then, the fingerprint
        ("code", "i4"),  # its label's place; with several labels a document, a hash of them
        ("weight", "f8"),
        ("size", "i4"),  # as `event_sizes` gave it, before any pruning
        ("copies", "i8"),  # in the data
        ("learnt", "i8"),  # copies in the counts
        ("fair", "?"),  # it may stand for the documents that the model will meet
    ]
)


@dataclass(frozen=True, eq=False)
class Sample:
    """A row for each distinct text, label and weight, sorted by family, so that the first rows are a sample."""

    matrix: Matrix
    labels: Labels
    rows: Array  # of ROW
    marks: Matrix | None = None  # with several labels a document: rows by labels

    @classmethod
    def of(cls, encoded: Encoded, targets: Targets, budget: Budget) -> "Sample":
        """From documents that are all in the counts."""
        return cls.whole(encoded, targets)._distinct(budget)

    @classmethod
    def whole(cls, encoded: Encoded, targets: Targets) -> "Sample":
        """A row for each document, in their own order."""
        matrix, labels, rows = encoded.words, targets.labels, np.ones(len(targets), ROW)
        rows["fingerprint"] = rows["family"] = encoded.fingerprints
        rows["likeness"], rows["code"], rows["size"] = encoded.likeness, prints.strata(targets), event_sizes(matrix)
        rows["weight"], rows["fair"] = targets.weights_or_ones(), targets.origins == Origin.GIVEN
        presence = csr_array((np.ones(matrix.nnz, np.int8), matrix.indices, matrix.indptr), shape=matrix.shape)
        return cls(presence, labels, rows, targets.matrix if targets.multi_label else None)

    @classmethod
    def joined(cls, samples: Sequence["Sample"], budget: Budget) -> "Sample":
        """Some may have more labels than others, and further features."""
        labels = Labels.union(sample.labels for sample in samples)
        width = max(sample.matrix.shape[1] for sample in samples)
        parts = [sample.matrix for sample in samples]
        matrix = vstack([csr_array((m.data, m.indices, m.indptr), shape=(m.shape[0], width)) for m in parts], "csr")
        samples = [sample.relabelled(labels) for sample in samples]
        marks = [sample.marks for sample in samples if sample.marks is not None]
        rows = np.concatenate([sample.rows for sample in samples])
        return cls(matrix, labels, rows, vstack(marks, "csr") if marks else None)._distinct(budget)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def codes(self) -> Array:
        return self.rows["code"]

    def targets(self) -> Targets:
        if self.marks is None:
            return Targets.of(self.labels, self.codes, self.rows["weight"])
        return Targets.of_sets(self.labels, self.marks, self.rows["weight"])

    def counted_under(self, places: Array) -> tuple[Array, Array]:
        """These rows, and the column of an `Excerpt` that counts each, in order of column.

        With several labels a document a row comes once for each, and once more for the last column.
        """
        if self.marks is None:
            rows, columns = places, self.codes[places].astype(np.int64)
        else:
            marks = self.marks[places]
            rows = np.append(places[row_of_each_entry(marks)], places)
            columns = np.append(marks.indices, np.full(len(places), len(self.labels)))
        order = np.argsort(columns, kind="stable")
        return rows[order], columns[order]

    def take(self, chosen: Array) -> "Sample":
        marks = None if self.marks is None else self.marks[chosen]
        return Sample(self.matrix[chosen], self.labels, self.rows[chosen], marks)

    def head(self, budget: Budget, among: Array | None = None) -> Array:
        """The places of the first rows, or of the first marked ones."""
        places = np.arange(len(self)) if among is None else np.flatnonzero(among)
        return places[: self._affordable(places, budget)]

    def relabelled(self, labels: Labels) -> "Sample":
        rows, places = self.rows.copy(), np.full(len(self.labels), -1)
        used = np.unique(self.codes if self.marks is None else self.marks.indices)
        places[used] = labels.places([self.labels.names[code] for code in used])
        if self.marks is not None:
            return Sample(self.matrix, labels, rows, with_columns(self.marks, places, len(labels)))
        rows["code"] = places[self.codes]
        return Sample(self.matrix, labels, rows)

    def renumbered(self, columns: Array, width: int) -> "Sample":
        return replace(self, matrix=with_columns(self.matrix, columns, width))

    def against(self, memory: Memory) -> "Sample":
        """In the memory's labels and in families, with what the memory knows of each row."""
        sample = self.relabelled(memory.counts.labels)
        rows = sample.rows
        labelled = sample.labelled()
        rows["learnt"] = prints.copies(memory.fingerprints, labelled)
        rows["fair"] &= prints.copies(memory.picked, labelled) == 0
        if memory.machine_taught:
            rows["fair"] &= rows["learnt"] == 0
        return sample.in_families(shuffled_families(rows["fingerprint"], rows["likeness"]))

    def labelled(self) -> Array:
        """The fingerprints that a memory has for these rows."""
        return prints.labelled(self.rows["fingerprint"], self.targets())

    def witnesses(self) -> Flags:
        """Marks the first fair row of each family, since a family is one piece of evidence."""
        fair, marks = np.flatnonzero(self.rows["fair"]), np.zeros(len(self), np.bool_)
        marks[fair[np.unique(self.rows["family"][fair], return_index=True)[1]]] = True
        return marks

    def in_families(self, families: Array) -> "Sample":
        order = np.argsort(families, kind="stable")
        sample = self.take(order)
        sample.rows["family"] = families[order]
        return sample

    def unechoed(self, memory: Memory) -> Array:
        """The places of the rows whose families have no member in the counts but outside the sample.

        Such a member could not be held out, and would vouch for the rest.
        """
        keys = self.rows["likeness"]
        distinct, which = np.unique(keys, return_inverse=True)
        learnt = prints.copies(memory.likeness, distinct)
        outside = learnt > np.bincount(which.ravel(), np.repeat(self.rows["learnt"], KEYS), len(distinct))
        # A key that very many share comes from a footer, unless the row's other keys are shared too.
        echoed = (outside & (learnt <= MOST_VARIANTS))[which].any(axis=1)
        echoed |= keys.any(axis=1) & (outside[which] | (keys == 0)).all(axis=1)
        return np.flatnonzero(~np.isin(self.rows["family"], self.rows["family"][echoed]))

    def new_to(self, memory: Memory) -> "Sample":
        """Of documents that it has just learnt, those of which it had no copy or near-copy before."""
        sample = self.against(memory)
        kept = sample.unechoed(memory)
        return sample.take(kept[sample.rows["learnt"][kept] == sample.rows["copies"][kept]])

    def folds(self, count: int) -> Array:
        return dealt(self.rows["family"], self.codes, count)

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
        sample.rows["fair"] = np.logical_and.reduceat(rows["fair"][order], starts)[:kept]
        return sample

    def _affordable(self, places: Array, budget: Budget) -> int:
        """How many of these rows to keep: up to the text that overruns the budget, so none after it ever fits."""
        spent = np.cumsum(np.diff(self.matrix.indptr)[places], dtype=np.int64)
        last = min(int(np.searchsorted(spent, budget.entries)), budget.documents - 1)
        families = self.rows["family"][places]
        return len(places) if last >= len(places) else int(np.searchsorted(families, families[last], "right"))


class Gathering:
    """The sample of a stream, held in little more than its budget."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.highest = np.iinfo(np.uint64).max  # no text with a larger fingerprint can be in the sample any more
        self._parts: list[Sample] = []

    def sample_of(self, encoded: Encoded, targets: Targets) -> Sample:
        """Of one part of the stream. Threads may do this at once."""
        offered = (targets.origins != Origin.MACHINE) & (encoded.fingerprints <= self.highest)
        weights = np.where(offered, targets.weights_or_ones(), 0)  # a row of no weight is left out
        return Sample.of(encoded, replace(targets, weights=weights), self.budget)

    def add(self, part: Sample) -> None:
        self._parts.append(part)
        if self._fullness() > 1.5 and (sample := self.joined()) and self._fullness() >= 1:
            self.highest = sample.rows["fingerprint"][-1]

    def joined(self) -> Sample | None:
        if len(self._parts) > 1:
            self._parts = [Sample.joined(self._parts, self.budget)]
        return self._parts[0] if self._parts else None

    def _fullness(self) -> float:
        documents, entries = sum(map(len, self._parts)), sum(int(part.matrix.nnz) for part in self._parts)
        return max(documents / self.budget.documents, entries / self.budget.entries)
