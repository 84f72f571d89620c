"""What a blend was measured to do on documents that it had not seen, and which counts it was fitted to."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from textnb.models.counts import Counts
from textnb.support.arrays import Array, Flags, Floats

_WITNESSES = 256
STALE_SHARE = 0.2


class Calibration(NamedTuple):
    """The first three have an entry for each distinct labelled text of the sample."""

    confidence: Floats  # of its best label
    right: Flags  # that label was the true one
    unsure: Flags  # it had no known word
    labels: tuple[str, ...]
    documents: float
    witnesses: Array  # the smallest fingerprints of the documents learnt by then

    @classmethod
    def of(cls, logs: Floats, truth: Array, unsure: Flags, counts: Counts, learnt: Array) -> "Calibration":
        """`learnt` holds the sorted fingerprints of all that the counts hold."""
        confidence, right = np.exp(logs.max(axis=1)), logs.argmax(axis=1) == truth
        return cls(confidence, right, unsure, counts.labels.names, _total(counts), _smallest(learnt))

    def changed(self, counts: Counts, learnt: Array) -> float:
        """The share of documents that have come or gone since. The smallest fingerprints are a random sample."""
        now, (fewer, more) = _smallest(learnt), sorted([self.documents, _total(counts)])
        either = np.union1d(self.witnesses, now)[:_WITNESSES]
        stayed = np.isin(either, np.intersect1d(self.witnesses, now)).mean()
        return float(1 - min(stayed, fewer / more))

    def staleness(self, counts: Counts, learnt: Array) -> str | None:
        """Why the blend should be fitted again, if it should."""
        if set(counts.labels.names) != set(self.labels):
            return "the labels have changed"
        changed = self.changed(counts, learnt)
        return f"about {changed:.0%} of the documents have come or gone" if changed > STALE_SHARE else None

    def to_saved(self) -> tuple[dict[str, Any], dict[str, Array]]:
        arrays = {f"calibration_{name}": getattr(self, name) for name in ("confidence", "right", "unsure", "witnesses")}
        return {"labels": self.labels, "documents": self.documents}, arrays

    @classmethod
    def from_saved(cls, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> "Calibration":
        confidence, right, unsure = (arrays[f"calibration_{name}"] for name in cls._fields[:3])
        witnesses, documents = arrays["calibration_witnesses"].ravel(), float(header["documents"])
        if not (
            confidence.shape == right.shape == unsure.shape == (confidence.size,) and documents > 0 < len(witnesses)
        ):
            raise ValueError("its calibration is inconsistent")
        return cls(confidence, right.astype(bool), unsure.astype(bool), tuple(header["labels"]), documents, witnesses)


def _total(counts: Counts) -> float:
    return float(counts.documents.sum() / counts.unit)


def _smallest(learnt: Array) -> Array:
    """The first distinct ones, without a pass over them all."""
    found: list[Any] = []
    place = 0
    while place < len(learnt) and len(found) < _WITNESSES:
        found.append(learnt[place])
        place = int(np.searchsorted(learnt, learnt[place], "right"))
    return np.array(found, np.uint64)
