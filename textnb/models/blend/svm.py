"""The linear SVM member of `hybrid`, after Wang and Manning's NBSVM (2012).

Each label is set against the rest, on presence features scaled by their naive Bayes log ratios. The solver is
dual coordinate descent on the squared hinge loss (Hsieh et al. 2008). It moves all the labels in one pass over
the sparse cells, where a general solver needs a scaled copy of the documents for each label.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64
from scipy.sparse import csr_array

from textnb.models.blend.members import PIECES, CellArrays
from textnb.models.blend.sample import Budget, Sample
from textnb.models.blend.scoring import plain_weights, summed
from textnb.models.counts import Counts
from textnb.models.packed import unpacked
from textnb.models.summing import summed_by_label
from textnb.support.arrays import Array, Floats, Matrix, bounds_of, narrowed
from textnb.support.compiled import kernel, prefetch
from textnb.support.sparse import row_of_each_entry, with_columns
from textnb.support.threads import in_order

SVM_BUDGET = Budget(documents=500_000, entries=60_000_000)
_MOST_DUALS = 30_000_000  # documents × labels
_FOLDS = 5
_PASSES = 3  # more are no more accurate
_COST = 1.0
_PIECE_SCALE = 0.65  # a word has several pieces, which would otherwise outweigh it
_LOOK_AHEAD = 8


class _Problem(NamedTuple):
    features: Array  # of the documents in turn
    bounds: Array
    signs: Array  # documents by labels: 1 where it has the label, and otherwise -1
    softness: Floats  # 1 / (2 × cost) for each document
    stretches: CellArrays  # the square of each feature's scale under each label


def svm_head(sample: Sample) -> Sample:
    return sample.take(sample.head(SVM_BUDGET._replace(documents=_MOST_DUALS // len(sample.labels))))


def fitted_svm(sample: Sample, views: Array) -> tuple[Matrix, Array]:
    """Weights, as features by labels; and each row's sums of the weights that were fitted without its fold."""
    folds = sample.folds(_FOLDS)
    sums = np.empty((len(sample), len(sample.labels)), np.float32)

    def without(fold: int | None) -> Matrix | None:
        inside = folds == fold
        cells = _solved(sample.take(~inside), views)
        sums[inside] = summed(plain_weights(cells), sample.matrix[inside])
        return cells if fold is None else None

    cells, *_ = in_order(without, [None, *np.unique(folds)])
    assert cells is not None
    cells.eliminate_zeros()
    return cells, sums


def svm_to_saved(svm: Matrix) -> dict[str, Array]:
    return {"svm_row_lengths": np.diff(svm.indptr), "svm_labels": svm.indices, "svm_weights": svm.data}


def svm_from_saved(header: Mapping[str, Any], arrays: Mapping[str, Array], counts: Counts) -> Matrix | None:
    if "svm_weights" not in arrays:
        return None
    bounds = narrowed(bounds_of(arrays["svm_row_lengths"]))
    svm: Matrix = csr_array((arrays["svm_weights"], arrays["svm_labels"], bounds), counts.stored.shape)
    svm.check_format()
    if arrays["svm_row_lengths"].min(initial=0) < 0 or not np.isfinite(svm.data).all():
        raise ValueError("its SVM is inconsistent")
    return svm[:, np.argsort(counts.labels.places(header["counts"]["labels"]))]  # saved labels may sort anew


