"""What keeps a blend in step with its counts: a few fits, and the scoresheets from which to make another."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from textnb.models import fingerprints as prints
from textnb.models.blend.fit import Fit
from textnb.models.blend.refit import LEAST_WORTH, worth
from textnb.models.blend.scoresheet import Rows, Scoresheet
from textnb.models.memory import Memory
from textnb.support.arrays import Array, named_after

_MOST_ROWS, _MOST_CANDIDATES = 4_000, 16_000  # in all the sheets


class Saveable(Protocol):
    def to_saved(self) -> tuple[dict[str, Any], dict[str, Array]]: ...


def saved_parts(**kinds: Sequence[Saveable]) -> tuple[dict[str, Any], dict[str, Array]]:
    """A list of headers for each kind, and the arrays under names such as `fits_0_witnesses`."""
    header: dict[str, Any] = {kind: [] for kind in kinds}
    arrays: dict[str, Array] = {}
    for kind, parts in kinds.items():
        for number, (own_header, own_arrays) in enumerate(part.to_saved() for part in parts):
            header[kind].append(own_header)
            arrays |= {f"{kind}_{number}_{name}": array for name, array in own_arrays.items()}
    return header, arrays


class History(NamedTuple):
    fits: tuple[Fit, ...] = ()
    sheets: tuple[Scoresheet, ...] = ()

    def suiting(self, memory: Memory) -> Fit | None:
        return next((fit for fit in self.fits if fit.suits(memory)), None)

    def with_fit(self, fit: Fit) -> "History":
        """The first fit and the last stay, so that undoing a change brings back the same answers."""
        return self._replace(fits=(*self.fits[:1], *self.fits[1:][-1:], fit))

    def with_sheets(self, *more: Scoresheet) -> "History":
        """Rows that were scored on the same sizes share a sheet."""
        sheets = self.sheets
        for new in more:
            alike = [sheet.rows for sheet in sheets if sheet.has_sizes(new.sizes)]
            others = [sheet for sheet in sheets if not sheet.has_sizes(new.sizes)]
            sheets = (*others, Scoresheet(new.sizes, Rows.joined([*alike, new.halved().rows])))
        return self._replace(sheets=sheets)

    def without_forgotten(self, before: Memory, after: Memory) -> "History":
        sheets = []
        for sheet in self.sheets:
            was, still_is = (prints.copies(memory.fingerprints, sheet.rows.labelled) > 0 for memory in (before, after))
            sheets.append(sheet.take(np.flatnonzero(still_is | ~was)))
        return self._replace(sheets=tuple(sheet for sheet in sheets if sheet.length))

    def trimmed(self, sizes: Mapping[str, float]) -> "History":
        """A bounded sample by fingerprint, in which a row's chance follows its sheet's worth for these sizes."""
        sheets, ranks = [], []
        for sheet in self.sheets:
            # Today's sheet may yet gain the variety that it lacks.
            if (chance := 1.0 if sheet.has_sizes(sizes) else worth(sheet, sizes)) >= LEAST_WORTH:
                sheets.append(sheet)
                ranks.append(sheet.rows.fingerprints / chance)
        most = min(_MOST_ROWS, _MOST_CANDIDATES // max((len(sheet.rows.codes) for sheet in sheets), default=1))
        if sum(map(len, ranks)) > most:
            limit = np.partition(np.concatenate(ranks), most)[most]
            sheets = [sheet.take(np.flatnonzero(own < limit)) for sheet, own in zip(sheets, ranks, strict=True)]
        return self._replace(sheets=tuple(sheet for sheet in sheets if sheet.length))

    def to_saved(self) -> tuple[dict[str, Any], dict[str, Array]]:
        return saved_parts(fits=self.fits, sheets=self.sheets)

    @classmethod
    def from_saved(cls, header: Mapping[str, Any], arrays: Mapping[str, Array], memory: Memory) -> "History":
        if "fits" not in header:
            return cls((Fit.from_format_1(header, named_after("calibration_", arrays), memory.counts),))
        if not header["fits"]:
            raise ValueError("it has no blend")
        fits = (Fit.from_saved(fit, named_after(f"fits_{at}_", arrays)) for at, fit in enumerate(header["fits"]))
        sheets = (
            Scoresheet.from_saved(sheet, named_after(f"sheets_{at}_", arrays))
            for at, sheet in enumerate(header["sheets"])
        )
        return cls(tuple(fits), tuple(sheets))
