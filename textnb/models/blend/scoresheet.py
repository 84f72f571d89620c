"""Held-out documents as the members scored them: all that a blend is fitted on, and nothing of what they say.

A document has scores for its true label and a few rivals only, so a row stays small however many labels there are.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from textnb.models.blend.fit import checked_sizes
from textnb.models.blend.history import Room, freshness
from textnb.models.blend.members import MEMBERS, VIEWS
from textnb.models.blend.regression import Contests
from textnb.support.arrays import Array, Flags, Floats

LEAST_WORTH = 0.02
_MOST_ROWS, _MOST_CANDIDATES = 4_000, 16_000  # in all the sheets that a model keeps
_LEAST_CANDIDATES = 8
_HEAVIEST = 8  # times the median weight, so that a much-copied text does not decide the blend alone
_SLACK = 5  # rows by which a label's share of a sheet may differ by chance


class Rows(NamedTuple):
    """The last axis of each is the documents."""

    codes: Array  # for each candidate, its label
    scores: Array  # members by candidates
    weights: Floats  # 0 where there was nothing to go by: no known feature, or no other document of its label
    fingerprints: Array  # of the text
    labelled: Array  # the fingerprint that the memory has
    fair: Flags
    unsure: Flags

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        return cls(*(np.concatenate(column, axis=-1) for column in zip(*parts, strict=True)))


class Scoresheet(NamedTuple):
    sizes: Mapping[str, float]  # of the labels, in the order of their codes, in the counts that scored the rows
    rows: Rows

    @property
    def length(self) -> int:
        return len(self.rows.weights)

    @property
    def labelled(self) -> Array:
        return self.rows.labelled

    @property
    def room(self) -> Room:
        rows = min(_MOST_ROWS, _MOST_CANDIDATES // len(self.rows.codes))
        return Room(rows, sheets=rows)

    def added_to(self, sheets: Sequence["Scoresheet"]) -> tuple["Scoresheet", ...]:
        """Rows that were scored on the same sizes share a sheet."""
        alike = [sheet.rows for sheet in sheets if sheet.has_sizes(self.sizes)]
        others = [sheet for sheet in sheets if not sheet.has_sizes(self.sizes)]
        return (*others, Scoresheet(self.sizes, Rows.joined([*alike, self.rows])))

    def claim(self, sizes: Mapping[str, float]) -> float:
        if self.has_sizes(sizes):  # today's sheet may yet gain the variety that it lacks
            return 1.0
        worth = self.worth(sizes)
        return worth if worth >= LEAST_WORTH else 0.0

    def worth(self, sizes: Mapping[str, float]) -> float:
        """The weight of each of its rows in a fit to these sizes."""
        return self.variety() * freshness(self.sizes, sizes)

    def variety(self) -> float:
        """0 for rows of one label, which cannot show what sets labels apart, and 1 for rows as varied as the counts."""
        found, sizes = np.bincount(self.rows.codes[0]), np.array(list(self.sizes.values()))
        if np.count_nonzero(found) < 2:
            return 0.0
        # The chances that two rows, and that two of the documents counted, have one label.
        in_rows, in_counts = found @ (found - 1) / self.length / (self.length - 1), sizes @ sizes / sizes.sum() ** 2
        return 1.0 if in_rows <= in_counts else float((1 / in_rows - 1) / (1 / in_counts - 1))

    def has_sizes(self, sizes: Mapping[str, float]) -> bool:
        return self.sizes == sizes and list(self.sizes) == list(sizes)

    def take(self, places: Array) -> "Scoresheet":
        return Scoresheet(self.sizes, Rows._make(column.T[places].T for column in self.rows))

    def halved(self) -> "Scoresheet":
        if self.rows.scores.dtype == np.float16:
            return self
        largest = np.finfo(np.float16).max
        scores = np.clip(self.rows.scores, -largest, largest).astype(np.float16)
        return Scoresheet(self.sizes, self.rows._replace(scores=scores))

    def contests(self, *, lopsided: bool = False) -> Contests:
        """If the rows may be `lopsided`, their own mix of labels serves as the prior, so the biases do not learn it.

        A label with no rows gets that allowance in any case, or it would only be taught never to win.
        """
        codes, sizes = np.ascontiguousarray(self.rows.codes), np.array(list(self.sizes.values()))
        weights = _evened(self.rows.weights, codes[0])
        found, expected = np.bincount(codes[0], weights, len(sizes)), sizes / sizes.sum() * weights.sum()
        if not lopsided:
            found = np.where(found > 0, expected, 0)
        log_priors = np.log(sizes * (found + _SLACK) / (expected + _SLACK), dtype=np.float32)
        crowds = np.append(1, np.diff(bands_of(len(sizes)))).astype(np.float32)
        scores, offsets = np.asfortranarray(self.rows.scores, np.float32), (log_priors - log_priors.mean())[codes]
        return Contests(scores, offsets, codes, np.repeat(crowds[:, None], self.length, axis=1), weights)

    def to_saved(self) -> tuple[dict[str, Any], dict[str, Array]]:
        return {"sizes": dict(self.sizes)}, self.rows._asdict()

    @classmethod
    def from_saved(cls, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> "Scoresheet":
        sizes, rows = checked_sizes(header["sizes"]), Rows(*(arrays[name] for name in Rows._fields))
        shape = len(bands_of(len(sizes))), rows.weights.size
        expected = [shape, (len(VIEWS) * len(MEMBERS), *shape), *[shape[1:]] * 5]
        if [column.shape for column in rows] != expected or "".join(it.dtype.kind for it in rows) != "iffuubb":
            raise ValueError("its held-out scores have the wrong shape")
        in_range = 0 <= rows.codes.min() <= rows.codes.max() < len(sizes) and rows.weights.min() >= 0
        if not (in_range and len(sizes) > 1 and np.isfinite(rows.scores).all() and np.isfinite(rows.weights).all()):
            raise ValueError("its held-out scores are out of range")
        return cls(sizes, rows)


def bands_of(label_count: int) -> Array:
    """Where each band of rivals starts, by rank, and then where the last ends. The strongest have a band each."""
    candidates = max(_LEAST_CANDIDATES, 3 * label_count.bit_length() - 13)  # more above 127 labels; 32 for 20,000
    if label_count <= candidates:
        return np.arange(label_count)
    alone = candidates // 2
    return np.append(np.arange(alone), np.rint(np.geomspace(alone, label_count - 1, candidates - alone))).astype(int)


def _evened(weights: Floats, truth: Array) -> Floats:
    """Each label keeps its share of the weight, and those above 0 have a mean of 1."""
    if not len(positive := weights[weights > 0]):
        return weights
    capped = np.minimum(weights, _HEAVIEST * np.median(positive))
    restoring = np.bincount(truth, weights) / np.maximum(np.bincount(truth, capped), positive.min())
    evened: Floats = capped * restoring[truth] / positive.mean()
    return evened
