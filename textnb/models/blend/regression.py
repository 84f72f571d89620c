"""The two small fits behind a blend. Both minimise a weighted log loss, by Newton's method.

Importing SciPy's optimisers would take longer than all the fits of a small corpus.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy import float32, uint64

from textnb.support.arrays import Array, Floats
from textnb.support.compiled import kernel

State = TypeVar("State")

_MOST_STEPS = 30
_NEGLIGIBLE_LOSS = 0.05  # in all, not for each document
_LEAST_LOG = -30.0  # smaller probabilities change nothing, and are slow to multiply
_LEAST_CHANCE = 1e-3  # a less likely candidate adds next to nothing to the curvature
_GLIMPSE = 500  # about so many documents give the point from which all start
_TEMPER_RIDGE = 10.0
_TEMPER_LIMITS = (-3, -0.8), (3, 0.5)


class Contests(NamedTuple):
    """Documents, each with a few candidates: its true label first, and then rivals.

    Scores, offsets and so logits are measured from their mean over all the labels, whether candidates or not.
    The scores are quickest to use in Fortran's order, in which a document's lie together.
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

    def take(self, places: Array | slice) -> "Contests":
        return Contests._make(column.T[places].T for column in self)

    def flat_scores(self) -> Array:
        """Each candidate of each document in turn, by members."""
        return self.scores.T.reshape(-1, len(self.scores))

    def mixed(self, shares: Floats) -> Array:
        """Candidates by documents."""
        sums = self.flat_scores() @ shares.astype(np.float32)
        return np.ascontiguousarray(sums.reshape(-1, len(self.codes)).T)

    def logits(self, shares: Floats, biases: Floats) -> Array:
        logits: Array = self.mixed(shares) + self.offsets
        logits += biases.astype(np.float32).take(self.codes)
        return logits

    def _padded(self, candidates: int) -> "Contests":
        """The last rival is repeated, and then stands for no label."""
        if candidates == len(self.codes):
            return self
        places = np.minimum(np.arange(candidates), len(self.codes) - 1)
        crowds = np.pad(self.crowds, [(0, candidates - len(self.codes)), (0, 0)])
        return Contests(self.scores[:, places], self.offsets[places], self.codes[places], crowds, self.weights)


def softmax(logits: Array, crowds: Array) -> tuple[Array, Array]:
    """The probability of each candidate's whole crowd, and each document's log loss."""
    shifted = logits - logits.max(axis=0)
    odds = np.exp(np.maximum(shifted, _LEAST_LOG)) * crowds
    totals = odds.sum(axis=0)
    return odds / totals, np.log(totals) - shifted[0]


def softmax_regression(contests: Contests, penalty: Floats, folds: Array | None = None) -> Floats:
    """Rows of a share for each member and then the biases, each of which has a ridge in `penalty`.

    The first row is fitted to all the documents. `folds` are the bounds of some stretches of them, and there is a row
    without each. One step of Newton's method takes a fold out, as it is a small part of the whole.
    """
    contests, point = contests._replace(scores=np.asfortranarray(contests.scores, np.float32)), np.zeros(len(penalty))
    if (step := len(contests.weights) // _GLIMPSE) > 2:
        point = _solved(contests.take(np.arange(0, len(contests.weights), step)), penalty, point)
    point = _solved(contests, penalty, point)
    if folds is None:
        return point[None]
    probabilities = _softmax_at(contests, point)[0]
    spans = [slice(start, end) for start, end in pairwise([*folds, len(contests.weights)])]
    slopes = [_slopes(contests.take(span), probabilities[:, span], len(point)) for span in spans]
    curvature = sum(own for _, own in slopes) + np.diag(penalty)
    return np.array([point, *(point + np.linalg.solve(curvature - own, gradient) for gradient, own in slopes[:-1])])


def _solved(contests: Contests, penalty: Floats, start: Floats) -> Floats:
    def evaluate(point: Floats) -> tuple[float, Array]:
        probabilities, losses = _softmax_at(contests, point)
        return float(contests.weights @ losses + penalty @ point**2 / 2), probabilities

    def slopes(point: Floats, probabilities: Array) -> tuple[Floats, Floats]:
        gradient, curvature = _slopes(contests, probabilities, len(point))
        return gradient + penalty * point, curvature + np.diag(penalty)

    return minimised(start, evaluate, slopes)


def _softmax_at(contests: Contests, point: Floats) -> tuple[Array, Array]:
    members = len(contests.scores)
    return softmax(contests.logits(point[:members], point[members:]), contests.crowds)


def _slopes(contests: Contests, probabilities: Array, size: int) -> tuple[Floats, Floats]:
    """The gradient and the curvature of the documents' loss, at a point of this size."""
    scores, members = contests.flat_scores(), len(contests.scores)
    codes, chances = np.ascontiguousarray(contests.codes.T, np.int32), np.array(probabilities.T, np.float32, order="C")
    gradient, curvature = np.zeros(size), np.zeros((size, size))
    errors, spread = np.empty_like(chances), np.empty_like(scores)
    across, mean = np.zeros((size - members, members), np.float32), np.empty(members, np.float32)
    _find_errors(codes, chances, contests.weights, errors, gradient[members:])
    filled = _covary(scores, codes, chances, contests.weights, mean, spread, across, curvature)
    gradient[:members] = errors.ravel() @ scores
    curvature[:members, :members] = spread[:filled].T @ spread[:filled]
    curvature[members:, :members], curvature[:members, members:] = across, across.T
    return gradient, curvature


@kernel
def _find_errors(codes: Array, chances: Array, weights: Floats, errors: Array, by_bias: Floats) -> None:
    """How far each candidate's chance is above the truth. Then the negligible chances are shared among the others."""
    for document in range(len(codes)):
        total = float32(0)
        for candidate in range(codes.shape[1]):
            chance = chances[document, candidate]
            error = weights[document] * (chance - (candidate == 0))
            errors[document, candidate] = error
            by_bias[uint64(codes[document, candidate])] += error
            chances[document, candidate] = chance if chance > _LEAST_CHANCE else float32(0)
            total += chances[document, candidate]
        for candidate in range(codes.shape[1]):
            chances[document, candidate] /= total


@kernel
def _covary(
    scores: Array,
    codes: Array,
    chances: Array,
    weights: Floats,
    mean: Array,
    spread: Array,
    across: Array,
    curvature: Floats,
) -> int:
    """The loss's curvature is a covariance. This adds up that of biases with members, and of biases with biases.

    That of members with members is the square of the first rows of `spread`, and this gives their number.
    """
    (documents, candidates), members, filled = codes.shape, len(mean), 0
    for document in range(documents):
        if chances[document, 0] == 1:
            continue
        for member in range(members):
            mean[member] = 0
        for candidate in range(candidates):
            chance, own = chances[document, candidate], scores[document * candidates + candidate]
            for member in range(members if chance else 0):
                mean[member] += chance * own[member]
        for candidate in range(candidates):
            code, expected = codes[document, candidate], chances[document, candidate] * weights[document]
            if not expected:
                continue
            root, own, out = float32(math.sqrt(expected)), scores[document * candidates + candidate], spread[filled]
            with_members, with_biases = across[code], curvature[members + code, members:]
            for member in range(members):
                out[member] = root * (own[member] - mean[member])
            for member in range(members):
                with_members[member] += root * out[member]
            with_biases[code] += expected
            for other in range(candidates):
                with_biases[uint64(codes[document, other])] -= expected * chances[document, other]
            filled += 1
    return filled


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
