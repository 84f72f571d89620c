"""All that a classifier keeps of its documents. Memories add and subtract exactly, in any order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from textnb.encoded import Known
from textnb.models import fingerprints as prints
from textnb.models.counts import Counts, Increments
from textnb.models.moments import Moments
from textnb.support.arrays import Array, Flags
from textnb.text.strings import Strings
from textnb.text.vocabulary import Vocabulary


class Tally(NamedTuple):
    """What some documents add to a memory."""

    events: Increments
    moments: Moments = Moments()
    # Pairs of values have no column until they are counted: their keys for the vocabulary, and a row for each.
    pairs: tuple[Strings, Counts] | None = None


@dataclass(frozen=True, eq=False)
class Memory:
    """Never changed in place, so a failure leaves the old one whole, and other threads can go on reading it."""

    known: Known = field(default_factory=lambda: Known(Vocabulary(), set()))
    counts: Counts = field(default_factory=Counts.empty)  # has a row for each feature of the vocabulary
    moments: Moments = field(default_factory=Moments)
    fingerprints: Array = field(default_factory=prints.NONE.copy)  # sorted; one for each document with its label
    picked: Array = field(default_factory=prints.NONE.copy)  # those of `fingerprints` that were picked for review
    likeness: Array = field(default_factory=prints.NO_KEYS.copy)  # sorted; the keys that near-copies would share
    machine_taught: bool = False  # some labels echo those of other rows, which so can no longer be held out
    declared: Sequence[str] = ()  # features that stay even with no count

    @property
    def vocabulary(self) -> Vocabulary:
        return self.known.vocabulary

    def __add__(self, other: "Memory") -> "Memory":
        vocabulary = self.vocabulary.copy()
        rows = vocabulary.columns_of(other.vocabulary, grow=True)
        return replace(
            self,
            known=Known(vocabulary, self.known.fields | other.known.fields),
            counts=self.counts + other.counts.renumbered(rows, len(vocabulary)),
            moments=self.moments + other.moments,
            fingerprints=prints.added(self.fingerprints, other.fingerprints),
            picked=np.union1d(self.picked, other.picked),
            likeness=prints.added(self.likeness, other.likeness),
            machine_taught=self.machine_taught or other.machine_taught,
        )

    def __sub__(self, other: "Memory") -> "Memory":
        """The other's documents must all be here; `fingerprints.missing` tells."""
        rows = self.vocabulary.columns_of(other.vocabulary)
        fingerprints = prints.removed(self.fingerprints, other.fingerprints)
        return replace(
            self,
            counts=self.counts - other.counts.renumbered(rows, len(self.vocabulary)),
            moments=self.moments - other.moments,
            fingerprints=fingerprints,
            picked=self.picked[prints.copies(fingerprints, self.picked) > 0],
            likeness=prints.removed(self.likeness, other.likeness),
        ).trimmed()

    def trimmed(self, kept: Flags | None = None) -> "Memory":
        """Without the labels and the features that have no count, or that `kept` does not mark."""
        counts, vocabulary = self.counts.without_empty_labels(), self.vocabulary
        kept = counts.used_features() if kept is None else kept & counts.used_features()
        if self.declared:
            kept[vocabulary.table.find(Strings.encode(self.declared))] = True
        if not kept.all():
            vocabulary, rows = vocabulary.keep(kept)
            counts = counts.renumbered(rows, len(vocabulary))
        return replace(self, known=self.known._replace(vocabulary=vocabulary), counts=counts)

    def to_saved(self) -> tuple[dict[str, Any], dict[str, Array], Array]:
        """Also gives the vocabulary's columns in the order that they are saved in, which hides the order of words."""
        features, order = self.vocabulary.to_saved(self.counts.feature_totals())
        counts, arrays = self.counts.take(order).to_saved()
        header = {
            "counts": counts,
            "moments": self.moments.to_json(),
            "fields": sorted(self.known.fields),
            "machine_taught": self.machine_taught,
        }
        documents = {"fingerprints": self.fingerprints, "picked": self.picked, "likeness": self.likeness}
        return header, arrays | features | documents, order

    @classmethod
    def from_saved(cls, header: Mapping[str, Any], arrays: Mapping[str, Array], declared: Sequence[str]) -> "Memory":
        """Raises ValueError unless these describe a memory."""
        vocabulary, counts = Vocabulary.from_arrays(arrays), Counts.from_saved(header["counts"], arrays)
        if len(vocabulary) != counts.feature_count:
            raise ValueError("its vocabulary and its counts differ in size")
        if declared and vocabulary.table.find(Strings.encode(declared)).min() < 0:
            raise ValueError("its vocabulary lacks a declared value")
        return cls(
            Known(vocabulary, set(map(str, header["fields"]))),
            counts,
            Moments.from_json(header["moments"]),
            arrays["fingerprints"].astype(np.uint64, casting="safe", copy=False).ravel(),
            arrays["picked"].astype(np.uint64, casting="safe", copy=False).ravel(),
            arrays["likeness"].astype(np.uint32, casting="safe", copy=False).ravel(),
            bool(header["machine_taught"]),
            declared,
        )
