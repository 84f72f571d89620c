"""The blend's own solvers, against SciPy's."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from textnb.models.blend.regression import Contests, fitted_temper, softmax_regression, tempering


@pytest.fixture
def problem():
    chance = np.random.default_rng(0)
    scores = chance.normal(size=(2000, 4, 3)).astype(np.float32)
    return scores, (scores @ [2, 0, -1] + chance.gumbel(size=(2000, 4))).argmax(axis=1), chance.uniform(0.5, 2, 2000)


def log_loss(logits, truth, weights):
    return -weights @ log_softmax(logits, axis=1)[np.arange(len(truth)), truth]


def truth_first(truth):
    return (truth + np.arange(4)[:, None]) % 4


def test_softmax_regression_reaches_the_least_loss(problem):
    scores, truth, weights = problem
    offset = np.log([0.1, 0.2, 0.3, 0.4])

    def loss(point):
        penalty = 5 * point[:3] @ point[:3] + point[3:] @ point[3:]
        return log_loss(scores @ point[:3] + point[3:] + offset, truth, weights) + penalty / 2

    codes = truth_first(truth)
    by_member = scores[np.arange(len(truth)), codes].transpose(2, 0, 1)
    contests = Contests(by_member, offset[codes], codes, np.ones(codes.shape), weights)
    found = softmax_regression(contests, np.repeat([5.0, 1.0], [3, 4]))[0]
    assert loss(found) == pytest.approx(minimize(loss, np.zeros(7)).fun, abs=0.1)


def test_a_fit_without_a_fold_is_as_if_it_had_never_been_there(problem):
    scores, truth, weights = problem
    truth, penalty = np.where(np.arange(2000) < 100, 0, truth), np.ones(7)  # the first fold pulls its own way
    codes = truth_first(truth)
    by_member = scores[np.arange(len(truth)), codes].transpose(2, 0, 1)
    contests = Contests(by_member, np.zeros(codes.shape), codes, np.ones(codes.shape), weights)
    whole, first, empty, _ = softmax_regression(contests, penalty, np.array([0, 100, 100, 300]))
    [afresh] = softmax_regression(contests.take(slice(100, None)), penalty)
    assert np.abs(first - afresh).max() < np.abs(whole - afresh).max() / 4
    assert empty == pytest.approx(whole)


@pytest.mark.parametrize("exaggeration", [0.2, 1, 8])
def test_tempering_reaches_the_least_loss(problem, exaggeration):
    scores, truth, weights = problem
    logits = scores @ [2, 0, -1] * exaggeration
    logits -= logits.mean(axis=1, keepdims=True)

    def loss(temper):
        return log_loss(logits * tempering(logits.max(axis=1), temper)[:, None], truth, weights) + 5 * np.dot(
            temper, temper
        )

    found = fitted_temper(logits[np.arange(len(truth)), truth_first(truth)], np.ones((4, len(truth))), weights)
    assert loss(found) == pytest.approx(minimize(loss, [0, 0]).fun, abs=0.2)


def test_a_crowd_counts_as_that_many_rivals(problem):
    scores, _, weights = problem
    scores = scores.T + np.float32([[0.5], [0], [0], [0]])
    codes, zeros = np.zeros((4, len(weights)), int), np.zeros((4, len(weights)))
    apart = Contests(scores[:, [0, 1, 1, 1]], zeros, codes, zeros + 1, weights)
    together = Contests(scores[:, :2], zeros[:2], codes[:2], zeros[:2] + np.c_[[1, 3]], weights)
    shares = [softmax_regression(contests, np.ones(4))[0, :3] for contests in (apart, together)]
    assert shares[0] == pytest.approx(shares[1], abs=1e-4) and shares[0].min() > 0.1
