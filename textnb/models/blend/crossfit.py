"""Scores for documents from counts that lack them, which subtraction gives without any retraining.

Leaving out one document at a time would make its own label the only one that is short of counts, and a blend
can learn to read that. So whole folds are left out, each with its share of every label.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from textnb.models.blend.excerpt import Excerpt
from textnb.models.blend.members import WORDS
from textnb.models.blend.mixture import Mixture, fitted_mixture
from textnb.models.blend.sample import Budget, Sample
from textnb.models.blend.scoring import best_views, learnt_log_priors, length_factors, plain_weights, scaled, summed
from textnb.models.probability import log_normalised
from textnb.support.arrays import Array, Flags, Floats
from textnb.support.threads import in_order, single_threaded_algebra

FOLDS = 5
# Judging a document costs less than fitting to it, and a precision threshold needs more of them.
BLEND_BUDGET = Budget(documents=30_000, entries=20_000_000)
_FIT_BUDGET = Budget(documents=20_000, entries=7_000_000)
QUICK_BUDGET = Budget(documents=3_000, entries=1_500_000)
_MOST_SCORES = 1_200_000  # documents × labels in one regression


class Judged(NamedTuple):
    log_probabilities: Floats  # documents by labels
    unsure: Flags  # no known word

    @classmethod
    def empty(cls, sample: Sample) -> "Judged":
        return cls(np.empty((len(sample), len(sample.labels))), np.empty(len(sample), np.bool_))


@single_threaded_algebra()
def fit(table: Excerpt, sample: Sample, svm_sums: Array | None) -> Mixture:
    """`svm_sums`, for hybrid, are out of fold already: the sample's rows by labels."""
    return _fit(table, sample, svm_sums, sample.head(_within(_FIT_BUDGET, sample)), in_order)


@single_threaded_algebra()
def held_out(table: Excerpt, sample: Sample, svm_sums: Array | None, tenths: Array) -> Judged:
    """Each row as judged by counts made without its tenth of the rows, and a blend made without its fifth."""
    found = Judged.empty(sample)

    def judge(fold: int) -> None:
        outside = tenths % FOLDS != fold
        parts = [np.flatnonzero(tenths == tenth) for tenth in (fold, fold + FOLDS)]
        places = sample.head(_within(QUICK_BUDGET, sample), outside)
        mixture = _fit(table, sample, svm_sums, places, map, absent=sample.take(~outside))
        for rows in filter(len, parts):
            _judge(table, sample, svm_sums, mixture, rows, found)

    list(in_order(judge, np.unique(tenths % FOLDS)))
    return found


@single_threaded_algebra()
def judged(table: Excerpt, sample: Sample, mixture: Mixture, folds: Array) -> Judged:
    """The same with one blend for all, which is enough to rank the rows by."""
    found = Judged.empty(sample)
    parts = (np.flatnonzero(folds == fold) for fold in np.unique(folds))
    list(in_order(lambda rows: _judge(table, sample, None, mixture, rows, found), parts))
    return found


def _judge(
    table: Excerpt, sample: Sample, svm_sums: Array | None, mixture: Mixture, rows: Array, found: Judged
) -> None:
    judged = sample.take(rows)
    rest, matrix = table.around(judged.matrix, judged)
    sums = summed(plain_weights(rest.blended(mixture)), matrix)
    if svm_sums is not None:
        sums += mixture.svm_share * svm_sums[rows]
    found.log_probabilities[rows] = log_normalised(scaled(sums, matrix, rest, mixture, sample.labels).scores)
    found.unsure[rows] = best_views(matrix, rest.views) != WORDS


def _fit(
    table: Excerpt,
    sample: Sample,
    svm_sums: Array | None,
    places: Array,
    each: Callable[..., Iterable[Array]],
    absent: Sample | None = None,
) -> Mixture:
    """Fit on the rows at `places`. `each` is `map`, or its threaded form."""
    if not len(places):
        return Mixture.plain()
    sample = sample.take(places)
    table, matrix = table.around(sample.matrix, absent)
    sample, folds = replace(sample, matrix=matrix), sample.folds(FOLDS)
    usable = np.empty(len(sample), np.bool_)

    def score(inside: Array) -> Array:
        fold = sample.take(inside)
        rest, matrix = table.around(fold.matrix, fold)
        scores, lengths = rest.member_scores(matrix), length_factors(matrix, rest.views).astype(np.float32)
        if svm_sums is not None:
            scores = np.dstack([scores, svm_sums[places[inside]]])
        usable[inside] = (rest.documents[fold.codes] > 0) & (lengths > 0)
        weighed: Array = (scores * lengths[:, None, None])[usable[inside]]
        return weighed

    parts = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    scores = np.concatenate(list(each(score, parts)))
    rows = sample.rows[np.concatenate([inside[usable[inside]] for inside in parts])]
    return fitted_mixture(
        scores, sample.labels, rows["code"], rows["weight"] * rows["copies"], learnt_log_priors(table)
    )


def _within(budget: Budget, sample: Sample) -> Budget:
    return budget._replace(documents=max(min(budget.documents, _MOST_SCORES // len(sample.labels)), 1))
