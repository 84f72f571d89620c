"""A model keeps 64 bits for each document that it learnt, so that it can refuse to forget what it never saw."""

import numpy as np

from textnb.examples import Targets
from textnb.support.arrays import Array, Flags
from textnb.text.hashing import STABLE_SEED, hashes
from textnb.text.strings import Strings

NONE = np.zeros(0, np.uint64)
NO_KEYS = np.zeros(0, np.uint32)


def of_labels(targets: Targets) -> Array:
    """Equal for documents that have the same labels."""
    return targets.summed(hashes(Strings.encode(targets.labels.names)) * STABLE_SEED)


def strata(targets: Targets) -> Array:
    """A small number that documents with the same labels share, by which to deal them evenly into folds."""
    return (of_labels(targets) >> np.uint64(33)).astype(np.int32) if targets.multi_label else targets.codes


def labelled(documents: Array, targets: Targets) -> Array:
    """Join each document's fingerprint to its label and its weight."""
    joined: Array = documents + of_labels(targets)
    if targets.weights is not None:
        bits = np.ascontiguousarray(targets.weights).view(np.uint64)
        joined += (bits ^ np.float64(1).view(np.uint64)) * STABLE_SEED
    return joined


def added(learnt: Array, more: Array) -> Array:
    """Both are sorted, as is the result. A document learnt twice is there twice."""
    return np.insert(learnt, np.searchsorted(learnt, more), more)


def copies(learnt: Array, wanted: Array) -> Array:
    """How often each of `wanted` is there."""
    found: Array = np.searchsorted(learnt, wanted, "right") - np.searchsorted(learnt, wanted)
    return found


def removed(learnt: Array, unwanted: Array) -> Array:
    """Both are sorted. What is not there is passed over."""
    places, found = _places(learnt, unwanted)
    return np.delete(learnt, places[found])


def missing(learnt: Array, wanted: Array) -> Array:
    """The places in `wanted` of those that are not there, or not so many times."""
    order = np.argsort(wanted, kind="stable")
    return np.sort(order[~_places(learnt, wanted[order])[1]])


def _places(learnt: Array, wanted: Array) -> tuple[Array, Flags]:
    copies_before = np.arange(len(wanted)) - np.searchsorted(wanted, wanted)
    places = np.searchsorted(learnt, wanted) + copies_before
    return places, places < np.searchsorted(learnt, wanted, "right")
