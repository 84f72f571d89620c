"""Weighing one label against another, whatever the features are."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from textnb.errors import TextnbError
from textnb.labels import Labels
from textnb.support.arrays import Array, Floats, Matrix, bounds_of
from textnb.support.compiled import kernel

Namer = Callable[[Array], list[str]]  # from features to their names


def contrasted(labels: Labels, log_probabilities: Floats, label: Any, against: Any) -> tuple[int, int]:
    """The places of the two labels to weigh. By default, the best against the next."""
    ranked = np.argsort(-log_probabilities, kind="stable").tolist()
    first, second = (None if given is None else int(labels.places([given])[0]) for given in (label, against))
    first = next(place for place in ranked if place != second) if first is None else first
    second = next(place for place in ranked if place != first) if second is None else second
    if first == second:
        raise TextnbError(f"a label cannot be explained against itself; choose another than {labels.names[first]!r}")
    return first, second


def best_two(log_probabilities: Floats) -> tuple[Array, Array]:
    """For each document, the places of its best label and of the next."""
    best, others = log_probabilities.argmax(axis=1), np.maximum(log_probabilities, np.finfo(float).min)
    others[np.arange(len(best)), best] = -np.inf
    return best, others.argmax(axis=1)


def odds(log_one: Any, log_other: Any) -> Floats:
    """What rules out both labels says nothing between them."""
    with np.errstate(invalid="ignore"):
        return np.where(log_one == log_other, 0.0, log_one - log_other)


def strongest(documents: Array, features: Array, weights: Floats, namer: Namer, *, count: int, most: int) -> list[str]:
    """For each of `count` documents, the names of its entries with the most weight above 0, joined by commas."""
    best = np.full((count, min(most, np.bincount(documents, minlength=1).max())), -1, np.int64)
    _keep_strongest(documents.astype(np.int64, copy=False), weights, best)
    chosen = best[best >= 0]
    distinct, which = np.unique(features[chosen], return_inverse=True)
    names = np.array(namer(distinct), object)[which].tolist()
    bounds = bounds_of(np.bincount(documents[chosen], minlength=count))
    return [", ".join(names[start:end]) for start, end in pairwise(bounds.tolist())]


@kernel
def _keep_strongest(documents: Array, weights: Floats, best: Array) -> None:
    """Each document's row of `best` gets its strongest entries in order, by insertion. -1 is no entry."""
    for entry in range(len(weights)):
        row, place = best[documents[entry]], best.shape[1] if weights[entry] > 0 else 0
        while place > 0 and (row[place - 1] < 0 or weights[row[place - 1]] < weights[entry]):
            place -= 1
            if place + 1 < len(row):
                row[place + 1] = row[place]
            row[place] = entry


def telling(cells: Matrix, labels: Labels, namer: Namer, most: int) -> dict[str, list[str]]:
    """For each label, the features that most set it apart from the rest. `cells` counts features by labels.

    They are ranked by the z-score of their log odds ratio (Monroe et al. 2008), which neither a feature that is
    common everywhere nor one seen once can win.
    """
    cells = cells.tocsc()
    by_feature, by_label = cells.sum(axis=1), cells.sum(axis=0)
    found = {}
    for place, name in enumerate(labels.names):
        span = slice(*cells.indptr[place : place + 2])
        rows, inside = cells.indices[span], cells.data[span]
        outside, rest = by_feature[rows] - inside, by_label.sum() - by_label[place]
        # A prior in proportion to each side's size, so that a feature seen on one side alone has a finite ratio.
        share = by_label[place] / max(by_label.sum(), 1e-300)
        ratio = np.log((inside + share) / (by_label[place] + share)) - np.log((outside + 1 - share + 1e-9) / (rest + 1))
        z = ratio / np.sqrt(1 / (inside + 1) + 1 / (outside + 1))
        best = np.argsort(-z, kind="stable")[:most]
        found[name] = namer(rows[best[z[best] > 0]])
    return found
