"""Held-out documents' shortlists, with the truth: all that a judge is fitted on, and nothing of what they say."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from textnb.models.blend.excerpt import Excerpt
from textnb.models.blend.fit import checked_sizes
from textnb.models.blend.history import Room, freshness
from textnb.models.blend.sample import Sample
from textnb.models.folds import parts_of
from textnb.models.several.members import MEMBERS, Shortlists, Weighed, places_for
from textnb.support.arrays import Array, Flags, Floats
from textnb.support.threads import in_order

_ROOM = Room(rows=3_000, sheets=40)


class Answers(NamedTuple):
    """What is known of each document besides its shortlist. The last axis of each is the documents."""

    truth: Flags  # for each place on the list
    missed: Array  # its labels that are not on the list
    weights: Floats
    labelled: Array  # the fingerprint that the memory has
    fair: Flags


class Sheet(NamedTuple):
    sizes: Mapping[str, float]  # of the labels, in the order of their codes, in the counts that scored the rows
    documents: float  # in those counts
    lists: Shortlists
    answers: Answers

    @classmethod
    def scored(
        cls, table: Excerpt, sample: Sample, folds: Array, svm_sums: Array | None = None, least_places: int = 0
    ) -> "Sheet":
        """Each row as scored by the counts without its fold."""
        marks, rows = sample.targets().matrix, sample.rows
        places = max(places_for(marks), least_places)

        def score(inside: Array) -> Shortlists:
            rest, words = table.without(sample, inside)
            return Weighed.of(rest).shortlists(words, places, None if svm_sums is None else svm_sums[inside])

        parts = parts_of(folds)
        order = np.argsort(np.concatenate(parts))
        lists = Shortlists._make(_taken(_joined(list(in_order(score, parts))), order))
        truth = marks[np.tile(np.arange(len(sample)), len(lists.codes)), lists.codes.ravel()].reshape(lists.codes.shape)
        missed = (np.diff(marks.indptr) - truth.sum(axis=0)).astype(np.int32)
        answers = Answers(truth, missed, rows["weight"] * rows["copies"], sample.labelled(), sample.witnesses())
        *sizes, documents = (table.documents / table.unit).tolist()
        return cls(dict(zip(sample.labels.names, sizes, strict=True)), documents, lists, answers)

    @property
    def length(self) -> int:
        return len(self.answers.weights)

    @property
    def labelled(self) -> Array:
        return self.answers.labelled

    @property
    def room(self) -> Room:
        return _ROOM

    def added_to(self, sheets: Sequence["Sheet"]) -> tuple["Sheet", ...]:
        return (*sheets, self)

    def claim(self, sizes: Mapping[str, float]) -> float:
        """Its worth in a fit to these sizes."""
        return max(freshness(self.sizes, sizes) ** 2 * (1 - self.mix_gap(sizes)) ** 4, 1e-6)

    def halved(self) -> "Sheet":
        return self.in_precision(np.float16)

    def take(self, places: Array) -> "Sheet":
        lists, answers = Shortlists._make(_taken(self.lists, places)), Answers._make(_taken(self.answers, places))
        return self._replace(lists=lists, answers=answers)

    def in_precision(self, kind: type[np.floating]) -> "Sheet":
        if self.lists.sums.dtype == kind:
            return self
        largest = np.finfo(np.float16).max
        names = "sums", "margins", "log_priors"
        scores = {name: np.minimum(getattr(self.lists, name), largest).astype(kind) for name in names}
        return self._replace(lists=self.lists._replace(**scores))

    def mix_gap(self, sizes: Mapping[str, float]) -> float:
        """The share of its true labels that would have to change, beyond chance, to be mixed as these sizes are."""
        found = np.bincount(self.lists.codes[self.answers.truth], minlength=len(self.sizes))
        total = found.sum() + self.answers.missed.sum()
        expected = np.array([sizes.get(name, 0) for name in self.sizes]) / sum(sizes.values()) * total
        return float(np.maximum(found - expected - np.sqrt(expected) - (expected > 0), 0).sum() / max(total, 1))

    def to_saved(self) -> tuple[dict[str, Any], dict[str, Array]]:
        return {"sizes": dict(self.sizes), "documents": self.documents}, self.lists._asdict() | self.answers._asdict()

    @classmethod
    def from_saved(cls, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> "Sheet":
        sizes, documents = checked_sizes(header["sizes"]), float(header["documents"])
        lists = Shortlists._make(arrays[name] for name in Shortlists._fields)
        answers = Answers._make(arrays[name] for name in Answers._fields)
        shape, row = lists.codes.shape, lists.codes.shape[1:]
        expected = [shape, (len(MEMBERS), *shape), (0, *shape), shape, row, row, shape, row, row, row, row]
        columns = [*lists, *answers]
        if [it.shape for it in columns] != expected or "".join(it.dtype.kind for it in columns) != "ifffibbifub":
            raise ValueError("its held-out scores have the wrong shape")
        amounts = lists.codes, lists.sums, -lists.log_priors, lists.lengths, answers.missed, answers.weights
        in_range = all(0 <= amount.min() <= amount.max() < np.inf for amount in amounts)
        if not (in_range and len(shape) == 2 and lists.codes.max() < len(sizes) and 0 < documents < 2**63):
            raise ValueError("its held-out scores are out of range")
        return cls(sizes, documents, lists, answers)


def _joined(parts: Sequence[Sequence[Array]]) -> list[Array]:
    return [np.concatenate(column, axis=-1) for column in zip(*parts, strict=True)]


def _taken(columns: Sequence[Array], places: Array) -> list[Array]:
    return [np.take(column, places, axis=-1) for column in columns]
