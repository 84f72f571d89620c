"""Fitting a blend again with no documents at hand, from the scoresheets of those that came before.

Each sheet was scored on counts of its own sizes, so it has biases of its own, and tells only how to share out the
members. The biases for today's counts come from today's sheet and from mock documents.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from textnb.models.blend.crossfit import FOLDS
from textnb.models.blend.excerpt import Excerpt
from textnb.models.blend.fit import LEAST_SIZE, Calibration, Fit, side_by_side
from textnb.models.blend.history import freshness
from textnb.models.blend.mixture import Mixture, fitted_mixtures
from textnb.models.blend.mock import mock_rows
from textnb.models.blend.regression import Contests, softmax, tempering
from textnb.models.blend.scoresheet import LEAST_WORTH, Rows, Scoresheet
from textnb.models.memory import Memory
from textnb.support.arrays import Floats, bounds_of
from textnb.support.threads import single_threaded_algebra

_MOCK_WEIGHT = 200  # in all, as a number of real documents
_HALVING = 2_000  # real documents that halve it
_MOST_MOCK_WEIGHT = 0.15  # of each
_MOCKS_TO_A_REAL = 3
_LEAST_FRESHNESS = 0.2
_MOST_MIX_GAP = 0.15  # the share of a sheet's rows that would have to change label


@single_threaded_algebra()
def refitted(memory: Memory, table: Excerpt, sheets: Sequence[Scoresheet], prior_shift: Floats) -> Fit:
    """`table` has the memory's counts, at their own sizes."""
    fit, parts, vouching = Fit.plain(memory), list[Contests](), dict[int, Scoresheet]()
    sizes, bias_count = fit.sizes, len(fit.sizes)
    for sheet in sheets:
        if (weight := sheet.worth(sizes)) < LEAST_WORTH:
            continue
        if _can_vouch(sheet, sizes, memory):
            vouching[sum(len(part.weights) for part in parts)] = sheet
        part = sheet.contests(lopsided=True)
        if not sheet.has_sizes(sizes):
            part = part._replace(codes=part.codes + bias_count)
            bias_count += len(sheet.sizes)
        parts.append(part._replace(weights=part.weights * weight))
    real_rows, real_weight = sum(len(it.weights) for it in parts), sum(it.weights.sum() for it in parts)
    if mocks := mock_rows(table, 1 + int(np.count_nonzero(np.diff(memory.fingerprints)))):
        part = _every_label(sizes, mocks, sheets).contests(lopsided=True)
        in_all = _MOCK_WEIGHT / (1 + real_weight / _HALVING)
        parts.append(part._replace(weights=part.weights * min(in_all / len(part.weights), _MOST_MOCK_WEIGHT)))
    if not parts:
        return fit
    contests = Contests.joined(parts)
    if real_weight:  # rows that are worth less than others are still evidence, and a fit with little is timid
        contests = contests._replace(weights=contests.weights * min(real_rows / real_weight, 2))
    shifts = dict(zip(sizes, np.maximum(prior_shift, -1e3), strict=True))
    mixture, calibration = _fitted_and_judged(contests, bias_count, vouching, shifts)
    return fit._replace(mixture=mixture, calibration=calibration)


def _every_label(sizes: Mapping[str, float], mocks: Sequence[Rows], sheets: Sequence[Scoresheet]) -> Scoresheet:
    """Today's real rows, if their labels are too few to count alone, and mocks. Each label weighs the same."""
    real = [sheet.rows for sheet in sheets if sheet.has_sizes(sizes) and sheet.variety() < 0.5]
    rows = Rows.joined([*mocks, *(rows._replace(weights=np.sign(rows.weights) * _MOCKS_TO_A_REAL) for rows in real)])
    by_label = np.maximum(np.bincount(rows.codes[0], rows.weights), 1)
    return Scoresheet(sizes, rows._replace(weights=rows.weights / by_label[rows.codes[0]]))


def _fitted_and_judged(
    contests: Contests, bias_count: int, vouching: Mapping[int, Scoresheet], prior_shifts: Mapping[str, float]
) -> tuple[Mixture, Calibration]:
    """The sheets' fair rows are judged, each by a mixture without its fold. A key is where a sheet's rows start."""
    if not vouching:
        return fitted_mixtures(contests, list(prior_shifts), bias_count)[0][0], Calibration()
    folds, unsure = np.full(len(contests.weights), FOLDS), np.zeros(len(contests.weights), np.bool_)
    shifts, truth = np.zeros(contests.codes.shape), np.zeros(len(folds), np.int32)
    places = {name: place for place, name in enumerate(prior_shifts)}
    for start, sheet in vouching.items():
        rows, span = sheet.rows, slice(start, start + sheet.length)
        folds[span], unsure[span] = np.where(rows.fair, (rows.fingerprints % FOLDS).astype(int), FOLDS), rows.unsure
        shifts[: len(rows.codes), span] = np.array([prior_shifts[name] for name in sheet.sizes])[rows.codes]
        truth[span] = np.array([places[name] for name in sheet.sizes])[rows.codes[0]]

    order, bounds = np.argsort(folds, kind="stable"), bounds_of(np.bincount(folds, minlength=FOLDS)[:FOLDS])
    whole, *without = fitted_mixtures(contests.take(order), list(prior_shifts), bias_count, bounds)

    def judge(fold: int) -> Calibration:
        inside, (mixture, biases) = np.flatnonzero(folds == fold), without[fold]
        judged = contests.take(inside)
        logits = judged.logits(mixture.shares.ravel(), biases)
        logits = logits * tempering(logits.max(axis=0), mixture.temper) + shifts[:, inside]
        chances = softmax(logits, judged.crowds)[0] / np.maximum(judged.crowds, 1)
        right = logits[0] > logits[1:].max(axis=0)
        return Calibration(chances.max(axis=0), right, unsure[inside], truth[inside], chances[0], tuple(places))

    return whole[0], Calibration.joined([judge(fold) for fold in range(FOLDS)])


def _can_vouch(sheet: Scoresheet, sizes: Mapping[str, float], memory: Memory) -> bool:
    """Whether its rows stand for the documents to come, and were scored on counts like today's but no better."""
    if memory.machine_taught or freshness(sheet.sizes, sizes) < _LEAST_FRESHNESS:
        return False
    then, now = side_by_side(sheet.sizes, sizes)
    if not (then.all() and now.all()) or (now + 2 < LEAST_SIZE * (then + 2)).any():
        return False
    found = np.bincount(sheet.rows.codes[0, sheet.rows.fair], minlength=len(sizes))
    expected = np.array([sizes[name] for name in sheet.sizes]) / now.sum() * found.sum()
    gap = np.maximum(np.abs(found - expected) - np.sqrt(expected), 0).sum() / 2  # beyond what chance gives
    picked = len(memory.picked) / len(memory.fingerprints)  # these change the counts' mix, but not the corpus's
    return bool(gap < (_MOST_MIX_GAP + picked) * found.sum())
