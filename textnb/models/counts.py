"""The whole state of a naive Bayes model: whole numbers that add, subtract and merge exactly."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from textnb.errors import TextnbError
from textnb.examples import Targets
from textnb.labels import Labels
from textnb.models.packed import Cells, cells_of, in_blocks, rows_of, unpacked
from textnb.models.summing import summed_by_label
from textnb.support.arrays import Array, Flags, Floats, Matrix, bounds_of, named_after, narrowed
from textnb.support.sparse import row_of_each_entry
from textnb.support.threads import cached

# Fractions are kept as multiples of 2**-32, because floats leave residues after subtraction.
FIXED_POINT = 1 << 32
_LARGEST = 2.0**62
LARGEST_NARROW = 2**31 - 1
ALL = Labels(["all"])


class Increments(NamedTuple):
    """What some documents add to the counts of their labels."""

    matrix: Matrix  # documents by features
    targets: Targets


@dataclass(frozen=True, eq=False)
class Counts:
    """Never changed in place, so a model can be read while the next is made."""

    labels: Labels
    documents: Array  # for each label
    stored: Cells  # features by labels, with sorted indices and no stored zero; of 64 bits, or 32 if they fit
    unit: int = 1  # what stands for one: 1 or FIXED_POINT
    # With several labels a document, the labels' counts overlap. These have each document once, under one label.
    overall: "Counts | None" = None

    @classmethod
    def empty(cls, labels: Labels | None = None) -> "Counts":
        labels = labels or Labels()
        return cls(labels, np.zeros(len(labels), np.int64), csr_array((0, len(labels)), dtype=np.int64))

    @classmethod
    def tally(cls, events: Matrix, targets: Targets) -> "Counts":
        """Sum the rows of `events` by label."""
        labels, codes, weights = targets.labels, targets.matrix.indices, targets.weights
        amounts = events.data if weights is None else events.data * np.repeat(weights, np.diff(events.indptr))
        weights = np.ones(len(targets), np.int64) if weights is None else weights
        unit = 1 if _is_whole(amounts) and _is_whole(weights) else FIXED_POINT
        if float(amounts.max(initial=0)) * len(amounts) * unit >= _LARGEST:
            _check_size(np.bincount(events.indices, amounts).max() * unit)
        _check_size(weights.sum(dtype=float) * unit)
        sizes = _in_units(weights, unit)
        whole = csr_array((_in_units(amounts, unit), events.indices, events.indptr), shape=events.shape)

        def summed(labels: Labels, codes: Array, rows: Array | None = None) -> "Counts":
            documents = np.zeros(len(labels), np.int64)
            np.add.at(documents, codes, sizes if rows is None else sizes[rows])
            return cls(labels, documents, summed_by_label(whole, codes, len(labels), rows=rows), unit)

        if not targets.multi_label:
            return summed(labels, codes)
        overall = summed(ALL, np.zeros(len(targets), np.int32))
        return replace(summed(labels, codes, row_of_each_entry(targets.matrix)), overall=overall)

    @classmethod
    def total(cls, parts: Iterable["Counts"]) -> "Counts":
        """Adds parts of like size first, so that a long stream does not copy the whole for each part."""
        stack: list[Counts] = []
        for part in parts:
            while stack and stack[-1].stored.nnz <= 3 * part.stored.nnz:
                part = stack.pop() + part
            stack.append(part)
        return functools.reduce(lambda later, earlier: earlier + later, reversed(stack)) if stack else cls.empty()

    @cached
    def cells(self) -> Matrix:
        """For SciPy's operations. This may be a copy, so what a very large model must do goes by `stored`."""
        return unpacked(self.stored)

    @property
    def feature_count(self) -> int:
        return int(self.stored.shape[0])

    @property
    def sizes(self) -> Floats:
        """The weight of each label's documents."""
        return self.documents / self.unit

    @property
    def disjoint(self) -> "Counts":
        """Counts that have each document just once."""
        return self.overall or self

    def __add__(self, other: "Counts") -> "Counts":
        """The other may have new labels, and more features after ours."""
        ours, theirs = self._aligned(other)
        _check_size(largest := ours._largest() + theirs._largest())
        cells = (ours.cells if largest <= LARGEST_NARROW else _wide(ours.cells)) + theirs.cells
        overall = ours.overall + theirs.overall if ours.overall and theirs.overall else ours.overall or theirs.overall
        return Counts(ours.labels, ours.documents + theirs.documents, cells, ours.unit, overall)

    def __sub__(self, other: "Counts") -> "Counts":
        ours, theirs = self._aligned(other)
        overall = ours.overall - theirs.overall if ours.overall and theirs.overall else ours.overall
        rest = Counts(ours.labels, ours.documents - theirs.documents, ours.cells - theirs.cells, ours.unit, overall)
        if min(rest.documents.min(initial=0), rest.cells.data.min(initial=0)) < 0:
            raise TextnbError("the model never learnt these documents with these labels; nothing was forgotten")
        return rest

    def renumbered(self, rows: Array, feature_count: int) -> "Counts":
        """With feature f as `rows[f]`, or dropped where that is negative. No two may share a row."""
        kept = np.flatnonzero(rows >= 0)
        moved = self.cells[kept[np.argsort(rows[kept], kind="stable")]]
        lengths = np.zeros(feature_count, np.int32)
        lengths[rows[kept]] = np.diff(self.cells.indptr)[kept]
        bounds = narrowed(bounds_of(lengths))
        cells = csr_array((moved.data, moved.indices, bounds), (feature_count, len(self.labels)))
        return replace(self, stored=cells, overall=self.overall and self.overall.renumbered(rows, feature_count))

    def take(self, rows: Array) -> "Counts":
        return replace(self, stored=rows_of(self.stored, rows), overall=self.overall and self.overall.take(rows))

    def widened(self, feature_count: int) -> "Counts":
        """With empty rows for further features."""
        if feature_count == self.feature_count:
            return self
        bounds = np.pad(self.cells.indptr, (0, feature_count - self.feature_count), "edge")
        cells = csr_array((self.cells.data, self.cells.indices, bounds), shape=(feature_count, len(self.labels)))
        return replace(self, stored=cells, overall=self.overall and self.overall.widened(feature_count))

    def without_empty_labels(self) -> "Counts":
        used = self.documents > 0
        if used.all():
            return self
        return Counts(self.labels.take(used), self.documents[used], self.cells[:, used], self.unit, self.overall)

    def used_features(self) -> Flags:
        """Marks the features that have a count."""
        used: Flags = np.diff(self.disjoint.stored.indptr) > 0
        return used

    def feature_totals(self) -> Array:
        """Each feature's count in all."""
        return np.concatenate([block.sum(axis=1) for block in in_blocks(self.disjoint.stored)])

    def to_saved(self) -> tuple[dict[str, Any], dict[str, Array]]:
        header = {"labels": self.labels.to_json(), "documents": self.documents.tolist(), "unit": self.unit}
        cells = self.stored
        arrays = {
            "row_lengths": np.diff(cells.indptr),
            "cell_labels": cells.indices.astype(np.uint8 if len(self.labels) <= 256 else np.int32, copy=False),
            "cells": _narrow_if_fitting(cells.data),
        }
        if not self.overall:
            return header, arrays
        overall, overall_arrays = self.overall.to_saved()
        return header | {"overall": overall}, arrays | {f"overall_{name}": it for name, it in overall_arrays.items()}

    @classmethod
    def from_saved(cls, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> "Counts":
        """Raises ValueError unless these describe counts."""
        labels, documents = Labels(header["labels"]), np.array(header["documents"], np.int64)
        amounts, lengths = _narrow_if_fitting(arrays["cells"]), arrays["row_lengths"]
        cells = cells_of(amounts, arrays["cell_labels"], narrowed(bounds_of(lengths)), len(labels))
        if not (
            documents.shape == (len(labels),) == (len(header["labels"]),)
            and documents.min(initial=0) >= 0
            and min(amounts.min(initial=1), lengths.min(initial=0) + 1) > 0
            and cells.data.shape == cells.indices.shape == (cells.indptr[-1],)
            and all(map(_is_canonical, in_blocks(cells)))
            and header["unit"] in (1, FIXED_POINT)
        ):
            raise ValueError("its counts are inconsistent")
        counts = cls(labels, documents, cells, header["unit"])
        if "overall" in header:
            overall = cls.from_saved(header["overall"], named_after("overall_", arrays))
            if overall.cells.shape != (len(lengths), 1) or overall.unit != counts.unit or not counts._within(overall):
                raise ValueError("its counts in all are inconsistent")
            counts = replace(counts, overall=overall)
        # Labels saved by name may sort differently from the objects that they were.
        return counts._relabelled(labels, labels.places(header["labels"]))

    def _within(self, overall: "Counts") -> bool:
        totals = np.repeat(overall.cells.sum(axis=1), np.diff(self.cells.indptr))
        return bool((self.cells.data <= totals).all() and (self.documents <= overall.documents).all())

    def _largest(self) -> float:
        return float(max(self.cells.data.max(initial=0), self.documents.max(initial=0)))

    def _aligned(self, other: "Counts") -> tuple["Counts", "Counts"]:
        labels, unit = self.labels | other.labels, max(self.unit, other.unit)
        features = max(self.feature_count, other.feature_count)
        ours, theirs = (
            counts._relabelled(labels, labels.places_of(counts.labels))._in_unit(unit).widened(features)
            for counts in (self, other)
        )
        return ours, theirs

    def _relabelled(self, labels: Labels, places: Array) -> "Counts":
        if np.array_equal(places, np.arange(len(labels))):
            return replace(self, labels=labels)
        documents = np.zeros(len(labels), np.int64)
        documents[places] = self.documents
        parts = self.cells.data, places[self.cells.indices], self.cells.indptr
        cells = csr_array(parts, shape=(self.feature_count, len(labels)))
        cells = cells if cells.has_sorted_indices else cells.sorted_indices()
        return Counts(labels, documents, cells, self.unit, self.overall)

    def _in_unit(self, unit: int) -> "Counts":
        if (scale := unit // self.unit) == 1:
            return self
        _check_size(self._largest() * scale)
        overall = self.overall and self.overall._in_unit(unit)
        return Counts(self.labels, self.documents * scale, _wide(self.cells) * scale, unit, overall)


def _is_canonical(cells: Matrix) -> bool:
    """Raises ValueError if it is no valid matrix at all."""
    cells.check_format()
    return cells.has_canonical_format


def _wide(cells: Matrix) -> Matrix:
    return cells.astype(np.int64, copy=False)


def _narrow_if_fitting(amounts: Array) -> Array:
    """Raises TypeError unless they are whole numbers."""
    if amounts.dtype == np.int32:
        return amounts
    amounts = amounts.astype(np.int64, casting="safe", copy=False)
    fits = amounts.min(initial=0) >= 0 and amounts.max(initial=0) <= LARGEST_NARROW
    return amounts.astype(np.int32) if fits else amounts


def _is_whole(amounts: Array) -> bool:
    return amounts.dtype.kind != "f" or bool((amounts == np.rint(amounts)).all())


def _in_units(amounts: Array, unit: int) -> Array:
    if unit == 1 and amounts.dtype == np.int32:
        return amounts
    whole: Array = (amounts if unit == 1 else np.rint(amounts.astype(np.float64) * unit)).astype(np.int64, copy=False)
    return whole


def _check_size(largest: float) -> None:
    if largest >= _LARGEST:
        raise TextnbError("a count passes the limit of 2**62, or 2**30 with fractions; scale the weights down")
