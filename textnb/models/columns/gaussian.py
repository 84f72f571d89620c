"""Under each label, each column of numbers follows a normal curve of its own."""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from textnb.labels import Labels
from textnb.models.counts import FIXED_POINT
from textnb.models.moments import FRACTION_BITS, Moments
from textnb.support.arrays import Array, Flags, Floats, Matrix
from textnb.support.compiled import kernel

# The least variance, as a share of the same column's over all the labels, so that no column's unit matters.
VARIANCE_FLOOR = 1e-9
_LARGEST_CORRECTION = 1e6


class Normals(NamedTuple):
    """The maximum likelihood curves, labels by columns. Numbers come as columns by rows, with NaN if missing."""

    means: Floats
    deviations: Floats
    varies: Flags  # for each column; one that never did says nothing, and is skipped

    @classmethod
    def of(cls, moments: Moments, labels: Labels, width: int) -> "Normals":
        own = moments.stacked(labels, width)
        pooled = own.sum(axis=1, keepdims=True)
        pooled[0] = np.maximum(pooled[0], 1)
        sums = np.where(own[0] > 0, own, pooled)  # a label with no value takes the curve of all the labels together
        # Variances are taken in a unit near the column's spread, as their own may be beyond the range of a float.
        sizes = zip(_spreads(pooled)[0], pooled[0, 0], strict=True)
        unit_bits = [max(spread.bit_length() // 2 - weight.bit_length(), 0) for spread, weight in sizes]
        variances, overall = (
            (_spreads(part) / (part[0] ** 2 << 2 * np.array(unit_bits, object))).astype(float)
            for part in (sums, pooled)
        )
        # A label whose rows all agree has shown no spread yet, so it gets one more row with the column's own.
        rows = (sums[0] / FIXED_POINT).astype(float)
        variances = np.where(variances > 0, variances, overall / (rows + 1))
        scaled = np.sqrt(np.maximum(variances, VARIANCE_FLOOR * overall))
        deviations = np.ldexp(scaled, np.array(unit_bits, np.int32) - FRACTION_BITS)
        means = (sums[1] / (sums[0] << FRACTION_BITS)).astype(float)
        return cls(means, deviations, (deviations > 0).all(axis=0))

    def terms(self, numbers: Floats, columns: Array | slice = slice(None), *, summed: bool = False) -> Floats:
        """log p(number | label), as labels by columns (or their one sum) by rows; 0 where a number is skipped."""
        means, deviations = (np.ascontiguousarray(part[:, columns]) for part in (self.means, self.deviations))
        terms = np.zeros((len(self.means), 1 if summed else len(numbers), numbers.shape[1]))
        _add_log_densities(np.ascontiguousarray(numbers), means, deviations, self.varies[columns], terms)
        return terms

    def used(self, numbers: Floats) -> Flags:
        used: Flags = ~np.isnan(numbers) & self.varies[:, None]
        return used

    def scores(self, numbers: Floats | Matrix) -> Floats:
        """Labels by rows. A sparse row starts as all zeros, and is corrected for its few entries."""
        if isinstance(numbers, np.ndarray):
            return self.terms(numbers, summed=True)[:, 0]
        at_zero = self.terms(np.zeros((numbers.shape[0], 1)))[:, :, 0]
        steep = np.abs(at_zero).max(axis=0) > _LARGEST_CORRECTION  # correcting these would cancel away digits
        entries, gentle = numbers[~steep].tocoo(), np.flatnonzero(~steep)
        columns, places = gentle[entries.row], np.arange(entries.nnz)
        corrections = self.terms(entries.data[:, None], columns)[:, :, 0] - at_zero[:, columns]
        by_row = csr_array((np.ones(entries.nnz), (places, entries.col)), shape=(entries.nnz, numbers.shape[1]))
        scores: Floats = at_zero[:, gentle].sum(axis=1, keepdims=True) + corrections @ by_row
        return scores + self.terms(numbers[steep].toarray(), steep, summed=True)[:, 0]


@kernel
def _add_log_densities(numbers: Floats, means: Floats, deviations: Floats, varies: Flags, terms: Floats) -> None:
    """The shapes are those that `Normals.terms` gives, with a curve for each column of `numbers`."""
    for label in range(len(means)):
        for column in range(len(varies)):
            if varies[column]:
                mean, deviation, cells = means[label, column], deviations[label, column], numbers[column]
                peak, sums = -math.log(deviation) - math.log(2 * math.pi) / 2, terms[label, column % terms.shape[1]]
                for row in range(len(cells)):
                    distance = (cells[row] - mean) / deviation
                    sums[row] += 0.0 if math.isnan(distance) else peak - distance * distance / 2


def _spreads(sums: Array) -> Array:
    """The variance times the square of the weight."""
    weight, total, squares = sums
    spreads: Array = weight * squares - total * total
    return spreads
