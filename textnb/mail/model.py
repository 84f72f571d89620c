"""The model that a store's messages give. It is fitted to them in an order that their content decides.

So neither the order of lessons nor a forgotten one leaves a trace. Until it is fitted again, it can be *patched* with
later lessons, which is nearly as good and takes no time.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from textnb.mail.calibration import calibrated
from textnb.mail.corrected import CorrectedBayes, SectionedDocuments, SummedTerms, Weights
from textnb.mail.features import SHARES, Keys, sections_of
from textnb.mail.packing import unpacked
from textnb.mail.store import Row, Totals
from textnb.support.arrays import Array
from textnb.text.strings import Strings
from textnb.text.table import StringTable

MOST_PATCHES = 100
_BLOCK_MESSAGES = 256


class Excerpt(NamedTuple):
    """What a model knows of some messages' keys. It is a copy, so the model may change meanwhile."""

    keys: Keys
    bayes: CorrectedBayes
    weights: Weights
    totals: Totals

    def score(self) -> SummedTerms:
        keys, bounds, _ = self.keys
        documents = SectionedDocuments(np.arange(len(keys), dtype=np.int32), sections_of(keys), bounds)
        return self.bayes.score(documents, self.weights)


class SpamModel:
    """Not safe for one thread to `catch_up` while others use it."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        """`arrays` are those that `fitted_arrays` gives."""
        self.patches = 0
        self._newest: bytes = arrays["newest"].tobytes()  # the identity of the last message that it learnt
        self._has_strayed = False
        self._table = StringTable.of(_as_strings(arrays["keys"]))
        self._bayes = CorrectedBayes(SHARES)
        self._bayes.restore(arrays)
        self._weights = Weights(*arrays["weights"].tolist())
        identities, labels = arrays["identities"].view("V16").tolist(), arrays["labels"].tolist()
        self._stamps: dict[bytes, int] = dict(zip(identities, arrays["stamps"].tolist(), strict=True))
        self._spam = {identity for identity, is_spam in zip(identities, labels, strict=True) if is_spam}

    def __len__(self) -> int:
        return len(self._stamps)

    def catch_up(self, newest_first: Iterable[Row], total: int) -> bool:
        """Patch it with the later lessons, if they are few. Says whether it then holds just what the store does."""
        unlearnt, met = [], {b""}
        for row in newest_first:
            met.add(row.identity)
            if self._stamps.get(row.identity) == row.stamp:
                break
            unlearnt.append(row)
            if len(unlearnt) > MOST_PATCHES:
                return False
        self._has_strayed |= self._newest not in met  # it was forgotten, or the store was restored from a copy
        for row in reversed(unlearnt):
            self._patch(row)
        return len(self) == total and not self._has_strayed

    def _patch(self, row: Row) -> None:
        """Learn one more message, or move it to the other label."""
        documents, labels = _numbered([row], self._table)
        if row.identity in self._stamps:
            self._bayes.count(documents, np.array([row.identity in self._spam], np.int64), times=-1)
        self._bayes.count(documents, labels)
        self._bayes.correct(documents, labels)
        self._stamps[row.identity] = row.stamp
        self._spam.discard(row.identity)
        if row.is_spam:
            self._spam.add(row.identity)
        self._newest = row.identity
        self.patches += 1

    def excerpt(self, keys: Keys) -> Excerpt:
        bayes = self._bayes.selected(self._table.find(_as_strings(keys.keys)))
        return Excerpt(keys, bayes, self._weights, Totals(len(self._spam), len(self) - len(self._spam)))


def fitted_arrays(newest_first: Sequence[Row]) -> dict[str, Array]:
    rows = sorted(newest_first)  # by identity, which is a hash and so shuffles them
    table, bayes = StringTable(), CorrectedBayes(SHARES)
    blocks = [_numbered(rows[start : start + _BLOCK_MESSAGES], table) for start in range(0, len(rows), _BLOCK_MESSAGES)]
    for block in blocks:
        bayes.count(*block)
    held_out = np.concatenate([np.empty((0, 3)), *(bayes.correct(*block) for block in blocks)])
    labels = np.array([row.is_spam for row in rows], np.int64)
    order, arrays = bayes.to_arrays(len(table))
    return arrays | {
        "keys": table.strings().data[: 8 * len(table)].view(np.uint64).astype(np.uint32)[order],
        "weights": np.array(calibrated(held_out, labels)),
        "identities": np.frombuffer(b"".join(row.identity for row in rows), np.uint8),
        "stamps": np.array([row.stamp for row in rows], np.int64),
        "labels": labels,
        "newest": np.frombuffer(newest_first[0].identity if rows else b"", np.uint8),
    }


def _numbered(rows: Sequence[Row], table: StringTable) -> tuple[SectionedDocuments, Array]:
    keys, bounds = unpacked([row.features for row in rows])
    documents = SectionedDocuments(table.add(_as_strings(keys)), sections_of(keys), bounds)
    return documents, np.array([row.is_spam for row in rows], np.int64)


def _as_strings(keys: Array) -> Strings:
    return Strings.of_keys(np.concatenate([keys, np.zeros(1, np.uint64)]))
