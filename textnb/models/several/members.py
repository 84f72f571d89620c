"""Eight ways to turn a feature's count under a label into a weight, and the labels that their sums single out.

Each weight is 0 where the count is, so scoring touches only the pairs of a feature and a label that occur.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32, uint64

from textnb.models.blend.excerpt import Excerpt
from textnb.models.blend.members import WORDS, CellArrays, add_members
from textnb.models.blend.sample import RESOLUTION
from textnb.models.blend.scoring import best_views, length_factors
from textnb.support.arrays import Array, Flags, Floats, Matrix
from textnb.support.compiled import kernel, prefetch

# As many as `add_members` adds at once. The first ranks the labels.
MEMBERS = (
    "vote × coverage",
    "multinomial × rarity",
    "vote",
    "vote²",
    "clear vote",
    "lift",
    "clear vote × coverage",
    "coverage × rarity",
)
LEAST_PLACES = 12
_WIDTH = len(MEMBERS)
_BY_VIEW = np.array([1, 0.25, 0.5, 0.25], np.float32)  # the other views repeat their words' evidence
_LOOK_AHEAD, _CELLS_AHEAD = 8, 12


class Shortlists(NamedTuple):
    """The strongest few labels of each document, in order. The last axis of each is the documents."""

    codes: Array  # for each place on the list, its label
    sums: Array  # members by places
    margins: Array  # for hybrid, the SVM's: one by places, and otherwise none by places
    log_priors: Array  # for each place
    lengths: Array  # known features; 0 where there is nothing to go by
    unsure: Flags  # it has no known word


class Weighed(NamedTuple):
    """Counts, with the members' weights for each of their cells."""

    table: Excerpt  # its last column has the counts in all
    weights: Array  # cells by members

    @classmethod
    def of(cls, table: Excerpt, scale: float = 1.0) -> "Weighed":
        """The counts are taken as `scale` times what they are."""
        cells, documents = table.cells, table.documents * scale / table.unit
        # A document of n features adds RESOLUTION × sqrt(n) in all, and RESOLUTION / sqrt(n) to each count.
        per_count = table.text[-1] / max(table.documents[-1], 1) / RESOLUTION**2 * scale / table.unit
        weights, sizes = _aligned(cells.nnz), (documents + 0.5).astype(np.float32)
        counts = CellArrays(cells.data, cells.indices, cells.indptr)
        _weigh(counts, per_count, sizes, _BY_VIEW.take(table.views), weights)
        return cls(table, weights)

    def shortlists(self, matrix: Matrix, places: int, svm_sums: Array | None = None) -> Shortlists:
        """`svm_sums` are documents by labels."""
        cells, views, count = self.table.cells, self.table.views, matrix.shape[0]
        log_priors = smoothed_log_priors(self.table)
        places = min(places, len(log_priors))
        codes, sums = np.empty((count, places), np.int32), np.empty((count, places, _WIDTH), np.float32)
        weights = CellArrays(self.weights, cells.indices, cells.indptr)
        by_size = np.argsort(-log_priors, kind="stable").astype(np.int32)
        _shortlist(matrix.indices, matrix.indptr, weights, by_size, _aligned(cells.shape[1]), codes, sums)
        codes, factors = np.ascontiguousarray(codes.T), length_factors(matrix, views)
        margins = np.zeros((0, places, count)) if svm_sums is None else [svm_sums[np.arange(count), codes] * factors]
        return Shortlists(
            codes,
            np.ascontiguousarray(sums.T),
            np.asarray(margins, np.float32),
            log_priors.astype(np.float32)[codes],
            np.where(factors > 0, np.diff(matrix.indptr), 0).astype(np.int32),
            best_views(matrix, views) != WORDS,
        )

    def weights_of(self, features: Array, labels: Array) -> Array:
        """For each of these features with the label beside it, the members' weights."""
        cells = self.table.cells
        found = np.zeros((len(features), _WIDTH), np.float32)
        _look_up(CellArrays(self.weights, cells.indices, cells.indptr), features, labels, found)
        return found


def places_for(marks: Matrix) -> int:
    """How long a shortlist these documents need: room for all the labels of nearly each, and half as many rivals."""
    lengths = np.diff(marks.indptr)
    return max(LEAST_PLACES, math.ceil(1.5 * np.quantile(lengths, 0.995, method="higher")))


