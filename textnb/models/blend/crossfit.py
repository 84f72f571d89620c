"""Scores for documents from counts that lack them, which subtraction gives without any retraining.

Leaving out one document at a time would make its own label the only one that is short of counts, and a blend
can learn to read that. So whole folds are left out, each with its share of every label.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from textnb.examples import Targets
from textnb.models.blend.excerpt import Excerpt
from textnb.models.blend.member_scores import SCORES, member_scores, mixed, scored_rows
from textnb.models.blend.members import WORDS
from textnb.models.blend.mixture import Mixture, fitted_mixtures
from textnb.models.blend.sample import Budget, Sample
from textnb.models.blend.scoresheet import Rows, Scoresheet
from textnb.models.blend.scoring import Scaling, best_views, plain_weights, summed
from textnb.models.folds import parts_of
from textnb.models.outcomes import Outcomes
from textnb.models.probability import log_normalised
from textnb.support.arrays import Array, Flags, Floats, Matrix, bounds_of
from textnb.support.sparse import no_entries
from textnb.support.threads import in_order, single_threaded_algebra

FOLDS = 10
BLEND_BUDGET = Budget(documents=30_000, entries=20_000_000)
LEARN_BUDGET = Budget(documents=20_000, entries=7_000_000)
QUICK_BUDGET = Budget(documents=3_000, entries=1_500_000)
_MOST_SCORES = 60_000_000  # documents × labels within a budget
_MOST_KEPT_SCORES = 30_000_000  # the members', between fitting and judging; more are worked out again
_SCORES_AT_ONCE = 1 << 20
_ENTRIES_AT_ONCE = 4_000_000  # in the folds that are being scored, whatever the number of cores
_WORTH_THREADS = 100_000  # entries, or scores; with fewer, threads mostly wait for each other
_MOST_CELLS_FOR_THREADS = 50_000_000  # with more, the weights of a single fold take half a gigabyte
_NO_CELLS = no_entries(0, 0)


def within(budget: Budget, label_count: int) -> Budget:
    return budget._replace(documents=min(budget.documents, _MOST_SCORES // label_count))


class _Fold(NamedTuple):
    """Some rows of the sample, and the counts without them."""

    places: Array
    table: Excerpt
    matrix: Matrix
    blocks: list[Array] | None = None  # the members' scores, if they are kept in place of the table's cells

    def sums(self, mixture: Mixture) -> Iterator[tuple[slice, Array]]:
        """Stretches of its rows, with their sums of the blended weights."""
        if self.blocks is not None:
            yield slice(None), np.concatenate([mixed(block, mixture.shares) for block in self.blocks], dtype=float)
            return
        weights = plain_weights(self.table.blended(mixture))
        step = max(_SCORES_AT_ONCE // len(self.table.documents), 1)
        for span in (slice(start, start + step) for start in range(0, len(self.places), step)):
            yield span, summed(weights, self.matrix[span])


class Crossfitted(NamedTuple):
    sheet: Scoresheet
    mixture: Mixture
    outcomes: Outcomes  # for each row of the sample, by counts and a mixture without its fold
    unsure: Flags  # those counts knew no word of it


class Crossfit(NamedTuple):
    table: Excerpt
    sample: Sample
    svm_sums: Array | None = None  # for hybrid: rows by labels, and out of fold already

    @single_threaded_algebra()
    def scored(self, sizes: Mapping[str, float]) -> Scoresheet:
        """Each row as scored by the counts without its fold. `sizes` are the table's."""
        return self._scored(sizes, parts_of(self.sample.folds(FOLDS)), keeping=False)[0]

    @single_threaded_algebra()
    def fitted(self, sizes: Mapping[str, float], folds: Array, prior_shift: Floats) -> Crossfitted:
        """A mixture fitted to the first rows, and how such a one does on each row. `folds` has each row's."""
        parts, count = parts_of(folds), len(self.sample.head(within(BLEND_BUDGET, len(sizes))))
        heads = [part[part < count] for part in parts]
        keeping = count == len(self.sample) and count * len(sizes) * SCORES <= _MOST_KEPT_SCORES
        sheet, kept = self._scored(sizes, [head for head in heads if len(head)], keeping=keeping)
        bounds = bounds_of([len(head) for head in heads])
        mixture, *without = (found for found, _ in fitted_mixtures(sheet.contests(), list(sizes), len(sizes), bounds))

        def judge(number: int) -> list[tuple[Outcomes, Flags]]:
            fold = kept[number] if keeping else self._fold(parts[number])
            return list(self._judged(fold, without[number], prior_shift))

        numbers, is_quick = range(len(parts)), keeping and count * len(sizes) < _WORTH_THREADS
        judged = map(judge, numbers) if is_quick else in_order(judge, numbers)
        outcomes, unsure = zip(*chain.from_iterable(judged), strict=True)
        order = np.argsort(np.concatenate(parts))
        return Crossfitted(sheet, mixture, Outcomes.joined(outcomes).take(order), np.concatenate(unsure)[order])

    @single_threaded_algebra()
    def judged(self, folds: Array, prior_shift: Floats, mixture: Mixture) -> Outcomes:
        """Each row as judged by this mixture, and the counts without its fold."""

        def judge(part: Array) -> Outcomes:
            return Outcomes.joined([found for found, _ in self._judged(self._fold(part), mixture, prior_shift)])

        parts = parts_of(folds)
        return Outcomes.joined(list(in_order(judge, parts))).take(np.argsort(np.concatenate(parts)))

    def _fold(self, places: Array) -> _Fold:
        return _Fold(places, *self.table.without(self.sample, places))

    def _scored(
        self, sizes: Mapping[str, float], parts: list[Array], *, keeping: bool
    ) -> tuple[Scoresheet, list[_Fold]]:
        """The sheet has the parts in turn."""

        def score(places: Array) -> tuple[Rows, _Fold | None]:
            fold = self._fold(places)
            blocks: Iterable[Array] = member_scores(fold.table, fold.matrix)
            if keeping:
                blocks = list(blocks)
                fold = fold._replace(table=fold.table._replace(cells=_NO_CELLS), blocks=blocks)
            svm_sums = None if self.svm_sums is None else self.svm_sums[places]
            rows = scored_rows(fold.table, fold.matrix, blocks, self.sample.codes[places], svm_sums)
            return rows, fold if keeping else None

        entries = self.sample.matrix.nnz
        if entries < _WORTH_THREADS or self.table.cells.nnz > _MOST_CELLS_FOR_THREADS:
            each: Callable[..., Iterable[tuple[Rows, _Fold | None]]] = map
        else:
            each = partial(in_order, most_waiting=1 + _ENTRIES_AT_ONCE * len(parts) // entries)
        scored, folds = zip(*each(score, parts), strict=True)
        rows, sample, order = Rows.joined(scored), self.sample, np.concatenate(parts)
        rows = rows._replace(
            weights=rows.weights * (sample.rows["weight"] * sample.rows["copies"])[order],
            fingerprints=sample.rows["fingerprint"][order],
            labelled=sample.labelled()[order],
            fair=sample.witnesses()[order],
        )
        return Scoresheet(sizes, rows), [fold for fold in folds if fold]

    def _judged(self, fold: _Fold, mixture: Mixture, prior_shift: Floats) -> Iterator[tuple[Outcomes, Flags]]:
        labels = self.sample.labels
        scaling = Scaling.of(fold.table, mixture, labels, prior_shift)
        for span, sums in fold.sums(mixture):
            places = fold.places[span]
            words = fold.matrix if len(places) == len(fold.places) else fold.matrix[span]
            if self.svm_sums is not None:
                sums += mixture.svm_share * self.svm_sums[places]
            logs = log_normalised(scaling.applied(sums, words).scores)
            targets = Targets.of(labels, self.sample.codes[places])
            yield Outcomes.of(labels, logs, targets), best_views(words, fold.table.views) != WORDS