def _solved(sample: Sample, views: Array) -> Matrix:
    marks = sample.targets().matrix
    counts = summed_by_label(sample.matrix, marks.indices, len(sample.labels), rows=row_of_each_entry(marks))
    totals = (counts if sample.marks is None else sample.matrix.T).sum(axis=1)
    repeated = totals > 1
    kept = np.flatnonzero(repeated)
    matrix = with_columns(sample.matrix, np.where(repeated, np.cumsum(repeated) - 1, -1), len(kept))
    stretches = _stretches(unpacked(plain_weights(counts[kept]).padded().cells), totals[kept], views[kept])
    values = np.zeros(stretches.nnz, np.float32)
    if len(kept):
        # Scaled so that a document's squared length is 1 on average, whatever the label.
        squares = summed(plain_weights(stretches), matrix) / np.maximum(np.diff(matrix.indptr), 1)[:, None]
        means = np.maximum(squares.mean(axis=0), 1e-9)
        cells = CellArrays(
            (stretches.data / means[stretches.indices]).astype(np.float32), stretches.indices, stretches.indptr
        )
        weights = sample.rows["weight"]
        signs = 2 * marks.toarray().astype(np.int8) - 1
        problem = _Problem(matrix.indices, matrix.indptr, signs, weights.mean() / weights / 2 / _COST, cells)
        shuffle = np.random.default_rng(0).permutation
        order = np.concatenate([shuffle(len(sample)) for _ in range(_PASSES)])
        _descend(problem, squares / means, order, np.zeros_like(squares), np.empty(counts.shape[1], np.float32), values)
    bounds = stretches.indptr[np.append(0, np.cumsum(repeated))]
    return csr_array((values, stretches.indices, bounds), shape=counts.shape)


def _stretches(counts: Matrix, totals: Array, views: Array) -> Matrix:
    """The size of each cell's log ratio. Its root scales the feature, which overfits less than the ratio itself."""
    lengths, by_label = np.diff(counts.indptr), counts.sum(axis=0)
    shares = ((by_label + 1) / (totals.sum() + 2))[counts.indices]
    inside, outside = counts.data / shares, (np.repeat(totals, lengths) - counts.data) / (1 - shares)
    sizes = np.abs(np.log((inside + 2) / (outside + 2)))
    sizes *= np.repeat(np.where(views == PIECES, _PIECE_SCALE**2, 1), lengths)
    return csr_array((sizes, counts.indices, counts.indptr), shape=counts.shape)


@kernel
def _descend(problem: _Problem, squares: Floats, order: Array, duals: Floats, work: Array, weights: Array) -> None:
    """`weights` has the cells of `problem.stretches`, of which every feature is a row. `work` has one entry a label."""
    stretches, labels, cell_bounds = problem.stretches
    for document in order:
        features = problem.features[problem.bounds[document] : problem.bounds[document + 1]]
        norm, softness, moved = max(len(features), 1) ** -0.5, problem.softness[document], False
        for label in range(len(work)):
            work[label] = 0
        for entry in range(len(features)):
            ahead = uint64(cell_bounds[uint64(features[min(entry + _LOOK_AHEAD, len(features) - 1)])])
            prefetch(weights, ahead)
            prefetch(labels, ahead)
            prefetch(stretches, ahead)
            feature = uint64(features[entry])
            start, end = uint64(cell_bounds[feature]), uint64(cell_bounds[feature + uint64(1)])
            if end - start == len(work):  # common features have every label, and these loops are vectorised
                for label in range(len(work)):
                    work[label] += weights[start + uint64(label)]
            else:
                for cell in range(start, end):
                    work[uint64(labels[cell])] += weights[cell]
        for label in range(len(work)):
            sign, dual = float(problem.signs[document, label]), duals[document, label]
            slope = sign * norm * work[label] - 1 + softness * dual
            change = max(-slope / (squares[document, label] + softness), -dual)
            duals[document, label] += change
            work[label] = sign * norm * change
            moved |= change != 0
        for entry in range(len(features) if moved else 0):
            feature = uint64(features[entry])
            start, end = uint64(cell_bounds[feature]), uint64(cell_bounds[feature + uint64(1)])
            if end - start == len(work):
                for label in range(len(work)):
                    weights[start + uint64(label)] += work[label] * stretches[start + uint64(label)]
            else:
                for cell in range(start, end):
                    weights[cell] += work[uint64(labels[cell])] * stretches[cell]
