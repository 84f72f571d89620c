"""Leaving documents out of the counts, against SciPy's arithmetic."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from textnb.models.blend.leaving_out import Shares, needed


@pytest.mark.parametrize("seed", range(5))
def test_what_is_left_is_the_count_of_the_other_documents(seed):
    chance = np.random.default_rng(seed)
    has, labels, amounts = chance.random((40, 60)) < 0.08, chance.integers(5, size=40), chance.integers(1, 9, 40)
    added = np.eye(5, dtype=np.int64)[labels] * amounts[:, None]
    fold = np.flatnonzero(chance.random(40) < 0.3)
    by_label = fold[np.argsort(labels[fold])]
    shares = Shares(by_label, labels[by_label], amounts[by_label])

    found = needed(csr_array(has.T @ added), csr_array(has), fold, shares)

    rest = np.delete(has, fold, axis=0).T @ np.delete(added, fold, axis=0)
    assert found.features.tolist() == np.flatnonzero(has[fold].any(axis=0) & rest.any(axis=1)).tolist()
    assert (found.cells.toarray() == rest[found.features]).all() and found.cells.data.all()
    assert (found.matrix.toarray() == has[fold][:, found.features]).all()


def test_a_document_that_was_never_counted_takes_nothing_from_other_cells():
    cells, matrix = csr_array([[3, 0, 0], [0, 0, 0], [0, 0, 4]]), csr_array([[1, 1, 1]])
    found = needed(cells, matrix, np.array([0]), Shares(*np.array([[0], [1], [2]])))
    assert found.cells.toarray().tolist() == [[3, 0, 0], [0, 0, 4]]
