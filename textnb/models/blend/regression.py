"""The two small fits behind a blend. Both minimise a weighted log loss."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from textnb.models.probability import log_normalised
from textnb.support.arrays import Array, Floats

State = TypeVar("State")

_MOST_STEPS = 30
_NEGLIGIBLE_LOSS = 0.05  # in all, not for each document
_LEAST_LOG = -30.0  # smaller probabilities change nothing, and are slow to multiply
_TEMPER_RIDGE = 10.0
_TEMPER_LIMITS = (-3, -0.8), (3, 0.5)
_BLOCK = 1 << 17  # scores that fit the processor's cache


def softmax_regression(
    scores: Array, offset: Floats, truth: Array, weights: Floats, ridge: float
) -> tuple[Floats, Floats]:
    """A share for each member and a bias for each label, by Newton's method.

    `scores` is documents by labels by members. The logits are `scores @ shares + biases + offset`.
    """
    _, label_count, member_count = scores.shape
    flat, everyone = scores.reshape(-1, member_count), np.arange(len(truth))
    penalty = np.append(np.full(member_count, ridge), np.ones(label_count))
    observed = np.append(weights @ scores[everyone, truth], np.bincount(truth, weights, label_count))

    def evaluate(point: Floats) -> tuple[float, Floats]:
        logits = (flat @ point[:member_count].astype(np.float32)).reshape(-1, label_count)
        logs = log_normalised(logits + (point[member_count:] + offset).astype(np.float32))
        loss = penalty @ point**2 / 2 - weights @ logs[everyone, truth]
        return float(loss), np.exp(np.maximum(logs, _LEAST_LOG))

    def slopes(point: Floats, probabilities: Floats) -> tuple[Floats, Floats]:
        expected, curvature = _moments(scores, probabilities, weights.astype(np.float32))
        return expected - observed + penalty * point, curvature + np.diag(penalty)

    point = _minimised(np.zeros(member_count + label_count), evaluate, slopes)
    return point[:member_count], point[member_count:]


def _moments(scores: Array, probabilities: Array, weights: Array) -> tuple[Floats, Floats]:
    """The expected scores and labels, and their covariance: the loss's slope and curvature come from these."""
    means = np.matmul(probabilities[:, None, :], scores)
    weighted = probabilities * weights[:, None]
    roots, by_label = np.sqrt(weighted), weighted.sum(axis=0, dtype=np.float64)
    members, across = np.zeros((scores.shape[2],) * 2), np.zeros(scores.shape[1:])
    step = max(1, _BLOCK // scores[0].size)
    for block in (slice(start, start + step) for start in range(0, len(scores), step)):
        spread = scores[block] - means[block]
        spread *= roots[block, :, None]
        flat = spread.reshape(-1, scores.shape[2])
        members += flat.T @ flat
        across += np.matmul(roots[block].T[:, None, :], spread.swapaxes(0, 1))[:, 0]
    within = np.diag(by_label) - weighted.T.astype(np.float64) @ probabilities
    covariance = np.block([[members, across.T], [across, within]])
    return np.append(weights.astype(np.float64) @ means[:, 0], by_label), covariance


def tempering(logits: Floats, temper: tuple[float, float]) -> Floats:
    """A factor for each document's logits: exp(scale) × (1 + the best label's lead) ** taper.

    Evidence is never independent, so a long lead is worth less than it seems. A taper above -1 keeps the order.
    """
    factors: Floats = np.exp(temper[0] + temper[1] * _log_leads(logits))
    return factors


def fitted_temper(logits: Floats, truth: Array, weights: Floats) -> tuple[float, float]:
    """Newton's method again, with the curvature that the loss has in expectation."""
    shapes, everyone = np.stack([np.ones(len(truth)), _log_leads(logits)]), np.arange(len(truth))

    def evaluate(temper: Floats) -> tuple[float, tuple[Floats, Floats]]:
        scaled = logits * np.exp(np.clip(temper, *_TEMPER_LIMITS) @ shapes)[:, None]
        logs = log_normalised(scaled)
        return float(_TEMPER_RIDGE * temper @ temper / 2 - weights @ logs[everyone, truth]), (scaled, np.exp(logs))

    def slopes(temper: Floats, state: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
        scaled, probabilities = state
        means = np.einsum("dl,dl->d", probabilities, scaled)
        variances = np.einsum("dl,dl->d", probabilities, (scaled - means[:, None]) ** 2)
        gradient = shapes @ (weights * (means - scaled[everyone, truth])) + _TEMPER_RIDGE * temper
        damping = _TEMPER_RIDGE + np.abs(gradient).sum()  # far from the least loss, that curvature is too low
        return gradient, shapes * (weights * variances) @ shapes.T + damping * np.eye(2)

    scale, taper = np.clip(_minimised(np.zeros(2), evaluate, slopes), *_TEMPER_LIMITS)
    return float(scale), float(taper)


def _minimised(
    point: Floats,
    evaluate: Callable[[Floats], tuple[float, State]],
    slopes: Callable[[Floats, State], tuple[Floats, Floats]],
) -> Floats:
    """`evaluate` gives the loss, and what `slopes` needs for the gradient and the curvature there."""
    loss, state = evaluate(point)
    for _ in range(_MOST_STEPS):
        gradient, curvature = slopes(point, state)
        step = np.linalg.solve(curvature, gradient)
        while (promised := abs(gradient @ step) / 2) > _NEGLIGIBLE_LOSS and (trial := evaluate(point - step))[0] > loss:
            step /= 2
        if promised <= _NEGLIGIBLE_LOSS:
            break
        point, (loss, state) = point - step, trial
    return point


def _log_leads(logits: Floats) -> Floats:
    leads: Floats = np.log1p(logits.max(axis=1) - logits.mean(axis=1))
    return leads
