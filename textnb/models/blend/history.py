"""What keeps a blend in step with its counts: a few fits, and the sheets of held-out rows from which to make another.

One label a document and several have different fits and sheets, and are kept in the same way.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeAlias, TypeVar

import numpy as np

from textnb.models import fingerprints as prints
from textnb.models.blend.fit import side_by_side, still_suits
from textnb.models.memory import Memory
from textnb.support.arrays import Array, named_after

Part = TypeVar("Part")
Reader: TypeAlias = Callable[[Mapping[str, Any], Mapping[str, Array]], Part]  # from a saved header and arrays


class Room(NamedTuple):
    """The most that a history keeps in all."""

    rows: int
    sheets: int


class AnyFit(Protocol):
    @property
    def sizes(self) -> Mapping[str, float]: ...

    @property
    def witnesses(self) -> Array: ...

    def to_saved(self) -> tuple[dict[str, Any], dict[str, Array]]: ...


class AnySheet(Protocol):
    @property
    def labelled(self) -> Array:
        """For each row, the fingerprint that the memory has."""

    @property
    def room(self) -> Room: ...

    def added_to(self, sheets: Sequence[Self]) -> tuple[Self, ...]: ...

    def claim(self, sizes: Mapping[str, float]) -> float:
        """How much its rows deserve to be kept for labels of these sizes, from 0 to 1."""

    def take(self, places: Array) -> Self: ...

    def halved(self) -> Self:
        """With scores of half the precision, which is enough for keeping."""

    def to_saved(self) -> tuple[dict[str, Any], dict[str, Array]]: ...


FitKind = TypeVar("FitKind", bound=AnyFit)
SheetKind = TypeVar("SheetKind", bound=AnySheet)


def freshness(sizes_then: Mapping[str, float], sizes_now: Mapping[str, float]) -> float:
    """1 if the labels have the sizes that scored a sheet, and a half if they have doubled or halved."""
    then, now = side_by_side(sizes_then, sizes_now)
    return float(np.exp(-np.average(np.abs(np.log((then + 1) / (now + 1))), weights=now)))


@dataclass(frozen=True, eq=False)
class History(Generic[FitKind, SheetKind]):
    fits: tuple[FitKind, ...] = ()
    sheets: tuple[SheetKind, ...] = ()

    def suiting(self, memory: Memory) -> FitKind | None:
        if not len(memory.counts.labels):
            return None
        return next((fit for fit in self.fits if still_suits(fit.sizes, fit.witnesses, memory)), None)

    def with_fit(self, fit: FitKind) -> Self:
        """The first fit and the last stay, so that undoing a change brings back the same answers."""
        return replace(self, fits=(*self.fits[:1], *self.fits[1:][-1:], fit))

    def with_sheets(self, *more: SheetKind) -> Self:
        sheets = self.sheets
        for new in more:
            sheets = new.added_to(sheets)
        return replace(self, sheets=sheets)

    def merged(self, other: Self, memory: Memory) -> Self:
        """With the other's sheets; and with its fits instead, if only they suit the memory of both."""
        fits = other.fits if not self.suiting(memory) and other.suiting(memory) else self.fits
        return replace(self.with_sheets(*other.sheets), fits=fits)

    def without_forgotten(self, before: Memory, after: Memory) -> Self:
        sheets = []
        for sheet in self.sheets:
            was, still_is = (prints.copies(memory.fingerprints, sheet.labelled) > 0 for memory in (before, after))
            sheets.append(sheet.take(np.flatnonzero(still_is | ~was)))
        return replace(self, sheets=tuple(sheet for sheet in sheets if len(sheet.labelled)))

    def trimmed(self, sizes: Mapping[str, float]) -> Self:
        """A bounded sample by fingerprint, in which a row's chance follows its sheet's claim for these sizes."""
        claiming = [(sheet, claim) for sheet in self.sheets if (claim := sheet.claim(sizes))]
        if not claiming:
            return replace(self, sheets=())
        sheets, claims = zip(*claiming, strict=True)
        room, ranks = min(sheet.room for sheet in sheets), [sheet.labelled / claim for sheet, claim in claiming]
        if sum(map(len, ranks)) > room.rows:
            limit = np.partition(np.concatenate(ranks), room.rows)[room.rows]
            sheets = tuple(sheet.take(np.flatnonzero(own < limit)) for sheet, own in zip(sheets, ranks, strict=True))
        values = np.array([len(sheet.labelled) for sheet in sheets]) * claims
        kept = np.sort(np.argsort(-values, kind="stable")[: room.sheets])
        return replace(self, sheets=tuple(sheets[place].halved() for place in kept if values[place]))

    def to_saved(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """A list of headers for each kind of part, and the arrays under names such as `fits_0_witnesses`."""
        saved = {"fits": [fit.to_saved() for fit in self.fits], "sheets": [sheet.to_saved() for sheet in self.sheets]}
        arrays: dict[str, Array] = {}
        for kind, parts in saved.items():
            for number, (_, own) in enumerate(parts):
                arrays |= {f"{kind}_{number}_{name}": array for name, array in own.items()}
        return {kind: [header for header, _ in parts] for kind, parts in saved.items()}, arrays

    @classmethod
    def from_saved(
        cls, header: Mapping[str, Any], arrays: Mapping[str, Array], fit: Reader[FitKind], sheet: Reader[SheetKind]
    ) -> Self:
        def read(kind: str, reader: Reader[Part]) -> tuple[Part, ...]:
            return tuple(reader(own, named_after(f"{kind}_{at}_", arrays)) for at, own in enumerate(header[kind]))

        if not header["fits"]:
            raise ValueError("it has no blend")
        return cls(read("fits", fit), read("sheets", sheet))
