"""Fitting a judge to sheets of held-out shortlists, and choosing its cut-off."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from textnb.models.blend.fit import Calibration
from textnb.models.probability import log_sigmoid
from textnb.models.several.judge import Judge, signals
from textnb.models.several.logistic import Cases, logistic_regression
from textnb.models.several.sheet import Sheet
from textnb.support.arrays import Array, Floats
from textnb.support.threads import single_threaded_algebra

_MOST_BIASES = 200
_FLOOR = 0.02  # of a member's mean sum
_LEAST_SPREAD = 0.05  # of a signal, so that one that barely moves is not magnified
_HEAVIEST = 8  # times the median weight, so that a much-copied text does not decide the judge alone
_INFLATION = 0.12  # measured on counts that had grown or shrunk fourfold
_LEAST_CUT_OFF = 0.1
_DOUBT = 10  # right labels that are imagined beside the real ones, so that few documents leave the cut-off near a half


class Source(NamedTuple):
    """A sheet, and how far to go by it."""

    sheet: Sheet
    worth: float = 1.0
    is_typical: bool = True  # its labels are mixed as the model's are, so it can show each label's bias
    growth: float = 1.0  # the documents that the judge is for, over those in the counts that scored it


class Fitted(NamedTuple):
    judge: Judge
    held_out: list[Floats]  # for each source, the log odds of each place of each list by a fit without it


@single_threaded_algebra()
def fitted_judge(sources: Sequence[Source]) -> Fitted:
    """There is at least one source."""
    sheets, weights = [source.sheet for source in sources], _weights(sources)
    plain, names = Judge.plain(len(sheets[0].lists.margins)), _biased_labels(sources)
    means = np.concatenate([sheet.lists.sums.mean(axis=1) for sheet in sheets], axis=1).mean(axis=1, dtype=np.float64)
    plain = plain._replace(floors=np.maximum(_FLOOR * means, 1e-9))
    parts = [_cases(source, own, plain, names) for source, own in zip(sources, weights, strict=True)]
    cases = parts[0] if len(parts) == 1 else Cases._make(np.concatenate(it, axis=-1) for it in zip(*parts, strict=True))

    # The last signal is the constant. It stays, and takes up the others' means.
    glimpse = cases.signals[:, :: max(len(cases.truth) // 5_000, 1) | 1]
    centres, spreads = glimpse.mean(axis=1), np.hypot(glimpse.std(axis=1), _LEAST_SPREAD)
    centres[-1], spreads[-1] = 0, 0.2
    np.divide(np.subtract(cases.signals, centres[:, None], out=cases.signals), spreads[:, None], out=cases.signals)
    documents = sum(own.sum() for own in weights)
    found = logistic_regression(cases, len(names), ridge=1 + 1_000 / (documents + 20))
    shares = found.shares / spreads
    shares[-1] -= shares @ centres

    missed = sum(float(own @ sheet.answers.missed) for sheet, own in zip(sheets, weights, strict=True))
    expected = sum(own @ _unlisted_priors(sheet) for sheet, own in zip(sheets, weights, strict=True))
    judge = plain._replace(
        shares=plain.shares + shares,
        biases=dict(zip(names, found.biases.tolist(), strict=True)),
        off_list=float((missed + plain.off_list) / (expected + 1)),
        cut_off=_cut_off(found.held_out, cases, missed),
        places=max(plain.places, *(len(sheet.lists.codes) for sheet in sheets)),
    )
    held_out = np.split(found.held_out, np.cumsum([len(part.truth) for part in parts])[:-1])
    return Fitted(judge, [own.reshape(sheet.lists.codes.shape) for own, sheet in zip(held_out, sheets, strict=True)])


def inflation(growth: float) -> float:
    """What counts that have grown by this factor still add to every label's log odds, once they are scaled back."""
    return _INFLATION * math.log(growth)


def calibration_of(sheet: Sheet, log_odds: Floats, judge: Judge) -> Calibration:
    """An entry for each label that the sheet's fair documents were given."""
    probabilities = np.exp(log_sigmoid(log_odds))
    cut_offs = judge.cut_offs(np.array(list(sheet.sizes.values())) + 0.5)[sheet.lists.codes]
    given = (probabilities > cut_offs) & sheet.answers.fair & (sheet.lists.lengths > 0)
    unsure = np.broadcast_to(sheet.lists.unsure, given.shape)
    return Calibration(probabilities[given], sheet.answers.truth[given], unsure[given])


def _weights(sources: Sequence[Source]) -> list[Floats]:
    """For each source, those of its documents. The best source's have a mean near 1."""
    usual = np.median(np.concatenate([source.sheet.answers.weights for source in sources]))
    best = max(source.worth for source in sources)
    return [
        np.minimum(sheet.answers.weights / usual, _HEAVIEST) * (sheet.lists.lengths > 0) * worth / best
        for sheet, worth, *_ in sources
    ]


def _biased_labels(sources: Sequence[Source]) -> list[str]:
    """Those that are most often true have a bias each."""
    found = Counter[str]()
    for sheet in (source.sheet for source in sources if source.is_typical):
        times = np.bincount(sheet.lists.codes[sheet.answers.truth], minlength=len(sheet.sizes))
        found.update(dict(zip(sheet.sizes, times.tolist(), strict=True)))
    return [name for name, _ in found.most_common(_MOST_BIASES)]


def _cases(source: Source, weights: Floats, plain: Judge, names: Sequence[str]) -> Cases:
    """A row for each place of each list. What is fitted is a correction to the plain judge."""
    sheet = source.sheet
    places: Mapping[str, int] = {name: place for place, name in enumerate(names)} if source.is_typical else {}
    groups = np.array([places.get(name, len(names)) for name in sheet.sizes], np.int32)[sheet.lists.codes]
    flat = signals(sheet.lists, plain.floors).reshape(len(plain.shares), -1)
    each = np.tile(weights.astype(np.float32), len(groups))
    offsets = plain.shares.astype(np.float32) @ flat + np.float32(inflation(source.growth))
    return Cases(flat, offsets, groups.ravel(), sheet.answers.truth.ravel(), each)


def _unlisted_priors(sheet: Sheet) -> Array:
    """For each document, how many labels that are not on its list would be true by chance."""
    unlisted: Array = sum(sheet.sizes.values()) / sheet.documents - np.exp(sheet.lists.log_priors).sum(axis=0)
    return np.maximum(unlisted, 0)


def _cut_off(log_odds: Floats, cases: Cases, missed: float) -> float:
    """For calibrated probabilities, the cut-off with the best F1 is half of that F1 (Lipton et al. 2014).

    That is steadier than the place of the peak itself, around which F1 is flat.
    """
    rows = np.flatnonzero(log_odds > np.log(_LEAST_CUT_OFF / (1 - _LEAST_CUT_OFF)))
    rows = rows[np.argsort(-log_odds[rows], kind="stable")]
    weights, true = cases.weights[rows].astype(np.float64), cases.weights @ cases.truth + missed
    hits, given = (np.append(0, np.cumsum(amounts)) + _DOUBT for amounts in (weights * cases.truth[rows], weights))
    return max(float((hits / (given + true + _DOUBT)).max()), _LEAST_CUT_OFF)
