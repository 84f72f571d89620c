"""Dealing documents into folds, so that every model is judged on the same documents without the same others."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from textnb.models.fingerprints import strata
from textnb.models.outcomes import Outcomes
from textnb.support.arrays import Array
from textnb.support.families import families
from textnb.support.threads import cached

if TYPE_CHECKING:
    from textnb.models.counting import Counted, EncodedExamples
    from textnb.models.protocol import Model

Shared = TypeVar("Shared")

FOLDS = 10
NOT_JUDGED = -1
_ODD = np.uint64(0x9E3779B97F4A7C15)


def shuffled_families(fingerprints: Array, likeness: Array) -> Array:
    """A number for each document, which its copies and near-copies share. The smallest are a random sample.

    A family goes by its least fingerprint, which is small in a large family, so that is scrambled.
    """
    shuffled: Array = families(fingerprints, likeness) * _ODD
    return shuffled


def dealt(families: Array, codes: Array, fold_count: int) -> Array:
    """Deal the families out label by label. Leaving out a fold then costs every label alike, and hints at none."""
    distinct, family = np.unique(families, return_inverse=True)
    least_codes, folds = np.full(len(distinct), codes.max(initial=0)), np.empty(len(distinct), np.int64)
    np.minimum.at(least_codes, family, codes)
    folds[np.argsort(least_codes, kind="stable")] = np.arange(len(distinct)) % fold_count
    return folds[family]


def parts_of(folds: Array) -> list[Array]:
    """The rows of each fold that has any."""
    return [np.flatnonzero(folds == fold) for fold in np.flatnonzero(np.bincount(folds))]


@dataclass(frozen=True, eq=False)
class Folds:
    """Every example is counted, but in a large corpus only some are judged."""

    examples: "EncodedExamples"
    families: Array  # for each example; a family is held out together, and is one piece of evidence
    fold_of: Array  # for each example, or NOT_JUDGED
    _shared: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(
        cls, examples: "EncodedExamples", *, count: int = FOLDS, most: int | None = None, families: Array | None = None
    ) -> "Folds":
        """About `most` are judged, chosen by content so that their order does not matter."""
        if families is None:
            families = shuffled_families(examples.encoded.fingerprints, examples.encoded.likeness)
        judged = np.ones(len(families), np.bool_)
        if most is not None and most < len(families):
            distinct, sizes = np.unique(families, return_counts=True)
            enough = max(int(np.searchsorted(np.cumsum(sizes), most)), count - 1)
            judged = families <= distinct[min(enough, len(distinct) - 1)]
        fold_of = np.full(len(families), NOT_JUDGED)
        fold_of[judged] = dealt(families[judged], strata(examples.targets)[judged], count)
        return cls(examples, families, fold_of)

    @cached
    def judged(self) -> Array:
        return np.flatnonzero(self.fold_of != NOT_JUDGED)

    @cached
    def parts(self) -> list[Array]:
        """The rows of each fold. A few families make fewer folds."""
        return [np.flatnonzero(self.fold_of == fold) for fold in range(self.fold_of.max() + 1)]

    @property
    def method(self) -> str:
        return f"{len(self.parts)}-fold cross-validation"

    def in_order(self, by_part: Sequence[Outcomes]) -> Outcomes:
        """The outcomes of each of `parts`, in the order of `judged`."""
        return Outcomes.joined(by_part).take(np.argsort(np.concatenate(self.parts)))

    def counted(self, model: "Model") -> "Counted":
        """Of all the examples."""
        return self.shared(("counted", model.counting), lambda: self.examples.counted(model))

    def shared(self, key: Hashable, work: Callable[[], Shared]) -> Shared:
        """Work that several models need is done once."""
        if key not in self._shared:
            self._shared[key] = work()
        return cast(Shared, self._shared[key])
