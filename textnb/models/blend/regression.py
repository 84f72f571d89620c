"""The two small fits behind a blend. Both minimise a weighted log loss, by Newton's method.

Importing SciPy's optimisers would take longer than all the fits of a small corpus.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy import float32

from textnb.support.arrays import Array, Floats
from textnb.support.compiled import kernel

State = TypeVar("State")

_MOST_STEPS = 30
_NEGLIGIBLE_LOSS = 0.05  # in all, not for each document
_LEAST_LOG = -30.0  # smaller probabilities change nothing, and are slow to multiply
_TEMPER_RIDGE = 10.0
_TEMPER_LIMITS = (-3, -0.8), (3, 0.5)


class Contests(NamedTuple):
    """Documents, each with a few candidates: its true label first, and then rivals.

    Scores, offsets and so logits are measured from their mean over all the labels, whether candidates or not.
    """

    scores: Array  # members by candidates by documents; the next three are candidates by documents
    offsets: Array  # the log prior
    codes: Array  # the place of its bias
    crowds: Array  # how many labels it stands for
    weights: Floats  # for each document

    @classmethod
    def joined(cls, parts: Sequence["Contests"]) -> "Contests":
        candidates = max(len(part.codes) for part in parts)
        columns = zip(*(part._padded(candidates) for part in parts), strict=True)
        return cls(*(np.concatenate(column, axis=-1) for column in columns))

    def take(self, places: Array) -> "Contests":
        return Contests(*(np.take(column, places, axis=-1) for column in self))

    def logits(self, shares: Floats, biases: Floats) -> Array:
        logits: Array = np.tensordot(shares.astype(np.float32), self.scores, 1) + self.offsets
        logits += biases.astype(np.float32)[self.codes]
        return logits

    def _padded(self, candidates: int) -> "Contests":
        """The last rival is repeated, and then stands for no label."""
        places = np.minimum(np.arange(candidates), len(self.codes) - 1)
        crowds = np.pad(self.crowds, [(0, candidates - len(self.codes)), (0, 0)])
        return Contests(self.scores[:, places], self.offsets[places], self.codes[places], crowds, self.weights)


def softmax(logits: Array, crowds: Array) -> tuple[Array, Array]:
    """The probability of each candidate's whole crowd, and each document's log loss."""
    shifted = logits - logits.max(axis=0)
    odds = np.exp(np.maximum(shifted, _LEAST_LOG)) * crowds
    totals = odds.sum(axis=0)
    return odds / totals, np.log(totals) - shifted[0]


def softmax_regression(contests: Contests, bias_count: int, ridge: float, bias_ridge: float) -> tuple[Floats, Floats]:
    """A share for each member, and the biases. The cost follows the square of their number."""
    members, weights = len(contests.scores), contests.weights
    by_document, codes = np.ascontiguousarray(contests.scores.T, np.float32), np.ascontiguousarray(contests.codes.T)
    penalty = np.append(np.full(members, ridge), np.full(bias_count, bias_ridge))
    spread = np.empty_like(by_document)

    def evaluate(point: Floats) -> tuple[float, Array]:
        probabilities, losses = softmax(contests.logits(point[:members], point[members:]), contests.crowds)
        return weights @ losses + penalty @ point**2 / 2, probabilities

    def slopes(point: Floats, probabilities: Array) -> tuple[Floats, Floats]:
        errors = (probabilities * weights).astype(np.float32)
        errors[0] -= weights
        of_shares = contests.scores.reshape(members, -1) @ errors.ravel()
        of_biases = np.bincount(contests.codes.ravel(), errors.ravel(), bias_count)
        across, within = np.zeros((bias_count, members), np.float32), np.zeros((bias_count, bias_count))
        _covary(by_document, codes, np.ascontiguousarray(probabilities.T, np.float32), weights, spread, across, within)
        flat = spread.reshape(-1, members)
        curvature = np.block([[flat.T @ flat, across.T], [across, within]])
        return np.append(of_shares, of_biases) + penalty * point, curvature + np.diag(penalty)

    point = minimised(np.zeros(members + bias_count), evaluate, slopes)
    return point[:members], point[members:]


@kernel
def _covary(
    scores: Array, codes: Array, probabilities: Array, weights: Floats, spread: Array, across: Array, within: Floats
) -> None:
    """The loss's curvature is a covariance. This adds up that of biases with members, and of biases with biases.

    That of members with members is the square of `spread`. It and `scores` are documents by candidates by members.
    """
    documents, candidates, members = scores.shape
    for document in range(documents):
        own, chances, out = scores[document], probabilities[document], spread[document]
        mean = out[candidates - 1]  # until that row's own turn
        for member in range(members):
            mean[member] = 0
        for candidate in range(candidates):
            for member in range(members):
                mean[member] += chances[candidate] * own[candidate, member]
        for candidate in range(candidates):
            code, expected = codes[document, candidate], chances[candidate] * weights[document]
            root = float32(math.sqrt(expected))
            for member in range(members):
                out[candidate, member] = root * (own[candidate, member] - mean[member])
            for member in range(members):
                across[code, member] += root * out[candidate, member]
            within[code, code] += expected
            for other in range(candidates):
                within[code, codes[document, other]] -= expected * chances[other]


def tempering(leads: Any, temper: tuple[float, float]) -> Any:
    """A factor for each document's logits: exp(scale) × (1 + the best label's lead over the mean) ** taper.

    Evidence is never independent, so a long lead is worth less than it seems. A taper above -1 keeps the order.
    """
    return np.exp(temper[0] + temper[1] * np.log1p(np.maximum(leads, 0)))


def fitted_temper(logits: Array, crowds: Array, weights: Floats) -> tuple[float, float]:
    """The arguments are as in `Contests`. The curvature is that which the loss has in expectation."""
    shapes = np.stack([np.ones(len(weights)), np.log1p(logits.max(axis=0, initial=0))])

    def evaluate(temper: Floats) -> tuple[float, tuple[Floats, Floats]]:
        scaled = logits * np.exp(np.clip(temper, *_TEMPER_LIMITS) @ shapes)
        probabilities, losses = softmax(scaled, crowds)
        return float(weights @ losses + _TEMPER_RIDGE * temper @ temper / 2), (scaled, probabilities)

    def slopes(temper: Floats, state: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
        scaled, probabilities = state
        means = (probabilities * scaled).sum(axis=0)
        variances = (probabilities * (scaled - means) ** 2).sum(axis=0)
        gradient = shapes @ (weights * (means - scaled[0])) + _TEMPER_RIDGE * temper
        damping = _TEMPER_RIDGE + np.abs(gradient).sum()  # far from the least loss, that curvature is too low
        return gradient, shapes * (weights * variances) @ shapes.T + damping * np.eye(2)

    scale, taper = np.clip(minimised(np.zeros(2), evaluate, slopes), *_TEMPER_LIMITS)
    return float(scale), float(taper)


def minimised(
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
