"""Documents with their labels: what a corpus yields, and what every classifier learns from."""

import enum
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from textnb.errors import TextnbError
from textnb.label_sets import are_label_sets, as_lists, encode_label_sets, marks_of
from textnb.labels import Labels, encode_labels
from textnb.support.arrays import Array, Floats, Matrix, bounds_of, narrowed
from textnb.support.frames import Column, Documents


class Origin(enum.IntEnum):
    """Where labels came from. All are learnt alike, but only GIVEN ones can show how often a model is right.

    Attributes
    ----------
    GIVEN : ordinary labelled rows, which are like the documents to come
    PICKED : rows that were chosen for review because they were hard
    MACHINE : rows that a model labelled
    """

    GIVEN = 0
    PICKED = 1  # for review, because the rows were hard
    MACHINE = 2


class Provenance(NamedTuple):
    """How documents were read from files. A model reads other files by the same columns, and is as private."""

    text: tuple[str, ...] = ()
    label: str | None = None
    paths: tuple[Path, ...] = ()

    def joined(self, other: "Provenance") -> "Provenance":
        """The first columns stand."""
        if other == self:
            return self
        paths = tuple(dict.fromkeys(self.paths + other.paths))
        return (self if self.text or self.label else other)._replace(paths=paths)


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled documents. It unpacks as `documents, labels`.

    Parameters
    ----------
    documents : texts, dicts, a data frame or a 2-D array
    labels : a label for each document or, for several labels a document, a list for each or an indicator matrix
    weights : a weight of 0 or more for each document; by default each counts once
    origin : an `Origin`, which says where the labels came from
    provenance : how the documents were read from files, which `Corpus` fills in
    """

    documents: Documents
    labels: Column | None
    weights: ArrayLike | None = None
    origin: Origin = Origin.GIVEN
    provenance: Provenance = Provenance()  # noqa: RUF009 - it is a tuple

    @classmethod
    def held(cls, documents: Any, labels: Column | None) -> "Examples":
        """These can be read again, even if they were given as iterators."""
        documents = list(documents) if isinstance(documents, Iterator) else documents
        return cls(documents, list(labels) if isinstance(labels, Iterator) else labels)

    def with_labels_held(self) -> "Examples":
        """Its labels can be read again, even if they were given as an iterator."""
        return replace(self, labels=list(self.labels)) if isinstance(self.labels, Iterator) else self

    def __iter__(self) -> Iterator[Any]:
        return iter((self.documents, self.labels))

    def weights_for(self, document_count: int) -> Floats:
        weights = checked_weights(self.weights, document_count)
        return np.ones(document_count) if weights is None else weights

    def targets(self) -> "Targets":
        """The labels and the weights, checked."""
        labels = list(self.labels) if isinstance(self.labels, Iterator) else self.labels
        if are_label_sets(labels):
            return Targets.of_sets(*encode_label_sets(labels), self.weights, self.origin)
        return Targets.of(*encode_labels(labels), self.weights, self.origin)


@dataclass(frozen=True, eq=False)
class Targets:
    """The labels, weight and origin of each of some documents. They travel beside the encoded documents."""

    labels: Labels
    matrix: Matrix  # marks each document's labels: documents by labels
    weights: Floats | None
    origins: Array
    multi_label: bool = False  # a document may have any number of labels

    @classmethod
    def of(
        cls, labels: Labels, codes: Array, weights: ArrayLike | None = None, origin: Origin = Origin.GIVEN
    ) -> "Targets":
        """For documents that have one label each, at these places in `labels`."""
        matrix = marks_of(codes, np.arange(len(codes) + 1, dtype=np.int32), labels)
        return cls(labels, matrix, checked_weights(weights, len(codes)), np.full(len(codes), origin, np.uint8))

    @classmethod
    def of_sets(
        cls, labels: Labels, marks: Matrix, weights: ArrayLike | None = None, origin: Origin = Origin.GIVEN
    ) -> "Targets":
        count = marks.shape[0]
        return cls(labels, marks, checked_weights(weights, count), np.full(count, origin, np.uint8), multi_label=True)

    @classmethod
    def joined(cls, parts: Sequence["Targets"]) -> "Targets":
        if len(parts) == 1:
            return parts[0]
        labels = Labels.union(part.labels for part in parts)
        codes = np.concatenate([labels.places_of(part.labels)[part.matrix.indices] for part in parts])
        bounds = narrowed(bounds_of(np.concatenate([np.diff(part.matrix.indptr) for part in parts])))
        weights = None
        if any(part.weights is not None for part in parts):
            weights = np.concatenate([part.weights_or_ones() for part in parts])
        origins, multi_label = np.concatenate([part.origins for part in parts]), any(part.multi_label for part in parts)
        return cls(labels, marks_of(codes, bounds, labels), weights, origins, multi_label)

    def __len__(self) -> int:
        return len(self.origins)

    def __getitem__(self, rows: slice | Array) -> "Targets":
        if isinstance(rows, slice):  # without the copies that SciPy would make
            start, end, _ = rows.indices(len(self))
            bounds = self.matrix.indptr[start : end + 1]
            matrix = marks_of(self.matrix.indices[bounds[0] : bounds[-1]], bounds - bounds[0], self.labels)
        else:
            matrix = self.matrix[rows]
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, matrix=matrix, weights=weights, origins=self.origins[rows])

    @property
    def codes(self) -> Array:
        """The place in `labels` of each document's one label."""
        if self.multi_label and (np.diff(self.matrix.indptr) != 1).any():
            raise TextnbError(
                "this needs one label a document, and some of these have several or none; "
                "for those, train a model of text on them from the start"
            )
        codes: Array = self.matrix.indices
        return codes

    def of_kind(self, *, multi_label: bool) -> "Targets":
        """For a model that gives a document any number of labels, or for one that gives it just one."""
        if self.multi_label and not multi_label:
            _ = self.codes
        return self if multi_label == self.multi_label else replace(self, multi_label=multi_label)

    def summed(self, by_label: Array) -> Array:
        """For each document, the sum of its labels' whole numbers. It wraps around, as hashes need."""
        if not self.multi_label:
            return by_label.take(self.codes)
        running = np.zeros(self.matrix.nnz + 1, by_label.dtype)
        np.cumsum(by_label.take(self.matrix.indices), out=running[1:])
        return np.diff(running[self.matrix.indptr])

    def names_of(self, row: int) -> list[str]:
        start, end = self.matrix.indptr[row : row + 2]
        return [self.labels.names[code] for code in self.matrix.indices[start:end]]

    def as_given(self) -> list[Any]:
        """Each document's label, or its list of labels."""
        if self.multi_label:
            return as_lists(self.labels.values, self.matrix)
        return [self.labels.values[code] for code in self.codes.tolist()]

    def weights_or_ones(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    def check_count(self, documents: int) -> None:
        if documents != len(self):
            raise TextnbError(f"there are {documents:,} documents and {len(self):,} labels; give one for each")


def as_examples(batches: Iterable[Examples | Sequence[Any]]) -> Iterator[Examples]:
    return (batch if isinstance(batch, Examples) else Examples(*batch) for batch in batches)


def checked_weights(sample_weight: ArrayLike | None, document_count: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape != (document_count,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise TextnbError(f"sample_weight must be {document_count} finite numbers from 0, one for each document")
    return weights