def smoothed_log_priors(table: Excerpt) -> Floats:
    """No label is certain, or impossible."""
    sizes = table.documents / table.unit
    logs: Floats = np.log((sizes[:-1] + 0.5) / (sizes[-1] + 1))
    return logs


def _aligned(rows: int) -> Array:
    """Room for rows of members, in which no row straddles two lines of the cache."""
    room = np.zeros((rows + 1) * _WIDTH, np.float32)
    return room[-room.ctypes.data // 4 % _WIDTH :][: rows * _WIDTH].reshape(rows, _WIDTH)


@kernel
def _weigh(counts: CellArrays, per_count: float, sizes: Array, factors: Array, weights: Array) -> None:
    """Each row of `counts` ends with its count in all, as `sizes` does. There is a factor for each row."""
    everyone = sizes[len(sizes) - 1]
    for feature in range(len(counts.bounds) - 1):
        start, end = uint64(counts.bounds[feature]), uint64(counts.bounds[feature + 1])
        if start == end:
            continue
        last = end - uint64(1)
        seen, factor = float32(counts.values[last] * per_count), factors[feature]
        rarity = math.log(float32(1) + everyone / seen)
        for cell in range(start, last):
            count, size = float32(counts.values[cell] * per_count), sizes[uint64(counts.labels[cell])]
            # P(label | feature), a little and then much doubted; and P(feature | label).
            vote, cautious = count / (seen + float32(1)), count / (seen + float32(5))
            coverage = count / (size + float32(3))
            root, clear = math.sqrt(coverage), cautious * cautious
            lift = (count * everyone / size + float32(0.5)) / (seen + float32(0.5))
            weights[cell, 0] = factor * vote * (root + float32(0.5) * vote)
            weights[cell, 1] = factor * math.log(float32(1) + float32(100) * coverage) * rarity
            weights[cell, 2] = factor * vote
            weights[cell, 3] = factor * vote * vote
            weights[cell, 4] = factor * clear * clear
            weights[cell, 5] = factor * math.log(max(lift, float32(1))) * count / (count + float32(2))
            weights[cell, 6] = factor * clear * root * math.sqrt(cautious * root)
            weights[cell, 7] = factor * coverage * rarity * rarity / float32(10)
        for member in range(_WIDTH):
            weights[last, member] = 0


@kernel
def _shortlist(
    features: Array, bounds: Array, weights: CellArrays, by_size: Array, work: Array, codes: Array, sums: Array
) -> None:
    """Every feature is a row of `weights`, and `work` has a row for each of its columns. A tie goes by `by_size`."""
    places, last, flat = codes.shape[1], len(features) - 1, work.reshape(-1)
    for document in range(len(codes)):
        for cell in range(len(flat)):
            flat[cell] = 0
        for entry in range(bounds[document], bounds[document + 1]):
            prefetch(weights.bounds, uint64(features[uint64(min(entry + 2 * _LOOK_AHEAD, last))]))
            ahead = uint64(weights.bounds[uint64(features[uint64(min(entry + _LOOK_AHEAD, last))])])
            for cell in range(0, _CELLS_AHEAD, 2):  # two fill a line of the cache
                prefetch(weights.values, (ahead + uint64(cell)) * uint64(_WIDTH))
            prefetch(weights.labels, ahead)
            feature = uint64(features[uint64(entry)])
            for cell in range(uint64(weights.bounds[feature]), uint64(weights.bounds[feature + uint64(1)])):
                add_members(work, uint64(weights.labels[cell]), weights.values, cell)
        best, filled, least = codes[document], 0, float32(-1)
        for label in by_size:
            strength = work[uint64(label), 0]
            if filled < places or strength > least:
                filled = min(filled + 1, places)
                place = filled - 1
                while place > 0 and work[uint64(best[place - 1]), 0] < strength:
                    best[place] = best[place - 1]
                    place -= 1
                best[place] = label
                least = work[uint64(best[filled - 1]), 0]
        for place in range(places):
            for member in range(_WIDTH):
                sums[document, place, member] = work[uint64(best[place]), member]


@kernel
def _look_up(weights: CellArrays, features: Array, labels: Array, found: Array) -> None:
    """Every feature is a row of `weights`."""
    for entry in range(len(features)):
        for cell in range(weights.bounds[features[entry]], weights.bounds[features[entry] + 1]):
            if weights.labels[cell] == labels[entry]:
                for member in range(_WIDTH):
                    found[entry, member] = weights.values[cell, member]
