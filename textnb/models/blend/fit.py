"""A blend as it was fitted: its mixture, how well it did, and which counts it suits."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from textnb.models.blend.mixture import Mixture
from textnb.models.counts import Counts
from textnb.models.memory import Memory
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


class Fit(NamedTuple):
    mixture: Mixture
    calibration: Calibration
    sizes: Mapping[str, float]  # each label's documents
    witnesses: Array  # the smallest fingerprints, which are a random sample of the documents

    @classmethod
    def plain(cls, memory: Memory) -> "Fit":
        return cls(Mixture.plain(), Calibration(), sizes_of(memory.counts), _witnesses(memory))

    def suits(self, memory: Memory) -> bool:
        witnesses = _witnesses(memory)
        either = np.union1d(self.witnesses, witnesses)[:_WITNESSES]
        stayed = np.intersect1d(either, np.intersect1d(self.witnesses, witnesses))
        if len(stayed) <= (1 - _MOST_TURNOVER) * len(either):
            return False
        then, now = side_by_side(self.sizes, sizes_of(memory.counts))
        slack = 2 * now.sum() / len(memory.fingerprints)  # two documents more or fewer are no great change
        growth = (now + slack) / (then + slack)
        changed = (then == 0) | (now == 0) | (growth < LEAST_SIZE) | (growth > _MOST_SIZE)
        return bool(max(changed.mean(), np.average(changed, weights=then + now)) <= _FEW_LABELS)

    def to_saved(self) -> tuple[dict[str, Any], dict[str, Array]]:
        header = {"mixture": self.mixture.to_json(), "sizes": dict(self.sizes)}
        return header, self.calibration._asdict() | {"witnesses": self.witnesses}

    @classmethod
    def from_saved(cls, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> "Fit":
        confidence, right, unsure = (arrays[name] for name in Calibration._fields)
        if not confidence.shape == right.shape == unsure.shape == (confidence.size,):
            raise ValueError("its calibration is inconsistent")
        calibration = Calibration(confidence, right.astype(bool), unsure.astype(bool))
        witnesses = arrays["witnesses"].astype(np.uint64, casting="safe").ravel()
        return cls(Mixture.from_json(header["mixture"]), calibration, checked_sizes(header["sizes"]), witnesses)

    @classmethod
    def from_format_1(cls, header: Mapping[str, Any], arrays: Mapping[str, Array], counts: Counts) -> "Fit":
        """It has no sizes. If its counts have changed since the fit, it suits none, and a new one is made."""
        sizes, then = sizes_of(counts), header["calibration"]
        fit = cls.from_saved({"mixture": header["mixture"], "sizes": sizes}, arrays)
        if set(then["labels"]) == set(sizes) and np.isclose(then["documents"], sum(sizes.values()), rtol=0.05):
            return fit
        return fit._replace(witnesses=fit.witnesses[:0])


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


def _witnesses(memory: Memory) -> Array:
    """Copies lie side by side, so it may take many fingerprints to find enough different ones."""
    learnt, searched = memory.fingerprints, _WITNESSES
    while len(distinct := np.unique(learnt[:searched])) < _WITNESSES and searched < len(learnt):
        searched *= 4
    return distinct[:_WITNESSES]
