"""A model keeps 64 bits for each document that it learnt, so that it can refuse to forget what it never saw."""

import numpy as np

from textnb.errors import TextnbError
from textnb.labels import Labels
from textnb.support.arrays import Array, Floats
from textnb.text.hashing import STABLE_SEED, hashes
from textnb.text.strings import Strings

NONE = np.zeros(0, np.uint64)


class NeverLearntError(TextnbError):
    def __init__(self, places: Array) -> None:
        more = f" (nor were {len(places) - 1:,} more)" * (len(places) > 1)
        super().__init__(
            f"document {places.min() + 1:,} was never learnt with this label, or is already forgotten{more}; "
            "nothing was changed"
        )


def labelled(documents: Array, labels: Labels, codes: Array, weights: Floats | None) -> Array:
    """Join each document's fingerprint to its label and its weight."""
    joined: Array = documents + (hashes(Strings.encode(labels.names)) * STABLE_SEED)[codes]
    if weights is not None:
        joined += (weights.view(np.uint64) ^ np.float64(1).view(np.uint64)) * STABLE_SEED
    return joined


def checked(saved: Array) -> Array:
    return saved.astype(np.uint64, casting="safe", copy=False).ravel()


def added(learnt: Array, more: Array) -> Array:
    """`learnt` is sorted, as is the result. A document learnt twice is there twice."""
    more = np.sort(more)
    return np.insert(learnt, np.searchsorted(learnt, more), more) if len(learnt) else more


def copies(learnt: Array, wanted: Array) -> Array:
    """How often each of `wanted` is there."""
    found: Array = np.searchsorted(learnt, wanted, "right") - np.searchsorted(learnt, wanted)
    return found


def removed(learnt: Array, unwanted: Array) -> Array:
    order = np.argsort(unwanted, kind="stable")
    unwanted = unwanted[order]
    copies_before = np.arange(len(unwanted)) - np.searchsorted(unwanted, unwanted)
    places = np.searchsorted(learnt, unwanted) + copies_before
    if (missing := places >= np.searchsorted(learnt, unwanted, "right")).any():
        raise NeverLearntError(order[missing])
    return np.delete(learnt, places)
