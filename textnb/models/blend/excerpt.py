"""Counts as the blend reads them: cut down to the features of some documents, or with some documents left out."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack

from textnb.models.blend.members import MEMBERS, VIEWS, CellArrays, Scales, add_member_scores, weigh
from textnb.models.blend.mixture import Mixture
from textnb.models.blend.sample import RESOLUTION, Sample, in_fixed_point
from textnb.models.counts import Counts
from textnb.models.summing import summed_by_label
from textnb.support.arrays import Array, Floats, Matrix
from textnb.support.compiled import kernel
from textnb.support.sparse import with_columns

_SCORES_AT_ONCE = 1 << 20
_BLOCK = 1 << 15  # cells whose members fit the processor's cache


class Excerpt(NamedTuple):
    """The totals stay those of all the features, whichever rows are kept."""

    cells: Matrix  # features by labels
    views: Array  # for each feature
    text: Floats  # for each label, the sum of its cells
    documents: Array  # for each label
    unit: int
    sizes: Floats | None = None  # the documents to which each label's counts are scaled, if any
    svm: Matrix | None = None  # weights with the shape of `cells`, for hybrid

    @classmethod
    def of(cls, counts: Counts, views: Array) -> "Excerpt":
        """With several labels a document, a last column has the counts in all."""
        cells, documents = counts.cells, counts.documents
        if counts.overall:
            cells = hstack([cells, counts.overall.cells], "csr")
            documents = np.append(documents, counts.overall.documents)
        return cls(cells, views, _by_label(cells), documents, counts.unit)

    def around(self, matrix: Matrix, absent: Sample | None = None) -> tuple["Excerpt", Matrix]:
        """The rows of the features that these documents have and that have a count; and the documents in them.

        The counts are as if the `absent` documents had never been learnt.
        """
        present = np.zeros(len(self.views), np.bool_)
        _mark(matrix.indices, present)
        wanted = np.flatnonzero(present)
        columns, table = np.full(len(self.views), -1, np.int32), self.take(wanted)
        if absent is not None:
            columns[wanted] = np.arange(len(wanted))
            table = table._without(absent, columns)
        counted = table.cells.indptr[1:] > table.cells.indptr[:-1]
        columns[wanted] = np.where(counted, np.cumsum(counted) - 1, -1)
        table = table if counted.all() else table.take(np.flatnonzero(counted))
        return table, with_columns(matrix, columns, len(table.views))

    def less(self, cells: Matrix, documents: Array, text: Array | None = None) -> "Excerpt":
        """`text` is that of all the features, if the table lacks some."""
        text = _by_label(cells) if text is None else text
        return self._replace(cells=self.cells - cells, text=self.text - text, documents=self.documents - documents)

    def member_scores(self, matrix: Matrix) -> Iterator[Array]:
        """The sum of each member's weights, a block at a time: documents by views by labels by members."""
        cells, shape = self.cells, (len(VIEWS), len(self.documents), len(MEMBERS))
        weights = CellArrays(self._member_weights(0, cells.shape[0], self._scales()), cells.indices, cells.indptr)
        step = max(_SCORES_AT_ONCE // math.prod(shape), 1)
        for start in range(0, matrix.shape[0], step):
            bounds = matrix.indptr[start : start + step + 1]
            scores = np.zeros((len(bounds) - 1, *shape), np.float32)
            add_member_scores(matrix.indices, bounds, self.views, weights, scores)
            yield scores

    def blended(self, mixture: Mixture) -> Matrix:
        """One weight for each cell: the sum of its members' weights, each times its share."""
        cells, scales = self.cells, self._scales()
        values = np.empty(cells.nnz, np.float32)
        rows = np.searchsorted(cells.indptr, np.arange(0, cells.nnz, _BLOCK, dtype=cells.indptr.dtype))
        for first, last in pairwise([*rows, cells.shape[0]]):
            views = np.repeat(self.views[first:last], np.diff(cells.indptr[first : last + 1]))
            terms = self._member_weights(first, last, scales) * mixture.shares.take(views, axis=0)
            values[cells.indptr[first] : cells.indptr[last]] = sum(terms.T)
        blended = csr_array((values, cells.indices, cells.indptr), shape=cells.shape)
        return blended if self.svm is None else blended + self.svm * np.float32(mixture.svm_share)

    def take(self, rows: Array) -> "Excerpt":
        svm = None if self.svm is None else self.svm[rows]
        return self._replace(cells=self.cells[rows], views=self.views[rows], svm=svm)

    def _without(self, sample: Sample, columns: Array) -> "Excerpt":
        """`columns` gives this table's row for each of the sample's features, if it has one."""
        rows, documents = sample.rows, np.zeros_like(self.documents)
        amounts = (in_fixed_point(rows["weight"]) * self.unit).astype(np.int64) * rows["learnt"]
        matrix, sizes = with_columns(sample.matrix, columns, len(self.views)), amounts * rows["size"]
        places, codes = sample.counted_under()
        np.add.at(documents, codes, amounts[places])
        text = np.bincount(codes, (sizes * np.diff(sample.matrix.indptr).astype(float))[places], len(documents))
        return self.less(summed_by_label(matrix, codes, len(documents), sizes, places), documents, text)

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


@kernel
def _mark(features: Array, present: Array) -> None:
    for feature in features:
        present[feature] = True


def _by_label(cells: Matrix) -> Floats:
    """In blocks, because each is copied as floats."""
    sums = np.zeros(cells.shape[1])
    for start in range(0, cells.nnz, _BLOCK):
        sums += np.bincount(cells.indices[start : start + _BLOCK], cells.data[start : start + _BLOCK], len(sums))
    return sums
