"""A blend as it was fitted: its mixture, how well it did, and which counts it suits."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from textnb.labels import Labels
from textnb.models.blend.members import MEMBERS
from textnb.models.blend.mixture import Mixture
from textnb.models.counts import Counts
from textnb.models.memory import Memory
from textnb.models.outcomes import Outcomes
from textnb.support.arrays import Array, Flags, Floats

# A fit suits counts that are scaled back to its sizes, until a label has shrunk or grown by these factors,
LEAST_SIZE, _MOST_SIZE = 0.75, 2.0
_FEW_LABELS = 0.01  # unless no more than this share of the labels has, with no more of the documents,
_MOST_TURNOVER = 1 / 3  # or until this share of the documents has come or gone.
_WITNESSES = 256


class Calibration(NamedTuple):
    """How a blend did on held-out documents. There is an entry for each family of near-copies."""

    confidence: Floats = np.zeros(0)  # of its best label
    right: Flags = np.zeros(0, np.bool_)  # that label was the true one
    unsure: Flags = np.zeros(0, np.bool_)  # it had no known word
    # A model of format 1 lacks the rest.
    truth: Array = np.zeros(0, np.int32)  # the place of its true label in `labels`, or -1 for one that the model lacks
    truth_probability: Floats = np.zeros(0)
    labels: tuple[str, ...] = ()
    # After `calibrate`, the probabilities suit its mix of labels: each one's share there over its learnt share.
    lean: Floats = np.zeros(0)

    @classmethod
    def of(cls, found: Outcomes, unsure: Flags, labels: Labels) -> "Calibration":
        """`labels` are the model's, which those of the outcomes may go beyond."""
        places = np.full(len(found.labels), -1, np.int32)
        places[found.labels.places_of(labels)] = np.arange(len(labels))
        return cls(found.confidence, found.right, unsure, places[found.truth], found.truth_probability, labels.names)

    @classmethod
    def joined(cls, parts: Sequence["Calibration"]) -> "Calibration":
        entries = [np.concatenate([getattr(part, name) for part in parts]) for name in _ENTRIES]
        return cls._make([*entries, parts[0].labels, parts[0].lean])

    def to_saved(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in (*_ENTRIES, "lean")}

    @classmethod
    def from_saved(cls, arrays: Mapping[str, Array], labels: tuple[str, ...]) -> "Calibration":
        confidence, right, unsure = arrays["confidence"], arrays["right"].astype(bool), arrays["unsure"].astype(bool)
        truth, probability, lean = (arrays.get(name, np.zeros(0)) for name in ("truth", "truth_probability", "lean"))
        if not (
            confidence.shape == right.shape == unsure.shape == (confidence.size,)
            and truth.shape == probability.shape in [(0,), confidence.shape]
            and lean.shape in [(0,), (len(labels),)]
            and np.all((truth >= -1) & (truth < len(labels)))
            and np.all((lean > 0) & np.isfinite(lean))
        ):
            raise ValueError("its calibration is inconsistent")
        return cls(confidence, right, unsure, truth.astype(np.int32), probability, labels, lean)


_ENTRIES = "confidence", "right", "unsure", "truth", "truth_probability"


class Fit(NamedTuple):
    mixture: Mixture
    calibration: Calibration
    sizes: Mapping[str, float]  # each label's documents
    witnesses: Array  # the smallest fingerprints, which are a random sample of the documents

    @classmethod
    def plain(cls, memory: Memory) -> "Fit":
        return cls(Mixture.plain(), Calibration(), sizes_of(memory.counts), witnesses_of(memory))

    def to_saved(self) -> tuple[dict[str, Any], dict[str, Array]]:
        header = {"mixture": self.mixture.to_json(), "sizes": dict(self.sizes)}
        return header, self.calibration.to_saved() | {"witnesses": self.witnesses}

    @classmethod
    def from_saved(cls, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> "Fit":
        calibration = Calibration.from_saved(arrays, tuple(header["sizes"]))
        witnesses = arrays["witnesses"].astype(np.uint64, casting="safe").ravel()
        return cls(Mixture.from_json(header["mixture"]), calibration, checked_sizes(header["sizes"]), witnesses)

    @classmethod
    def from_format_1(cls, header: Mapping[str, Any], arrays: Mapping[str, Array], counts: Counts) -> "Fit":
        """It has no sizes. If its counts have changed since the fit, it suits none, and a new one is made."""
        sizes, then = sizes_of(counts), header["calibration"]
        mixture = header["mixture"] | {"shares": [*header["mixture"]["shares"], [0] * len(MEMBERS)]}  # no openings
        fit = cls.from_saved({"mixture": mixture, "sizes": sizes}, arrays)
        if set(then["labels"]) == set(sizes) and np.isclose(then["documents"], sum(sizes.values()), rtol=0.05):
            return fit
        return fit._replace(witnesses=fit.witnesses[:0])


def still_suits(sizes_then: Mapping[str, float], witnesses_then: Array, memory: Memory) -> bool:
    """Whether what was fitted to a memory with those sizes and witnesses holds for this one."""
    witnesses = witnesses_of(memory)
    either = np.union1d(witnesses_then, witnesses)[:_WITNESSES]
    stayed = np.intersect1d(either, np.intersect1d(witnesses_then, witnesses))
    if len(stayed) <= (1 - _MOST_TURNOVER) * len(either):
        return False
    then, now = side_by_side(sizes_then, sizes_of(memory.counts))
    slack = 2 * now.sum() / len(memory.fingerprints)  # two documents more or fewer are no great change
    growth = (now + slack) / (then + slack)
    changed = (then == 0) | (now == 0) | (growth < LEAST_SIZE) | (growth > _MOST_SIZE)
    return bool(max(changed.mean(), np.average(changed, weights=then + now)) <= _FEW_LABELS)


def sizes_of(counts: Counts) -> dict[str, float]:
    return dict(zip(counts.labels.names, (counts.documents / counts.unit).tolist(), strict=True))


def checked_sizes(saved: Mapping[str, Any]) -> dict[str, float]:
    sizes = {name: float(size) for name, size in saved.items()}
    if not all(0 < size < 2**63 for size in sizes.values()):
        raise ValueError("its labels' sizes are out of range")
    return sizes


def side_by_side(then: Mapping[str, float], now: Mapping[str, float]) -> tuple[Floats, Floats]:
    """The sizes of the labels that are in either."""
    names = {**now, **then}
    return np.array([then.get(name, 0) for name in names]), np.array([now.get(name, 0) for name in names])


def witnesses_of(memory: Memory) -> Array:
    """Copies lie side by side, so it may take many fingerprints to find enough different ones."""
    learnt, searched = memory.fingerprints, _WITNESSES
    while len(distinct := np.unique(learnt[:searched])) < _WITNESSES and searched < len(learnt):
        searched *= 4
    return distinct[:_WITNESSES]
