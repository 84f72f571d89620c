"""The counts of a stream, against plain sums."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from textnb.examples import Targets
from textnb.labels import Labels
from textnb.models.counts import Counts, Increments
from textnb.models.totals import prepared, total


@pytest.mark.parametrize("label_count", [3, 70])
@pytest.mark.parametrize("largest", [5, 2**27, 2**40])
@pytest.mark.parametrize("several", [False, True])
def test_parts_with_new_labels_features_and_weights_add_up_exactly(label_count, largest, several):
    chance, parts = np.random.default_rng(0), []
    cells, overall, documents = np.zeros((45, label_count)), np.zeros(45), np.zeros(label_count)
    for number in range(40):
        used, width = np.unique(chance.integers(label_count, size=4)), 6 + number
        marks = chance.random((3, len(used))) < 0.5 if several else np.eye(len(used), dtype=bool)[[0, 0, -1]]
        events = (chance.random((3, width)) < 3 / width) * chance.integers(largest, size=(3, width))
        events[0, 0] = largest
        weights = np.array([0.5, 1, 2]) if number == 20 and largest == 5 else None
        targets = Targets.of_sets(Labels(used), csr_array(marks), weights).of_kind(multi_label=several)
        parts.append(prepared(Increments(csr_array(events), targets)))
        each = targets.weights_or_ones()
        cells[:width, used] += events.T * each @ marks
        overall[:width] += each @ events
        documents[used] += each @ marks

    counts = total(parts)

    met = list(counts.labels.values)
    assert (counts.cells.toarray() / counts.unit == cells[:, met]).all() and counts.cells.data.all()
    assert (counts.sizes == documents[met]).all() and counts.sizes.sum() == documents.sum()
    assert (counts.feature_totals() / counts.unit == overall).all()


def test_counts_outgrow_32_bits_after_they_are_saved():
    counts = Counts.tally(csr_array([[2**31 - 1]]), Targets.of(Labels("a"), np.array([0])))
    loaded = Counts.from_saved(*counts.to_saved())
    half = Counts.tally(csr_array([[0.5]]), Targets.of(Labels("a"), np.array([0])))
    small = Counts.from_saved(*Counts.tally(csr_array([[7]]), Targets.of(Labels("a"), np.array([0]))).to_saved())
    assert (loaded + loaded).cells[0, 0] == 2**32 - 2
    assert (small + half).cells[0, 0] / half.unit == 7.5
