"""What a random sample of checked rows says of a corpus. Plain functions of arrays, with no model and no files.

The rows must be drawn at random from the corpus, and the model must not have learnt them. Nothing else is assumed.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from textnb.support.arrays import Array, Flags, Floats

RISK = 0.05  # that a bound or an interval is wrong


class Interval(NamedTuple):
    """A fraction with its 95% interval. The estimate is NaN where no row bears on it."""

    estimate: float
    low: float
    high: float


def proportion(hits: int, rows: int) -> Interval:
    """With Clopper and Pearson's exact interval."""
    low, high = _lower_bounds(np.array([hits, rows - hits]), rows, RISK / 2).tolist()
    return Interval(hits / rows if rows else math.nan, low, 1 - high)


def least_confidence(confidence: Floats, right: Flags, unsure: Flags, precision: float) -> float | None:
    """The lowest threshold from which, with 95% confidence, that share of the labels is right; None if there is none.

    Parameters
    ----------
    confidence, right, unsure : for each row; an unsure row is never accepted
    precision : a share above 0 and below 1
    """
    thresholds = np.unique(confidence[~unsure])
    rows, hits = (sums_from(thresholds, confidence[~unsure], each[~unsure]) for each in (np.ones(len(right)), right))
    proved = proves(hits, rows, precision, len(right))
    return float(thresholds[proved][0]) if proved.any() else None


def sums_from(thresholds: Floats, confidence: Floats, amounts: Array) -> Floats:
    """For each threshold, the sum of the amounts of the rows whose confidence reaches it."""
    order = np.argsort(-confidence)
    sums: Floats = np.append(0.0, np.cumsum(amounts[order]))[np.searchsorted(-confidence[order], -thresholds, "right")]
    return sums


def proves(hits: Floats, rows: Floats, precision: float, sample_size: int) -> Flags:
    """Whether so many right of so many accepted prove the precision, by Wald's sequential test.

    It weighs the precision against a better one: the least that half of the sample could prove. Going down the rows
    from the surest, the odds of the better one reach 20 to 1 by luck with a chance of at most 5% in all. So every
    threshold may be tried, and the risk need not be shared among them.
    """
    better = 1 - (1 - precision) * np.linspace(0.999, 1e-6, 1000)
    for_hit, for_miss = np.log(better / precision), np.log((1 - better) / (1 - precision))
    expected = sample_size / 2 * (better * for_hit + (1 - better) * for_miss)
    chosen = min(int(np.searchsorted(expected, -math.log(RISK))), len(better) - 1)
    proved: Flags = hits * for_hit[chosen] + (rows - hits) * for_miss[chosen] >= -math.log(RISK)
    return proved


def rows_needed(share: float) -> int:
    """The fewest rows that can prove a precision or a recall, if they have no mistake."""
    return math.ceil(math.log(RISK) / math.log(share))


def least_probability(probabilities: Floats, recall: float) -> float | None:
    """The highest cut-off that, with 95% confidence, that share of a label's rows reaches; None if they are too few.

    Parameters
    ----------
    probabilities : the model's probability of the label, for each row that truly has it
    recall : a share above 0 and below 1
    """
    enough = _lower_bounds(np.arange(1, len(probabilities) + 1), len(probabilities), RISK) >= recall
    return float(np.sort(probabilities)[::-1][enough][0]) if enough.any() else None


def precisions(truth: Array, predicted: Array, accepted: Flags, labels: Sequence[str]) -> dict[str, Interval]:
    """For each label, the share of the rows accepted with it that truly have it. The arrays hold labels' names."""
    return {label: _share_of(truth == label, among=accepted & (predicted == label)) for label in labels}


def recalls(truth: Array, predicted: Array, accepted: Flags, labels: Sequence[str]) -> dict[str, Interval]:
    """For each label, the share of the rows that truly have it that were accepted with it."""
    return {label: _share_of(accepted & (predicted == label), among=truth == label) for label in labels}


def shares(truth: Array, predicted: Array, counts: Mapping[str, int]) -> dict[str, Interval]:
    """Each label's share of a corpus in which the model gave each label to `counts` rows.

    The counts are corrected by the sample, as in prediction-powered inference: it says how many of the rows that were
    given a label have it, and how many of the other rows. A good model narrows the interval; a bad one does no harm.
    Labels that the model lacks get a share too. With no model, give every row one prediction, such as "".
    """
    total, accuracy = max(sum(counts.values()), 1), _share_of(truth == predicted, among=np.ones(len(truth), np.bool_))
    found = {}
    for label in dict.fromkeys([*counts, *truth.tolist()]):
        given, has_it = predicted == label, truth == label
        parts = np.array([_share_of(has_it, among=given), _share_of(has_it, among=~given)])
        estimates = np.where(np.isnan(parts[:, 0]), [accuracy.estimate, 0], parts[:, 0])
        weight = counts.get(label, 0) / total
        weights = np.array([weight, 1 - weight])
        below, above = np.linalg.norm(weights * (parts[:, 1:].T - estimates), axis=1)  # independent errors add so
        found[label] = weights @ estimates, below, above
    whole = sum(estimate for estimate, _, _ in found.values()) or 1
    return {
        label: around(estimate / whole, estimate - below, estimate + above)
        for label, (estimate, below, above) in found.items()
    }


def around(estimate: float, low: float, high: float) -> Interval:
    """An interval that holds the estimate, within 0 and 1."""
    return Interval(*np.clip([estimate, min(low, estimate), max(high, estimate)], 0, 1).tolist())


def _share_of(hits: Flags, *, among: Flags) -> Interval:
    return proportion(int(np.count_nonzero(hits & among)), int(np.count_nonzero(among)))


def _lower_bounds(hits: Array, rows: int, risk: float) -> Floats:
    from scipy.special import betaincinv  # it is slow to import, and most runs do without

    return np.where(hits > 0, betaincinv(np.maximum(hits, 1), rows - hits + 1, risk), 0)
