"""Telling a real gap between two models from luck, by any metric.

Each metric gives every document a credit. The credits' mean is the metric, and their spread is its sampling noise.
Where the metric is no plain mean, a credit is the metric plus that document's influence on it.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import betainc

from textnb.errors import TextnbError
from textnb.evaluation.metrics import f1_parts, log_likelihoods, micro_f1, share_beaten
from textnb.models.outcomes import Outcomes
from textnb.support.arrays import Array, Floats, Matrix

_RESAMPLES = 200


def _accuracy(outcomes: Outcomes) -> Floats:
    return outcomes.right.astype(float)


def _balanced_accuracy(outcomes: Outcomes) -> Floats:
    if outcomes.sets:
        return _mean_of_ratios(outcomes.sets.hits().astype(float), outcomes.sets.truth.astype(float))
    return _with_labels_alike(_accuracy(outcomes), outcomes.truth)


def _micro_f1(outcomes: Outcomes) -> Floats:
    (hits, mentions), f1 = f1_parts(outcomes), micro_f1(outcomes)
    credits: Floats = f1 + (hits - f1 * mentions) / (mentions.mean() or 1)
    return credits


def _mean_of_ratios(parts: Matrix, wholes: Matrix) -> Floats:
    """Credits for the mean over labels of a part's share of a whole. Both are documents by labels."""
    totals = wholes.sum(axis=0)
    scales = 1 / np.maximum(totals, 1)
    ratios = parts.sum(axis=0) * scales
    influence = parts @ scales - wholes @ (ratios * scales)
    credits: Floats = (ratios.sum() + parts.shape[0] * influence) / max(np.count_nonzero(totals), 1)
    return credits


def _macro_f1(outcomes: Outcomes) -> Floats:
    if sets := outcomes.sets:
        return _mean_of_ratios(2.0 * sets.hits(), sets.truth.astype(float) + sets.predicted.astype(bool))
    truth, predicted, right = outcomes.truth, outcomes.predicted, outcomes.right
    mentions = np.bincount(np.concatenate([truth, predicted]))
    f1 = 2 * np.bincount(truth, right, len(mentions)) / np.maximum(mentions, 1)
    influence = (right - f1[truth]) / mentions[truth] + (right - f1[predicted]) / mentions[predicted]
    credits: Floats = (f1.sum() + len(truth) * influence) / np.count_nonzero(mentions)
    return credits


def _roc_auc(outcomes: Outcomes) -> Floats:
    """DeLong's placements: the share of the other label's documents that each is ranked rightly against."""
    if outcomes.sets or len(outcomes.labels) != 2 or np.ptp(outcomes.truth) == 0:
        raise TextnbError("roc-auc needs documents of exactly two labels, one each; choose another metric")
    placements = np.empty(len(outcomes.truth))
    for label, scores in enumerate([-outcomes.log_odds, outcomes.log_odds]):
        own = outcomes.truth == label
        placements[own] = share_beaten(scores[own], scores[~own])
    area = placements.mean()
    credits: Floats = area + 2 * (_with_labels_alike(placements, outcomes.truth) - area)
    return credits


def _with_labels_alike(values: Floats, truth: Array) -> Floats:
    """Credits for the mean over labels of each label's mean value."""
    sizes = np.bincount(truth)
    means = np.bincount(truth, values) / np.maximum(sizes, 1)
    credits: Floats = (means.sum() + len(truth) * (values - means[truth]) / sizes[truth]) / np.count_nonzero(sizes)
    return credits


# More credit is always better.
CREDITS: dict[str, Callable[[Outcomes], Floats]] = {
    "accuracy": _accuracy,
    "balanced-accuracy": _balanced_accuracy,
    "micro-f1": _micro_f1,
    "macro-f1": _macro_f1,
    "log-loss": log_likelihoods,
    "roc-auc": _roc_auc,
}


def p_value(gaps: Floats) -> float:
    """The two-sided chance of so large a total, were each of these independent gaps as likely to go either way.

    Gaps of one size make this McNemar's exact test. Unequal ones count as the number of equal gaps that would have
    the same total size and the same variance.
    """
    if not gaps.any():
        return 1.0
    unit = (gaps**2).sum() / np.abs(gaps).sum()
    fewer, more = sorted([gaps[gaps > 0].sum() / unit, -gaps[gaps < 0].sum() / unit])
    return min(1.0, 2 * float(betainc(more, fewer + 1, 0.5)))


def winners_accuracy(credits: Floats, right: Array, sizes: Array) -> float:
    """Pick the winner on resampled documents and measure it on the rest (Tsamardinos et al. 2018).

    Each row is a candidate, and each column the total over a group of copies. `right` and `sizes` are the
    parts of micro-F1, which with one label a document is the accuracy.
    """
    chance, count = np.random.default_rng(0), sizes.shape[1]
    hits, judged = 0.0, 0.0
    for _ in range(_RESAMPLES):
        drawn = np.bincount(chance.integers(count, size=count), minlength=count)
        winner, rest = (credits @ drawn.astype(float)).argmax(), drawn == 0
        hits, judged = hits + right[winner] @ rest, judged + sizes[winner] @ rest
    return float(hits / max(judged, 1))
