"""What keeps a judge in step with its counts: a few fits, and the sheets from which to make another."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from textnb.models import fingerprints as prints
from textnb.models.blend.fit import (
    LEAST_SIZE,
    Calibration,
    checked_sizes,
    side_by_side,
    sizes_of,
    still_suits,
    witnesses_of,
)
from textnb.models.blend.history import saved_parts
from textnb.models.memory import Memory
from textnb.models.several.fitting import Source, calibration_of, fitted_judge
from textnb.models.several.judge import Judge
from textnb.models.several.sheet import Sheet
from textnb.support.arrays import Array, named_after

_MOST_ROWS, _MOST_SHEETS = 3_000, 40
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


class History(NamedTuple):
    fits: tuple[Fit, ...] = ()
    sheets: tuple[Sheet, ...] = ()

    def suiting(self, memory: Memory) -> Fit | None:
        return next((fit for fit in self.fits if still_suits(fit.sizes, fit.witnesses, memory)), None)

    def with_sheets(self, *more: Sheet) -> "History":
        return self._replace(sheets=(*self.sheets, *(sheet.in_precision(np.float16) for sheet in more)))

    def without_forgotten(self, before: Memory, after: Memory) -> "History":
        sheets = []
        for sheet in self.sheets:
            was, still_is = (prints.copies(it.fingerprints, sheet.answers.labelled) > 0 for it in (before, after))
            sheets.append(sheet.take(np.flatnonzero(still_is | ~was)))
        return self._replace(sheets=tuple(sheet for sheet in sheets if sheet.length))

    def refitted(self, memory: Memory) -> "History":
        """The first fit and the last stay, so that undoing a change brings back the same answers."""
        sizes, fit = sizes_of(memory.counts), Fit.plain(memory, 0)
        if sources := [_as_source(sheet.in_precision(np.float32), sizes) for sheet in self.sheets]:
            fit = Fit.of(memory, sources, [_can_vouch(source, sizes, memory) for source in sources])
        return self._replace(fits=(*self.fits[:1], *self.fits[1:][-1:], fit))

    def trimmed(self, memory: Memory) -> "History":
        """A bounded sample by fingerprint, in which a row's chance follows its sheet's worth."""
        sizes = sizes_of(memory.counts)
        sheets, worths = list(self.sheets), [_as_source(sheet, sizes).worth for sheet in self.sheets]
        ranks = [sheet.answers.labelled / worth for sheet, worth in zip(sheets, worths, strict=True)]
        if sum(map(len, ranks)) > _MOST_ROWS:
            limit = np.partition(np.concatenate(ranks), _MOST_ROWS)[_MOST_ROWS]
            sheets = [sheet.take(np.flatnonzero(own < limit)) for sheet, own in zip(sheets, ranks, strict=True)]
        values = np.array([sheet.length for sheet in sheets]) * worths
        kept = np.sort(np.argsort(-values, kind="stable")[:_MOST_SHEETS])
        return self._replace(sheets=tuple(sheets[place] for place in kept if sheets[place].length))

    def to_saved(self) -> tuple[dict[str, Any], dict[str, Array]]:
        return saved_parts(fits=self.fits, sheets=self.sheets)

    @classmethod
    def from_saved(cls, header: Mapping[str, Any], arrays: Mapping[str, Array], svms: int) -> "History":
        if not header["fits"]:
            raise ValueError("it has no blend")
        fits = (Fit.from_saved(it, named_after(f"fits_{at}_", arrays), svms) for at, it in enumerate(header["fits"]))
        sheets = (Sheet.from_saved(it, named_after(f"sheets_{at}_", arrays)) for at, it in enumerate(header["sheets"]))
        return cls(tuple(fits), tuple(sheets))


def _size(memory: Memory) -> float:
    return float(memory.counts.disjoint.sizes.sum())


def _as_source(sheet: Sheet, sizes: Mapping[str, float]) -> Source:
    gap = sheet.mix_gap(sizes)
    return Source(sheet, max(sheet.freshness(sizes) ** 2 * (1 - gap) ** 4, 1e-6), gap < _MOST_MIX_GAP)


def _can_vouch(source: Source, sizes: Mapping[str, float], memory: Memory) -> bool:
    """Whether its rows stand for the documents to come, and were scored on counts like today's."""
    then, now = side_by_side(source.sheet.sizes, sizes)
    unlike = (then == 0) | (now + 2 < LEAST_SIZE * (then + 2))
    is_alike = np.average(unlike, weights=then + now) < _FEW and _size(memory) <= _MOST_GROWTH * source.sheet.documents
    return bool(source.is_typical and is_alike and not memory.machine_taught)
