"""Each label's share of a corpus, from a calibrated model's probabilities alone.

The estimate assumes that the shares may have changed since the model was measured, but each label's documents have not.
Nothing short of labels can show that, so the range around it is wider where it is in doubt, and is no promise.
"""

from typing import NamedTuple

import numpy as np

from textnb.classifier.base import BaseClassifier
from textnb.classifier.predictions import Predictions
from textnb.labelling.statistics import Interval, around
from textnb.models.blend.fit import Calibration
from textnb.support.arrays import Floats

MOST_LABELS = 1_000  # with more, a sample has too few rows of each
_TOLERANCE = 1e-5
_MOST_ROUNDS, _MOST_WORK = 1_000, 200_000_000  # in cells of the table of probabilities
_STANDARD_ERRORS = 1.96
# Probabilities are never quite calibrated, so a correction is itself off. Chosen on splits of training data.
_DOUBTED_CORRECTION = 0.25
_DOUBTED_LOG_ODDS = 2  # over the root of the held-out documents: how far a label's log odds may be off as a whole


class Mix(NamedTuple):
    """Each array has an entry for each label."""

    shares: Floats
    factors: Floats  # by which Bayes' rule moves the model's probabilities to these shares
    errors: Floats  # standard errors, from the finite sample and the finite held-out documents
    biases: Floats  # allowances for probabilities that are not quite calibrated


def has_mix(classifier: BaseClassifier) -> bool:
    """Whether `estimated_mix` can be had, if only as a sign of drift."""
    if classifier.multi_label or (held_out := classifier.calibration) is None:
        return False
    return len(held_out.right) > 0 and len(classifier.labels) <= MOST_LABELS


def can_estimate(classifier: BaseClassifier) -> bool:
    """After rounds of review, the estimate was further off than a plain count."""
    return has_mix(classifier) and bool(classifier.summary()["calibrated"])


def estimated_mix(classifier: BaseClassifier, found: Predictions) -> Mix:
    """By expectation maximisation of the priors (Saerens, Latinne and Decaestecker 2002)."""
    probabilities, held_out = found.probabilities, classifier.calibration
    assert probabilities is not None and held_out is not None
    rows, priors = len(probabilities), _priors(classifier, held_out)
    shares = priors
    for _ in range(min(_MOST_ROUNDS, _MOST_WORK // probabilities.size)):
        factors = shares / priors
        expected = factors * ((1 / (probabilities @ factors)) @ probabilities)
        before, shares = shares, (expected + priors) / (rows + 1)  # one row more keeps every share above 0
        if np.abs(shares - before).max() < _TOLERANCE:
            break
    moved = reweighted(probabilities, shares / priors)
    growth = np.maximum(shares / priors, (1 - shares) / np.maximum(1 - priors, 1e-12))
    errors = np.sqrt(_sensitivity(moved) * (1 / rows + growth / len(held_out.right)))
    biases = _DOUBTED_CORRECTION * np.abs(shares - probabilities.mean(axis=0))
    weakness = np.minimum(_sensitivity(probabilities), 1)
    biases += _DOUBTED_LOG_ODDS / np.sqrt(len(held_out.right)) * weakness
    # Where a share seems to have moved, its documents may have changed instead, which misleads a weak model most.
    biases += weakness * np.clip(np.abs(shares - priors) - _STANDARD_ERRORS * errors, 0, weakness)
    return Mix(shares, shares / priors, errors, biases)


def reweighted(probabilities: Floats, factors: Floats) -> Floats:
    moved: Floats = probabilities * factors
    moved /= moved.sum(axis=1, keepdims=True)
    return moved


def intervals(mix: Mix, sampled: Floats, counted: Floats, drift: float) -> list[Interval]:
    """`sampled` and `counted` are the predictions' shares in the sample and in all. Their gap is the sample's luck.

    `drift` is how much less sure the model is than it should be, which is about the share of unforeseen mistakes.
    """
    shares = np.maximum(mix.shares + counted - sampled, 0)
    shares /= shares.sum()
    margins = _STANDARD_ERRORS * mix.errors + mix.biases + drift * np.sqrt(shares * (1 - shares))
    return [around(share, share - margin, share + margin) for share, margin in zip(shares, margins, strict=True)]


def _sensitivity(probabilities: Floats) -> Floats:
    """The doubt in a row's label, magnified as far as the label is hard to tell from the rest."""
    means, spreads, least = probabilities.mean(axis=0), probabilities.var(axis=0), 1 / len(probabilities)
    whole = means * (1 - means) + least
    sensitivity: Floats = (whole - spreads) * whole / (spreads + least)
    return sensitivity


def _priors(classifier: BaseClassifier, held_out: Calibration) -> Floats:
    """The shares that the model's probabilities take for granted."""
    lean = dict(zip(held_out.labels, held_out.lean.tolist(), strict=False))
    priors = np.exp(classifier.class_log_prior_) * [lean.get(name, 1.0) for name in classifier.labels.names]
    shares: Floats = np.maximum(priors / priors.sum(), 1e-12)
    return shares
