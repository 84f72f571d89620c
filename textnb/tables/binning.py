"""Numbers as categories: bins that each hold about as many rows."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from textnb.labels import label_name
from textnb.support.arrays import Floats


def bin_edges(numbers: Floats, weights: Floats, bins: int) -> tuple[float, ...]:
    """Where each bin but the first starts. Equal numbers share a bin, and a few distinct ones get one each."""
    counted = ~np.isnan(numbers) & (weights > 0)
    distinct, which = np.unique(numbers[counted], return_inverse=True)
    counts = np.bincount(which, weights[counted])
    if len(distinct) <= bins:
        return tuple(distinct[1:].tolist())
    below, starts = np.cumsum(counts) - counts, [0]
    for left in range(bins, 1, -1):  # what a common value leaves is shared among the bins that are left
        if starts[-1] + 1 < len(distinct):
            wanted = below[starts[-1]] + (counts.sum() - below[starts[-1]]) / left
            starts.append(starts[-1] + 1 + int(np.argmin(np.abs(below[starts[-1] + 1 :] - wanted))))
    return tuple(distinct[starts[1:]].tolist())


def bin_names(edges: Sequence[float]) -> list[str]:
    """
    >>> bin_names([1.5, 4.0])
    ['(-inf, 1.5)', '[1.5, 4)', '[4, inf)']
    """
    ends = ["-inf", *map(label_name, edges), "inf"]
    return [f"{'(' if low == '-inf' else '['}{low}, {high})" for low, high in pairwise(ends)]
