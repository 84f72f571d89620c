"""Counts as the blend reads them: cut down to the features of some documents, or with some documents left out."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import hstack

from textnb.models.blend.leaving_out import Shares, needed
from textnb.models.blend.members import MEMBERS, CellArrays, Scales, weigh
from textnb.models.blend.mixture import Mixture
from textnb.models.blend.sample import RESOLUTION, Sample, in_fixed_point
from textnb.models.counts import Counts
from textnb.models.packed import Cells, cells_of, rows_of, unpacked
from textnb.support.arrays import Array, Floats, Matrix
from textnb.support.compiled import kernel

_BLOCK = 1 << 15  # cells whose members fit the processor's cache


class Excerpt(NamedTuple):
    """The totals stay those of all the features, whichever rows are kept."""

    cells: Cells
    views: Array  # for each feature
    text: Floats  # for each label, the sum of its cells
    documents: Array  # for each label
    unit: int
    sizes: Floats | None = None  # the documents to which each label's counts are scaled, if any
    svm: Matrix | None = None  # weights with the shape of `cells`, for hybrid

    @classmethod
    def of(cls, counts: Counts, views: Array) -> "Excerpt":
        """With several labels a document, a last column has the counts in all."""
        cells, documents = counts.stored, counts.documents
        if counts.overall:
            cells = hstack([counts.cells, counts.overall.cells], "csr")
            documents = np.append(documents, counts.overall.documents)
        return cls(cells, views, _by_label(cells), documents, counts.unit)

    def around(self, matrix: Matrix) -> tuple["Excerpt", Matrix]:
        """The rows of the features that these documents have and that have a count; and the documents in them."""
        return self._needed_by(matrix, np.arange(matrix.shape[0]), Shares.none())

    def without(self, sample: Sample, places: Array) -> tuple["Excerpt", Matrix]:
        """The same for these rows of a sample, with the counts as if they had never been learnt."""
        rows, codes = sample.counted_under(places)
        weights, learnt, sizes = (sample.rows[name][rows] for name in ("weight", "learnt", "size"))
        amounts, documents = (in_fixed_point(weights) * self.unit).astype(np.int64) * learnt, self.documents.copy()
        np.subtract.at(documents, codes, amounts)
        shares, bounds = Shares(rows, codes, amounts * sizes), sample.matrix.indptr
        text = np.bincount(codes, shares.amounts * (bounds[rows + 1] - bounds[rows]).astype(float), len(documents))
        return self._replace(text=self.text - text, documents=documents)._needed_by(sample.matrix, places, shares)

    def less(self, cells: Matrix, documents: Array) -> "Excerpt":
        text = self.text - _by_label(cells)
        return self._replace(cells=unpacked(self.cells) - cells, text=text, documents=self.documents - documents)

    def member_weights(self) -> Array:
        """Cells by members."""
        return self._member_weights(0, self.cells.shape[0], self._scales())

    def blended(self, mixture: Mixture) -> Cells:
        """One weight for each cell: the sum of its members' weights, each times its share."""
        cells, scales = self.cells, self._scales()
        values = np.empty(cells.nnz, np.float32)
        rows = np.searchsorted(cells.indptr, np.arange(0, cells.nnz, _BLOCK, dtype=cells.indptr.dtype))
        for first, last in pairwise([*rows, cells.shape[0]]):
            views = np.repeat(self.views[first:last], np.diff(cells.indptr[first : last + 1]))
            terms = self._member_weights(first, last, scales) * mixture.shares.take(views, axis=0)
            values[cells.indptr[first] : cells.indptr[last]] = sum(terms.T)
        blended = cells_of(values, cells.indices, cells.indptr, cells.shape[1])
        return blended if self.svm is None else unpacked(blended) + self.svm * np.float32(mixture.svm_share)

    def take(self, rows: Array) -> "Excerpt":
        svm = None if self.svm is None else self.svm[rows]
        return self._replace(cells=rows_of(self.cells, rows), views=self.views[rows], svm=svm)

    def _needed_by(self, matrix: Matrix, documents: Array, left_out: Shares) -> tuple["Excerpt", Matrix]:
        features, cells, matrix = needed(self.cells, matrix, documents, left_out)
        svm = None if self.svm is None else self.svm[features]
        return self._replace(cells=cells, views=self.views.take(features), svm=svm), matrix

    def _member_weights(self, first: int, last: int, scales: Scales) -> Array:
        bounds = self.cells.indptr[first : last + 1]
        weights = np.empty((bounds[-1] - bounds[0], len(MEMBERS)), np.float32)
        weigh(CellArrays(self.cells.data, self.cells.indices, bounds), scales, weights)
        return weights

    def _scales(self) -> Scales:
        text, documents = np.maximum(self.text, 1), np.maximum(self.documents, 1).astype(np.float64)
        factors = np.ones(len(text)) if self.sizes is None else self.sizes * self.unit / documents
        text, documents = text * factors, documents * factors
        # A document of n features adds RESOLUTION × sqrt(n) in all, and RESOLUTION / sqrt(n) to each count.
        per_count = text.sum() / documents.sum() / RESOLUTION**2 / self.unit
        return Scales(
            documents.sum() / self.unit, per_count * factors, text.mean() / text, documents.mean() / documents
        )


def _by_label(cells: Cells) -> Floats:
    sums = np.zeros(cells.shape[1])
    _add_by_label(cells.data, cells.indices, sums)
    return sums


@kernel
def _add_by_label(counts: Array, labels: Array, sums: Floats) -> None:
    for cell in range(len(counts)):
        sums[np.uint64(labels[cell])] += counts[cell]
