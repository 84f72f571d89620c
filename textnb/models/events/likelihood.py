"""The terms in which an event model writes its formula."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from textnb.support.arrays import Floats


class Seen(NamedTuple):
    """What training saw of a word and a label. Each is a number or an array, and they broadcast together."""

    together: Any  # events of this word under this label
    word: Any  # events of this word under any label
    label: Any  # events of any word under this label
    everything: Any  # events of any word under any label
    documents: Any  # documents with this label
    vocabulary: Any  # distinct words


class Ratio(NamedTuple):
    numerator: Any
    denominator: Any


def log(ratio: Ratio) -> Floats:
    """The logarithm of a ratio, leaving out any zero: `zeros` counts those."""
    numerator, denominator = (np.log(np.where(part > 0, part, 1.0)) for part in ratio)
    logs: Floats = numerator - denominator
    return logs


def zeros(ratio: Ratio) -> Floats:
    """1 where a ratio is zero. Summed as logarithms are, this counts the zero factors of a product."""
    marks = np.broadcast_arrays(*ratio)[0] <= 0
    return np.where(marks, 1.0, 0.0)


Measure = Callable[[Ratio], Floats]  # `log` or `zeros`


def with_zeros(logs: Floats, zero_factors: Floats) -> Floats:
    """Put the zero factors back into scores. Where a model divides by them, the label with most wins outright."""
    least = np.minimum(zero_factors.min(axis=-1, keepdims=True), 0)
    return np.where(zero_factors > least + 1e-9, -np.inf, logs)  # fractional events leave rounding errors
