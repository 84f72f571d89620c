"""The few numbers that blend the members and calibrate the result, and how they are chosen."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from textnb.labels import Labels
from textnb.models.blend.members import MEMBERS, VIEWS
from textnb.models.blend.regression import Contests, fitted_temper, softmax_regression
from textnb.support.arrays import Array, Floats

# What stands in when the documents are too few to choose: the multinomial member and its focused form, alike.
_PLAIN = np.outer([1, 1, 1, 0.5], [0.4, 0.4, 0, 0, 0, 0, 0, 0])  # openings repeat their words
_MOST_BIASES = 400
# A fold sways a fit by its own rows, and also by the counts that it lends to the other rows. With this much added for
# the second, held-out accuracy is the same as from counts and fits that have no trace of the fold.
_THROUGH_COUNTS = 0.5
_LEAST_SPREAD = 0.03  # of a member's scores, so that one that barely moves is not magnified


class Mixture(NamedTuple):
    shares: Floats  # views by members
    svm_share: float
    biases: Mapping[str, float]  # added to a label's log prior; 0 for a label that came later
    temper: tuple[float, float]

    @classmethod
    def plain(cls, strength: float = 1.0) -> "Mixture":
        return cls(_PLAIN * strength, 0.0, {}, (0.0, 0.0))

    def label_biases(self, labels: Labels) -> Floats:
        return np.array([self.biases.get(name, 0.0) for name in labels.names])

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"shares": self.shares.tolist()}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Mixture":
        shares = np.array(saved["shares"], np.float64).reshape(len(VIEWS), len(MEMBERS))
        biases = {name: float(bias) for name, bias in saved["biases"].items()}
        scale, taper = map(float, saved["temper"])
        weights = [*shares.flat, *biases.values(), float(saved["svm_share"])]
        if not (np.abs(weights).max() < 1e9 and abs(scale) + abs(taper) < 10):
            raise ValueError("its blend is out of range")
        return cls(shares, float(saved["svm_share"]), biases, (scale, taper))


def fitted_mixtures(
    contests: Contests, names: Sequence[str], bias_count: int, folds: Array | None = None
) -> list[tuple[Mixture, Floats]]:
    """A mixture and all the biases, of which the named labels have the first. Any SVM's scores are last.

    `folds` are the bounds, from 0, of some stretches of the documents. A mixture without each follows the first.
    """
    by_label = np.bincount(contests.codes[0], contests.weights, bias_count)
    documents, members = by_label.sum(), len(contests.scores)
    # Plain naive Bayes is trusted less the more documents there were in which it could have shown its worth.
    plain = Mixture.plain(1 / (1 + (documents - by_label.max()) / 5))
    if np.count_nonzero(by_label) < 2 or not (trusts := _trusts(contests, by_label, folds))[0]:
        return [(plain, np.zeros(bias_count))] * (1 if folds is None else len(folds))
    crowds = contests.crowds
    variances = crowds.T.ravel() @ np.square(contests.flat_scores()) / crowds.sum() + _LEAST_SPREAD**2
    # With a document or two for each label, a free bias would learn those by heart.
    ridge, bias_ridge = 0.3 + (300 / documents) ** 1.3, 1 + 5 * len(names) / documents
    places = _bias_places(by_label, len(names))
    penalty = np.append(ridge * variances, np.full(places.max() + 1, bias_ridge))
    points = softmax_regression(contests._replace(codes=places[contests.codes]), penalty, folds)
    points += _THROUGH_COUNTS * (points - points[0])
    logits = contests.logits(points[0, :members], points[0, members:][places])
    scale, taper = fitted_temper(logits, crowds, contests.weights)
    fitted = []
    for point, trust in zip(points, trusts.tolist(), strict=True):
        shares, biases = trust * point[:members], trust * point[members:][places]
        mixture = Mixture(
            shares[: _PLAIN.size].reshape(_PLAIN.shape) + (1 - trust) * plain.shares,
            float(shares[_PLAIN.size :].sum()),
            dict(zip(names, biases[: len(names)].tolist(), strict=True)),
            (trust * scale, trust * taper),
        )
        fitted.append((mixture, biases))
    return fitted


def _bias_places(by_label: Array, named: int) -> Array:
    """Those with most documents have a bias each, the named labels first, and the rest share one."""
    order = np.lexsort((-by_label, np.arange(len(by_label)) >= named))
    return np.minimum(np.argsort(order), _MOST_BIASES)


def _trusts(contests: Contests, by_label: Array, folds: Array | None) -> Floats:
    """0 while plain scores favour the true labels no more than chance might, and 1 from three standard errors.

    The first goes by all the documents, and there is one without each fold.
    """
    codes, amounts = contests.codes, contests.crowds * contests.weights
    scores = contests.mixed(np.append(_PLAIN, np.zeros(len(contests.scores) - _PLAIN.size)))
    sums, totals = (np.bincount(codes.ravel(), part.ravel()) for part in (amounts * scores, amounts))
    above_usual = scores - (sums / np.maximum(totals, totals.mean()))[codes]  # a label that was seldom a rival has few
    gains = above_usual[0] - np.average(above_usual, axis=0, weights=contests.crowds * by_label[codes] + 1e-12)
    running = np.pad(np.cumsum(contests.weights * [gains, gains**2], axis=1), [(0, 0), (1, 0)])
    left_out = np.diff(running[:, [0] if folds is None else folds], prepend=0)
    gain, squares = running[:, -1:] - left_out
    trusts = np.clip(gain / np.sqrt(squares + 1e-12) / 2 - 0.5, 0, 1)
    capped: Floats = np.minimum(trusts, trusts[0])
    return capped
