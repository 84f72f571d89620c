"""auto and hybrid for several labels a document: the counts shortlist a few labels, and a judge weighs each."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from textnb.encoded import Encoded, Terms
from textnb.errors import TextnbError
from textnb.models.blend import members as views
from textnb.models.blend.base import Blend, calibration_sample
from textnb.models.blend.crossfit import QUICK_BUDGET
from textnb.models.blend.fit import Calibration
from textnb.models.blend.history import History
from textnb.models.blend.sample import Budget, Sample
from textnb.models.blend.scoring import length_factors, plain_weights, summed
from textnb.models.blend.svm import SVM_BUDGET, fitted_svm, svm_from_saved, svm_head
from textnb.models.folds import Folds
from textnb.models.memory import Memory
from textnb.models.outcomes import Outcomes
from textnb.models.protocol import Change, ChangeKind, HeldOut, Odds
from textnb.models.several.base import AgainstRest, above
from textnb.models.several.fit import Fit, refitted
from textnb.models.several.fitting import Source, fitted_judge, inflation
from textnb.models.several.members import MEMBERS, Shortlists, Weighed, smoothed_log_priors
from textnb.models.several.sheet import Sheet
from textnb.models.weights import Weights
from textnb.support.arrays import Array, Floats, Matrix
from textnb.support.sparse import row_of_each_entry
from textnb.support.threads import cached

_BUDGET = Budget(documents=12_000, entries=7_000_000)
_FOLDS = 5
_ROWS_AT_ONCE = 2_048


@dataclass(frozen=True, eq=False, kw_only=True)
class BlendAgainstRest(Blend[Fit, Sheet], AgainstRest):
    @property
    def cut_offs(self) -> Floats:
        return self._fit.judge.cut_offs(np.exp(self._smoothed_priors)) if len(self.labels) else super().cut_offs

    @property
    def calibration(self) -> Calibration:
        """It has an entry for each label that was given to a held-out document."""
        return self._fit.calibration

    @property
    def counting(self) -> Hashable:
        return self.name, "against the rest"

    def sample_budget(self, kind: ChangeKind) -> Budget | None:
        return None if kind == "forget" else SVM_BUDGET if self.is_hybrid else _BUDGET

    def fitted(self, memory: Memory, change: Change) -> Self:
        if self.priors is not None:
            raise TextnbError(f"with several labels a document, {self.name} learns its priors; leave out --priors")
        model = super().fitted(memory, Change())
        if change.kind == "calibrate":
            return model._fitted_to(model._to_calibrate_on(calibration_sample(change.sample)))
        if change.kind != "train":
            return model._following(self.memory, change)
        assert change.sample is not None
        return model._fitted_to(change.sample.against(memory))

    def scores(self, encoded: Encoded) -> Floats:
        lists = self._shortlists(*self._weights_for(encoded.words), encoded.words)
        return self._spread_out(lists, self._fit.judge.parts(lists))

    def rows_at_once(self, *, with_terms: bool) -> int:
        return min(super().rows_at_once(with_terms=with_terms), _ROWS_AT_ONCE)

    def terms(self, encoded: Encoded, labels: Array, against: Array) -> Odds:
        """What a member's sum adds is shared among its features. A label that is not shortlisted has only a prior."""
        words, judge, everyone = encoded.words, self._fit.judge, np.arange(len(encoded))
        (weighed, rows), documents = self._weights_for(words), row_of_each_entry(words)
        lists = self._shortlists(weighed, rows, words)
        parts, is_listed = judge.parts(lists), (lists.codes == labels) & (lists.lengths > 0)
        added = (judge.by_member(parts) * is_listed).sum(axis=1, dtype=np.float64)
        sums = (np.concatenate([lists.sums, lists.margins]) * is_listed).sum(axis=1)
        weights = weighed.weights_of(rows.indices, labels[documents])
        if self.svm is not None and words.nnz:
            factors = length_factors(words, self._counts.views)[documents]
            weights = np.column_stack([weights, self.svm[words.indices, labels[documents]] * factors])
        rates = np.divide(added, sums, out=np.zeros_like(added), where=sums != 0)
        shares = np.einsum("em,me->e", weights, rates[: weights.shape[1], documents])
        priors = self._spread_out(lists, parts)[everyone, labels] - np.bincount(documents, shares, len(encoded))
        return Odds(priors, Terms(documents, words.indices, words.data, shares))

    def held_out(self, folds: Folds) -> HeldOut:
        examples, judged = folds.examples, folds.judged
        model = self._counting_all(folds)
        sample, svm_sums = Sample.whole(examples.encoded, examples.targets), None
        sample.rows["family"] = folds.families
        if self.is_hybrid:
            svm_sums = fitted_svm(sample, model._counts.views)[1][judged]
        sheet = Sheet.scored(model._counts, sample.take(judged), folds.fold_of[judged], svm_sums)
        judge, [listed] = fitted_judge([Source(sheet)])
        parts, step = [], model.rows_at_once(with_terms=False)
        cut_offs = judge.cut_offs(np.exp(model._smoothed_priors))
        for rows in np.split(np.arange(len(judged)), range(step, len(judged), step)):
            scores = judge.spread_out(sheet.take(rows).lists, listed[:, rows], model._smoothed_priors)
            parts.append(
                Outcomes.of_sets(model.labels, scores, above(scores, cut_offs), examples.targets[judged[rows]])
            )
        return HeldOut(Outcomes.joined(parts), folds.method)

    def facts(self) -> dict[str, Any]:
        right = self.calibration.right
        return super().facts() | {
            "members": [*MEMBERS, "SVM"] if self.is_hybrid else list(MEMBERS),
            "views": list(views.VIEWS),
            "held_out_labels_given": len(right),
            "held_out_precision": round(float(right.mean()), 4) if len(right) else None,
        }

    def from_saved(self, memory: Memory, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        svm = svm_from_saved(header, arrays, memory.counts)
        read_fit = partial(Fit.from_saved, svms=int(svm is not None))
        history = History.from_saved(header["blend"], arrays, read_fit, Sheet.from_saved)
        return replace(super().fitted(memory, Change()), history=history, svm=svm)

    def _fitted_to(self, sample: Sample) -> Self:
        """With a judge fitted to the sample, and an SVM if it needs one."""
        svm, svm_sums = self.svm, None
        if svm is None and self.is_hybrid and len(sample):
            svm, svm_sums = fitted_svm(sample := svm_head(sample), self._counts.views)
        head = sample.head(_BUDGET)
        kept = head[sample.take(head).unechoed(self.memory)]
        if not len(sample := sample.take(kept)):
            return replace(self, history=History((Fit.plain(self.memory, int(svm is not None)),)), svm=svm)
        if svm is not None:
            svm_sums = summed(plain_weights(svm), sample.matrix) if svm_sums is None else svm_sums[kept]
        sheet = Sheet.scored(self._counts, sample, sample.folds(_FOLDS), svm_sums)
        return self._with_first_fit(Fit.of(self.memory, [Source(sheet)], [True]), sheet, svm)

    def _sheet_of(self, new: Sample, suiting: Fit | None) -> Sheet:
        new = new.take(new.head(QUICK_BUDGET)) if suiting else new
        return Sheet.scored(self._counts, new, new.folds(_FOLDS), least_places=self._fit.judge.places)

    def _refitted(self, sheets: Sequence[Sheet]) -> Fit:
        return refitted(self.memory, sheets, self._fit.judge.places)

    def _shortlists(self, weighed: Weighed, rows: Matrix, words: Matrix) -> Shortlists:
        svm_sums = None if self.svm is None else summed(self._svm_weights, words)
        return weighed.shortlists(rows, self._fit.judge.places, svm_sums)

    def _spread_out(self, lists: Shortlists, parts: Array) -> Floats:
        return self._fit.judge.spread_out(lists, sum(parts) + self._biases[lists.codes], self._smoothed_priors)

    @cached
    def _growth(self) -> float:
        """Since the judge's rows were scored."""
        return float(self.memory.counts.disjoint.sizes.sum()) / self._fit.documents

    @cached
    def _scale(self) -> float:
        """More counts give larger sums, so they are scaled part of the way back. Fewer cannot be made as sure."""
        return float(self._growth ** (-0.5 if self._growth > 1 else -0.2))

    @cached
    def _biases(self) -> Floats:
        return self._fit.judge.label_biases(self.labels) - inflation(self._growth)

    @cached
    def _smoothed_priors(self) -> Floats:
        return smoothed_log_priors(self._counts)

    @cached
    def _all_weights(self) -> Weighed:
        return Weighed.of(self._counts, self._scale)

    @cached
    def _svm_weights(self) -> Weights:
        assert self.svm is not None
        return plain_weights(self.svm).padded()

    def _weights_for(self, matrix: Matrix) -> tuple[Weighed, Matrix]:
        """Weights, and the documents in their rows. Either way, a score is the same to the last bit."""
        if self._demand.warrants_all(matrix):
            return self._all_weights, matrix
        table, rows = self._counts.around(matrix)
        return Weighed.of(table, self._scale), rows
