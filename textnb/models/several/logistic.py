"""A logistic regression with a bias for each of some groups of rows."""

from typing import NamedTuple

import numpy as np

from textnb.models.blend.regression import minimised
from textnb.support.arrays import Array, Flags, Floats
from textnb.support.compiled import kernel

_BIAS_RIDGE = 4.0
_FIRST_ROWS = 20_000  # about so many give the point from which all start
_EASY = -4.0  # of the false rows with lower log odds than this,
_THINNING = 8  # one in so many stands for the others


class Cases(NamedTuple):
    """The last axis of each is the rows."""

    signals: Array  # float32
    offsets: Array
    groups: Array  # the place of its bias; the last place is for none
    truth: Flags
    weights: Array

    def take(self, rows: Array) -> "Cases":
        return Cases._make(np.take(column, rows, axis=-1) for column in self)

    def log_odds(self, point: Floats) -> Array:
        point, width = point.astype(np.float32), len(self.signals)
        biases = np.pad(point[width:], (0, 1))
        log_odds: Array = point[:width] @ self.signals + self.offsets + biases[self.groups]
        return log_odds


class Regression(NamedTuple):
    shares: Floats  # for each signal
    biases: Floats
    held_out: Floats  # each row's log odds by a fit without it


def logistic_regression(cases: Cases, bias_count: int, ridge: float) -> Regression:
    width, rows = len(cases.signals), np.arange(len(cases.truth))
    penalty = np.append(np.full(width, ridge), np.full(bias_count, _BIAS_RIDGE))
    point, kept = np.zeros(len(penalty)), cases
    if (step := len(rows) // _FIRST_ROWS) > 1:
        point[:width], _ = _solved(
            cases.take(rows[::step])._replace(groups=0 * cases.groups[::step]), penalty[:width], point[:width]
        )
        easy = (cases.log_odds(point) < _EASY) & ~cases.truth
        thinned = cases._replace(weights=np.where(easy, _THINNING * cases.weights, cases.weights))
        kept = thinned.take(np.flatnonzero(~easy | (rows % _THINNING == 0)))
    point, curvature = _solved(kept, penalty, point)
    return Regression(point[:width], point[width:], _left_out(cases, point, curvature))


def _solved(cases: Cases, penalty: Floats, start: Floats) -> tuple[Floats, Floats]:
    """The point of least loss, and the curvature there."""
    signals, _, groups, truth, weights = cases
    bias_count, signs = len(penalty) - len(signals), np.where(truth, np.float32(-1), np.float32(1))
    curvature = np.diag(penalty)

    def evaluate(point: Floats) -> tuple[float, Array]:
        log_odds = cases.log_odds(point)
        losses = np.maximum(signs * log_odds, 0) + np.log1p(np.exp(-np.minimum(np.abs(log_odds), 30)))
        return float((weights * losses).sum(dtype=np.float64) + penalty @ point**2 / 2), log_odds

    def slopes(point: Floats, log_odds: Array) -> tuple[Floats, Floats]:
        nonlocal curvature
        probabilities = _sigmoid(log_odds)
        errors, variances = weights * (probabilities - truth), weights * probabilities * (1 - probabilities)
        spread = signals * np.sqrt(variances)
        by_group = np.zeros((len(signals), bias_count + 1))
        _add_by_group(signals, variances, groups, by_group)
        across, within = by_group[:, :bias_count], np.diag(np.bincount(groups, variances, bias_count + 1)[:bias_count])
        curvature = np.block([[spread @ spread.T, across], [across.T, within]]) + np.diag(penalty)
        gradient = np.append(signals @ errors, np.bincount(groups, errors, bias_count + 1)[:bias_count])
        return gradient + penalty * point, curvature

    return minimised(start, evaluate, slopes), curvature


@kernel
def _add_by_group(signals: Array, weights: Array, groups: Array, sums: Floats) -> None:
    """`sums` is signals by groups."""
    for row in range(len(groups)):
        group, weight = np.uint64(groups[row]), weights[row]
        for signal in range(len(signals)):
            sums[signal, group] += weight * signals[signal, row]


def _left_out(cases: Cases, point: Floats, curvature: Floats) -> Floats:
    """One step of Newton's method takes a row out of the fit. Easy rows have too little pull to matter."""
    log_odds, width = cases.log_odds(point).astype(np.float64), len(cases.signals)
    rows = np.flatnonzero((log_odds > _EASY) | cases.truth)
    signals, _, groups, truth, weights = cases.take(rows)
    inverse = np.pad(np.linalg.inv(curvature), (0, 1)).astype(np.float32)
    pulled = inverse[:width, :width] @ signals + 2 * inverse[:width, width:].take(groups, axis=1)
    leverages = weights * (np.einsum("sr,sr->r", pulled, signals) + inverse.diagonal()[width + groups])
    probabilities = _sigmoid(log_odds[rows])
    remaining = np.maximum(1 - leverages * probabilities * (1 - probabilities), 0.1)
    log_odds[rows] += leverages * (probabilities - truth) / remaining
    return log_odds


def _sigmoid(log_odds: Array) -> Array:
    probabilities: Array = 1 / (1 + np.exp(-np.clip(log_odds, -20, 20)))
    return probabilities
