"""Priors, and the step from log scores to probabilities."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from textnb.errors import TextnbError
from textnb.labels import Labels, label_name
from textnb.support.arrays import Array, Floats

# Learnt from the data (None), "uniform", a probability by label, or one for each label in sorted order.
Priors: TypeAlias = str | Mapping[Any, float] | Sequence[float] | Floats | None


def log_priors(priors: Priors, labels: Labels, documents: Array) -> Floats:
    """Given priors need only be in proportion."""
    if priors is None:
        shares = documents.astype(np.float64)
    elif isinstance(priors, str):
        if priors != "uniform":
            raise TextnbError(f"priors is {priors!r}; give 'uniform' or a probability for each label")
        shares = np.ones(len(labels))
    elif isinstance(priors, Mapping):
        given = {label_name(label): share for label, share in priors.items()}
        if missing := [name for name in labels.names if name not in given]:
            raise TextnbError(f"the priors lack the label {missing[0]!r}; give a probability for each label")
        shares = np.array([given[name] for name in labels.names], np.float64)
    else:
        shares = np.array(priors, np.float64)
    if shares.shape != (len(labels),) or not (np.isfinite(shares).all() and shares.min() >= 0 and shares.any()):
        raise TextnbError(f"the priors must be {len(labels)} probabilities, for {', '.join(labels.names)}")
    with np.errstate(divide="ignore"):
        logs: Floats = np.log(shares / shares.sum())
    return logs


def by_label(priors: Priors, labels: Labels) -> Priors:
    """Priors that still hold where a label is missing, as it may be without a fold."""
    if priors is None or isinstance(priors, str):
        return priors
    return dict(zip(labels.names, np.exp(log_priors(priors, labels, np.ones(len(labels)))), strict=True))


def priors_to_json(priors: Priors) -> str | dict[str, float] | list[float] | None:
    if isinstance(priors, Mapping):
        return {label_name(label): float(share) for label, share in priors.items()}
    return priors if priors is None or isinstance(priors, str) else list(map(float, priors))


def checked_alpha(alpha: object) -> float:
    if not isinstance(alpha, numbers.Real) or not 0 <= float(alpha) <= 1e100:
        raise TextnbError(f"alpha is {alpha!r}; give a number from 0")
    return float(alpha)


def impossible(scores: Floats) -> Array:
    """Marks the documents that no label could have produced, which only happens without smoothing."""
    return np.asarray(np.isneginf(scores).all(axis=1))


def log_normalised(scores: Floats) -> Floats:
    """Bayes' rule in log space: divide each row by its sum. Every row must have a finite score."""
    shifted = scores - scores.max(axis=1, keepdims=True)
    logs: Floats = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return logs


def log_sigmoid(log_odds: Floats) -> Floats:
    """From log odds to a log probability."""
    logs: Floats = np.minimum(log_odds, 0) - np.log1p(np.exp(-np.abs(log_odds)))
    return logs


def odds(log_one: Floats, log_other: Floats) -> Floats:
    """What rules out both labels says nothing between them."""
    with np.errstate(invalid="ignore"):
        return np.where(log_one == log_other, 0.0, log_one - log_other)
