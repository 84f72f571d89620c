import numpy as np
import pytest
from scipy.stats import binomtest

from textnb.labelling import statistics
from textnb.support.sampling import Lowest

NAMES = np.array(["a", "b", "c", "other"], object)


@pytest.mark.parametrize(("hits", "rows"), [(0, 10), (3, 10), (290, 300), (7, 7)])
def test_a_proportion_has_the_exact_interval(hits, rows):
    assert statistics.proportion(hits, rows) == pytest.approx((hits / rows, *binomtest(hits, rows).proportion_ci()))


@pytest.mark.parametrize("rows", [100, 300, 3000])
def test_a_model_just_short_of_the_precision_is_seldom_passed(rows):
    """The worst case: every threshold falls short, so each is a chance to be fooled."""
    unproved = np.ones(1)  # the chance of each number of hits so far, with no proof yet
    for accepted in range(1, rows + 1):
        unproved = np.convolve(unproved, [0.1, 0.9])
        unproved[statistics.proves(np.arange(accepted + 1), np.array(accepted), 0.9, rows)] = 0
    assert 0.025 < 1 - unproved.sum() <= 0.05


def test_ties_are_accepted_together_and_unsure_rows_never():
    confidence, right = np.repeat([0.99, 0.9, 0.8], 100), np.arange(300) < 150
    assert statistics.least_confidence(confidence, right, np.zeros(300, bool), 0.9) == 0.99
    assert statistics.least_confidence(confidence, right, confidence > 0.95, 0.9) is None


def test_the_fewest_rows_prove_a_precision_or_a_recall():
    rows = statistics.rows_needed(0.95)
    for count, proved in (rows, True), (rows - 1, False):
        ones = np.ones(count)
        assert (statistics.least_confidence(ones, ones > 0, ones < 0, 0.95) is not None) == proved
        assert (statistics.least_probability(ones, 0.95) is not None) == proved


def test_a_recall_is_reached():
    """With uniform probabilities, a cut-off t has recall 1 - t."""
    chance = np.random.default_rng(0)
    reached = 1 - np.array([statistics.least_probability(chance.random(80), 0.9) for _ in range(500)])
    assert np.mean(reached >= 0.9) >= 0.95 and reached.mean() < 0.97


def test_precision_and_recall_by_hand():
    truth, predicted = NAMES[[0, 0, 0, 1, 3]], NAMES[[0, 0, 1, 1, 0]]
    accepted = np.array([True, False, True, True, True])
    precisions = statistics.precisions(truth, predicted, accepted, "abc")
    recalls = statistics.recalls(truth, predicted, accepted, "abc")
    assert [precisions["a"].estimate, recalls["a"].estimate, recalls["b"].estimate] == [1 / 2, 1 / 3, 1]
    assert np.isnan(precisions["c"].estimate) and precisions["c"][1:] == (0, 1)


@pytest.mark.parametrize(("accuracy", "widest"), [(0.97, 0.09), (0, 0.15)])
def test_shares_are_covered_however_bad_the_model(accuracy, widest):
    chance = np.random.default_rng(0)
    truth = chance.choice(4, 20_000, p=[0.6, 0.3, 0.01, 0.09])
    predicted = np.where(chance.random(20_000) < accuracy, truth % 3, chance.integers(3, size=20_000))
    counts, real = dict(zip("abc", np.bincount(predicted), strict=True)), np.bincount(truth) / 20_000
    found = []
    for _ in range(200):
        rows = chance.choice(20_000, 300, replace=False)
        shares = statistics.shares(NAMES[truth[rows]], NAMES[predicted[rows]], counts)
        found.append([shares[name] for name in NAMES])
    estimate, low, high = np.transpose(found, (2, 0, 1))
    assert ((low <= real) & (real <= high)).mean(axis=0).min() >= 0.94 and (high - low).mean(axis=0).max() < widest
    assert estimate.mean(axis=0) == pytest.approx(real, abs=0.01) and estimate.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("parts", [1, 7, 300])
@pytest.mark.parametrize(("most_bytes", "count"), [(np.inf, 50), (100, 34)])
def test_a_sample_does_not_depend_on_how_the_stream_is_cut(parts, most_bytes, count):
    keys, lowest = np.random.default_rng(0).integers(500, size=2000), Lowest(np.take, 50, most_bytes)
    for part in np.array_split(keys, parts):
        lowest.offer(part, part, np.full(len(part), 3))
    assert sorted(np.concatenate([part.rows for part in lowest])) == np.unique(keys)[:count].tolist()
