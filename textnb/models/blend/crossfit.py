"""Scores for documents from counts that lack them, which subtraction gives without any retraining.

Leaving out one document at a time would make its own label the only one that is short of counts, and a blend
can learn to read that. So whole folds are left out, each with its share of every label.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from textnb.examples import Targets
from textnb.models.blend.excerpt import Excerpt
from textnb.models.blend.members import WORDS
from textnb.models.blend.mixture import Mixture, fitted_mixture
from textnb.models.blend.sample import Budget, Sample
from textnb.models.blend.scoresheet import Rows, Scoresheet, scored_rows
from textnb.models.blend.scoring import Scaling, best_views, plain_weights, summed
from textnb.models.outcomes import Outcomes
from textnb.models.probability import log_normalised
from textnb.support.arrays import Array, Flags, Floats
from textnb.support.threads import in_order, single_threaded_algebra

FOLDS = 5
# Judging a document costs less than fitting to it, and a precision threshold needs more of them.
BLEND_BUDGET = Budget(documents=30_000, entries=20_000_000)
FIT_BUDGET = Budget(documents=20_000, entries=7_000_000)
QUICK_BUDGET = Budget(documents=3_000, entries=1_500_000)
_MOST_SCORES = 60_000_000  # documents × labels within a budget
_SCORES_AT_ONCE = 1 << 20


def within(budget: Budget, label_count: int) -> Budget:
    return budget._replace(documents=min(budget.documents, _MOST_SCORES // label_count))


@single_threaded_algebra()
def mixture_of(sheet: Scoresheet) -> Mixture:
    return fitted_mixture(sheet.contests(), list(sheet.sizes), len(sheet.sizes))[0]


class Crossfit(NamedTuple):
    table: Excerpt
    sample: Sample
    svm_sums: Array | None = None  # for hybrid: rows by labels, and out of fold already

    @single_threaded_algebra()
    def scored(self, sizes: Mapping[str, float]) -> Scoresheet:
        """The first rows, each scored by the counts without its fifth. `sizes` are the table's."""
        return self._scored(self.sample.head(within(FIT_BUDGET, len(sizes))), sizes, in_order)

    @single_threaded_algebra()
    def judged(self, tenths: Array, prior_shift: Floats, mixture: Mixture | None = None) -> tuple[Outcomes, Flags]:
        """Each row as judged by the counts without its tenth, and whether they knew no word of it.

        Unless a mixture is given, one is fitted with no trace of the row's fifth.
        """

        def judge(fifth: int) -> list[tuple[Array, Outcomes, Flags]]:
            own = mixture or self._mixture_without(tenths % FOLDS == fifth)
            parts = (np.flatnonzero(tenths == tenth) for tenth in (fifth, fifth + FOLDS))
            return [(rows, *self._judged(rows, own, prior_shift)) for rows in parts if len(rows)]

        parts = [part for parts in in_order(judge, np.unique(tenths % FOLDS)) for part in parts]
        rows, outcomes, unsure = zip(*parts, strict=True)
        order = np.argsort(np.concatenate(rows))
        return Outcomes.joined(outcomes).take(order), np.concatenate(unsure)[order]

    def _mixture_without(self, absent: Flags) -> Mixture:
        labels = self.sample.labels.names
        if not len(places := self.sample.head(within(QUICK_BUDGET, len(labels)), ~absent)):
            return Mixture.plain()
        sizes = dict(zip(labels, self.table.documents / self.table.unit, strict=True))
        return mixture_of(self._scored(places, sizes, map, self.sample.take(absent)))

    def _scored(
        self,
        places: Array,
        sizes: Mapping[str, float],
        each: Callable[..., Iterable[Rows]],
        absent: Sample | None = None,
    ) -> Scoresheet:
        """`each` is `map`, or its threaded form."""
        sample = self.sample.take(places)
        table, matrix = self.table.around(sample.matrix, absent)
        sample, folds = replace(sample, matrix=matrix), sample.folds(FOLDS)

        def score(inside: Array) -> Rows:
            fold = sample.take(inside)
            svm_sums = None if self.svm_sums is None else self.svm_sums[places[inside]]
            rows = scored_rows(*table.around(fold.matrix, fold), fold.codes, svm_sums)
            return rows._replace(
                weights=rows.weights * fold.rows["weight"] * fold.rows["copies"],
                fingerprints=fold.rows["fingerprint"],
                labelled=fold.labelled(),
                fair=fold.witnesses(),
            )

        parts = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        return Scoresheet(sizes, Rows.joined(list(each(score, parts))))

    def _judged(self, rows: Array, mixture: Mixture, prior_shift: Floats) -> tuple[Outcomes, Flags]:
        fold, labels = self.sample.take(rows), self.sample.labels
        rest, matrix = self.table.around(fold.matrix, fold)
        weights, outcomes, step = plain_weights(rest.blended(mixture)), [], max(_SCORES_AT_ONCE // len(labels), 1)
        for block in (slice(start, start + step) for start in range(0, len(rows), step)):
            words = matrix if len(rows) <= step else matrix[block]
            sums = summed(weights, words)
            if self.svm_sums is not None:
                sums += mixture.svm_share * self.svm_sums[rows[block]]
            logs = log_normalised(Scaling.of(rest, mixture, labels, prior_shift).applied(sums, words).scores)
            outcomes.append(Outcomes.of(labels, logs, Targets.of(labels, fold.codes[block])))
        return Outcomes.joined(outcomes), best_views(matrix, rest.views) != WORDS
