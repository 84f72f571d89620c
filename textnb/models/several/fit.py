"""A judge as it was fitted, and fitting one again from the sheets that a model has kept."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from textnb.models.blend.fit import (
    LEAST_SIZE,
    Calibration,
    checked_sizes,
    side_by_side,
    sizes_of,
    witnesses_of,
)
from textnb.models.memory import Memory
from textnb.models.several.fitting import Source, calibration_of, fitted_judge
from textnb.models.several.judge import Judge
from textnb.models.several.sheet import Sheet
from textnb.support.arrays import Array

_MOST_MIX_GAP = 0.15
_MOST_GROWTH = 1.5  # at four, a stated precision fell short by three points
_FEW = 0.02  # the share of the true labels that may belong to labels that have come or shrunk


class Fit(NamedTuple):
    judge: Judge
    calibration: Calibration
    sizes: Mapping[str, float]  # each label's documents
    witnesses: Array
    documents: float  # in the counts that scored its rows, which may be fewer or more than those at the fit

    @classmethod
    def plain(cls, memory: Memory, svms: int) -> "Fit":
        return cls(Judge.plain(svms), Calibration(), sizes_of(memory.counts), witnesses_of(memory), _size(memory))

    @classmethod
    def of(cls, memory: Memory, sources: Sequence[Source], vouching: Sequence[bool]) -> "Fit":
        """The sources that are `vouching` stand for the documents to come."""
        amounts = [source.worth * source.sheet.length for source in sources]
        documents = float(np.exp(np.average(np.log([it.sheet.documents for it in sources]), weights=amounts)))
        judge, held_out = fitted_judge([it._replace(growth=documents / it.sheet.documents) for it in sources])
        parts = [
            calibration_of(source.sheet, log_odds, judge)
            for source, log_odds, vouches in zip(sources, held_out, vouching, strict=True)
            if vouches
        ]
        return cls(
            judge, Calibration.joined([Calibration(), *parts]), sizes_of(memory.counts), witnesses_of(memory), documents
        )

    def to_saved(self) -> tuple[dict[str, Any], dict[str, Array]]:
        header = {"judge": self.judge.to_json(), "sizes": dict(self.sizes), "documents": self.documents}
        return header, self.calibration.to_saved() | {"witnesses": self.witnesses}

    @classmethod
    def from_saved(cls, header: Mapping[str, Any], arrays: Mapping[str, Array], svms: int) -> "Fit":
        judge, witnesses = Judge.from_json(header["judge"], svms), arrays["witnesses"].astype(np.uint64, casting="safe")
        sizes, [documents] = checked_sizes(header["sizes"]), checked_sizes({"all": header["documents"]}).values()
        return cls(judge, Calibration.from_saved(arrays, ()), sizes, witnesses.ravel(), documents)


def refitted(memory: Memory, sheets: Sequence[Sheet], places: int) -> Fit:
    """With no sheets, a shortlist keeps the `places` that it had."""
    if not sheets:
        fit = Fit.plain(memory, 0)
        return fit._replace(judge=fit.judge._replace(places=places))
    sizes = sizes_of(memory.counts)
    sources = [
        Source(sheet.in_precision(np.float32), sheet.claim(sizes), sheet.mix_gap(sizes) < _MOST_MIX_GAP)
        for sheet in sheets
    ]
    return Fit.of(memory, sources, [_can_vouch(source, sizes, memory) for source in sources])


def _size(memory: Memory) -> float:
    return float(memory.counts.disjoint.sizes.sum())


def _can_vouch(source: Source, sizes: Mapping[str, float], memory: Memory) -> bool:
    """Whether its rows stand for the documents to come, and were scored on counts like today's."""
    then, now = side_by_side(source.sheet.sizes, sizes)
    unlike = (then == 0) | (now + 2 < LEAST_SIZE * (then + 2))
    is_alike = np.average(unlike, weights=then + now) < _FEW and _size(memory) <= _MOST_GROWTH * source.sheet.documents
    return bool(source.is_typical and is_alike and not memory.machine_taught)
