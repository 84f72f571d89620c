"""The few numbers that blend the members and calibrate the result, and how they are chosen."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from textnb.labels import Labels
from textnb.models.blend.members import MEMBERS, VIEWS
from textnb.models.blend.regression import fitted_temper, softmax_regression, tempering
from textnb.support.arrays import Array, Floats

# What stands in when the documents are too few to choose: the multinomial member and its focused form, alike.
_PLAIN = np.tile([0.4, 0.4, 0, 0, 0, 0, 0, 0], (len(VIEWS), 1))
_LEAST_SPREAD = 0.03  # of a member's scores, so that one that barely moves is not magnified
_HEAVIEST = 8  # times the median weight, so that a much-copied text does not decide the blend alone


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

    def factors(self, logits: Floats) -> Floats:
        return tempering(logits, self.temper)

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


def fitted_mixture(scores: Array, labels: Labels, codes: Array, weights: Floats, log_priors: Floats) -> Mixture:
    """From held-out scores: documents by labels by members, with the SVM's last if there is one."""
    present, truth = np.unique(codes, return_inverse=True)
    if len(present) < 2:
        return Mixture.plain()
    # A label with no document here would only be taught never to win.
    scores, offset = scores.take(present, axis=1), log_priors[present]
    scores -= scores.mean(axis=1, keepdims=True)
    weights = _evened(weights, truth)
    # Plain naive Bayes is trusted less the more documents there were in which it could have shown its worth.
    plain = Mixture.plain(1 / (1 + (len(truth) - np.bincount(truth).max()) / 5))
    trust = _trust(scores[:, :, : _PLAIN.size] @ _PLAIN.ravel().astype(np.float32), truth)
    if not trust:
        return plain
    spreads = np.sqrt(np.einsum("dlm,dlm->m", scores, scores) / scores[:, :, 0].size + _LEAST_SPREAD**2)
    scores /= spreads
    shares, biases = softmax_regression(scores, offset, truth, weights, ridge=0.3 + (300 / len(truth)) ** 1.3)
    scale, taper = fitted_temper(scores @ shares.astype(np.float32) + biases + offset, truth, weights)
    shares *= trust / spreads
    return Mixture(
        shares[: _PLAIN.size].reshape(_PLAIN.shape) + (1 - trust) * plain.shares,
        float(shares[_PLAIN.size :].sum()),
        {labels.names[code]: float(trust * bias) for code, bias in zip(present, biases, strict=True)},
        (trust * scale, trust * taper),
    )


def _evened(weights: Floats, truth: Array) -> Floats:
    """Each label keeps its share of the weight, and the mean is 1."""
    capped = np.minimum(weights, _HEAVIEST * np.median(weights))
    evened: Floats = capped * (np.bincount(truth, weights) / np.bincount(truth, capped))[truth] / weights.mean()
    return evened


def _trust(scores: Array, truth: Array) -> float:
    """0 while the scores favour the true labels no more than chance might, and 1 from three standard errors."""
    centred = scores - scores.mean(axis=0, dtype=np.float64)
    gains = centred[np.arange(len(truth)), truth] - centred @ (np.bincount(truth) / len(truth))
    return float(np.clip(gains.sum() / np.sqrt(gains @ gains + 1e-12) / 2 - 0.5, 0, 1))
