"""auto and hybrid for several labels a document: the counts shortlist a few labels, and a judge weighs each."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from textnb.encoded import Encoded, Terms
from textnb.errors import TextnbError
from textnb.examples import Targets
from textnb.models.blend import members as views
from textnb.models.blend.crossfit import QUICK_BUDGET
from textnb.models.blend.excerpt import Excerpt
from textnb.models.blend.fit import Calibration
from textnb.models.blend.model import calibration_sample, to_calibrate_on
from textnb.models.blend.sample import RESOLUTION, Budget, Sample, even_events
from textnb.models.blend.scoring import Demand, best_views, length_factors, plain_weights, summed, views_of
from textnb.models.blend.svm import SVM_BUDGET, fitted_svm, svm_from_saved, svm_head, svm_to_saved
from textnb.models.counts import Counts
from textnb.models.folds import Folds
from textnb.models.memory import Memory, Tally
from textnb.models.outcomes import Outcomes
from textnb.models.protocol import Change, ChangeKind, HeldOut, Odds
from textnb.models.several.base import AgainstRest, above
from textnb.models.several.fitting import Source, fitted_judge, inflation
from textnb.models.several.history import Fit, History
from textnb.models.several.members import MEMBERS, Shortlists, Weighed, smoothed_log_priors
from textnb.models.several.sheet import Sheet
from textnb.models.telling import telling_words
from textnb.models.weights import Weights
from textnb.support.arrays import Array, Flags, Floats, Matrix
from textnb.support.sparse import row_of_each_entry
from textnb.support.threads import cached

_BUDGET = Budget(documents=12_000, entries=7_000_000)
_FOLDS = 5
_ROWS_AT_ONCE = 2_048


@dataclass(frozen=True, eq=False, kw_only=True)
class BlendAgainstRest(AgainstRest):
    history: History = field(default_factory=History)
    svm: Matrix | None = None  # features by labels

    @property
    def is_hybrid(self) -> bool:
        return self.name == "hybrid"

    @property
    def cut_offs(self) -> Floats:
        return self._fit.judge.cut_offs(np.exp(self._smoothed_priors)) if len(self.labels) else super().cut_offs

    @property
    def calibration(self) -> Calibration:
        """It has an entry for each label that was given to a held-out document."""
        return self._fit.calibration

    @property
    def why_fixed(self) -> str | None:
        return "the SVM of a hybrid model is not made of counts" if self.is_hybrid else None

    @property
    def counting(self) -> Hashable:
        return self.name, "against the rest"

    def tally(self, encoded: Encoded, targets: Targets) -> Tally:
        return Tally(even_events(encoded.words, targets))

    def sample_budget(self, kind: ChangeKind) -> Budget | None:
        return None if kind == "forget" else SVM_BUDGET if self.is_hybrid else _BUDGET

    def fitted(self, memory: Memory, change: Change) -> Self:
        if self.priors is not None:
            raise TextnbError(f"with several labels a document, {self.name} learns its priors; leave out --priors")
        model = super().fitted(memory, Change())
        if change.kind == "calibrate":
            return model._fitted_to(
                to_calibrate_on(calibration_sample(change.sample), memory, is_hybrid=self.is_hybrid)
            )
        if change.kind != "train":
            return model._following(self.memory, change)
        assert change.sample is not None
        return model._fitted_to(change.sample.against(memory))

    def scores(self, encoded: Encoded) -> Floats:
        lists = self._shortlists(*self._weights_for(encoded.words), encoded.words)
        return self._spread_out(lists, self._fit.judge.parts(lists))

    def unsure(self, encoded: Encoded, scores: Floats) -> Flags:
        """Marks the documents with no known word."""
        marks: Flags = best_views(encoded.words, self._table.views) != views.WORDS
        return marks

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
            factors = length_factors(words, self._table.views)[documents]
            weights = np.column_stack([weights, self.svm[words.indices, labels[documents]] * factors])
        rates = np.divide(added, sums, out=np.zeros_like(added), where=sums != 0)
        shares = np.einsum("em,me->e", weights, rates[: weights.shape[1], documents])
        priors = self._spread_out(lists, parts)[everyone, labels] - np.bincount(documents, shares, len(encoded))
        return Odds(priors, Terms(documents, words.indices, words.data, shares))

    def held_out(self, folds: Folds) -> HeldOut:
        examples, judged = folds.examples, folds.judged
        model = super().fitted(
            Memory(examples.known, Counts.tally(*even_events(examples.encoded.words, examples.targets))), Change()
        )
        sample, svm_sums = Sample.whole(examples.encoded, examples.targets), None
        sample.rows["family"] = folds.families
        if self.is_hybrid:
            svm_sums = fitted_svm(sample, model._table.views)[1][judged]
        sheet = Sheet.scored(model._table, sample.take(judged), folds.fold_of[judged], svm_sums)
        judge, [listed] = fitted_judge([Source(sheet)])
        parts, step = [], model.rows_at_once(with_terms=False)
        cut_offs = judge.cut_offs(np.exp(model._smoothed_priors))
        for rows in np.split(np.arange(len(judged)), range(step, len(judged), step)):
            scores = judge.spread_out(sheet.take(rows).lists, listed[:, rows], model._smoothed_priors)
            parts.append(
                Outcomes.of_sets(model.labels, scores, above(scores, cut_offs), examples.targets[judged[rows]])
            )
        return HeldOut(Outcomes.joined(parts), folds.method)

    def telling_features(self, most: int) -> dict[str, list[str]]:
        return telling_words(self.memory, most, one=RESOLUTION / 10)  # what a usual document adds for each feature

    def facts(self) -> dict[str, Any]:
        right = self.calibration.right
        return super().facts() | {
            "members": [*MEMBERS, "SVM"] if self.is_hybrid else list(MEMBERS),
            "views": list(views.VIEWS),
            "held_out_labels_given": len(right),
            "held_out_precision": round(float(right.mean()), 4) if len(right) else None,
        }

    def to_saved(self, order: Array) -> tuple[dict[str, Any], dict[str, Array]]:
        header, arrays = self.history.to_saved()
        return {"blend": header}, arrays if self.svm is None else arrays | svm_to_saved(self.svm[order])

    def from_saved(self, memory: Memory, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        svm = svm_from_saved(header, arrays, memory.counts)
        history = History.from_saved(header["blend"], arrays, int(svm is not None))
        return replace(super().fitted(memory, Change()), history=history, svm=svm)

    def _fitted_to(self, sample: Sample) -> Self:
        """With a judge fitted to the sample, and an SVM if it needs one."""
        svm, svm_sums = self.svm, None
        if svm is None and self.is_hybrid and len(sample):
            svm, svm_sums = fitted_svm(sample := svm_head(sample), self._table.views)
        head = sample.head(_BUDGET)
        kept = head[sample.take(head).unechoed(self.memory)]
        if not len(sample := sample.take(kept)):
            return replace(self, history=History((Fit.plain(self.memory, int(svm is not None)),)), svm=svm)
        if svm is not None:
            svm_sums = summed(plain_weights(svm), sample.matrix) if svm_sums is None else svm_sums[kept]
        sheet = self._scored(sample, svm_sums)
        history = History((Fit.of(self.memory, [Source(sheet)], [True]),))
        if not self.why_fixed:
            history = history.with_sheets(sheet).trimmed(self.memory)
        return replace(self, history=history, svm=svm)

    def _following(self, before: Memory, change: Change) -> Self:
        """After a learn, forget or merge: with the sheets up to date, and a new fit if no old one suits."""
        history, memory = self.history, self.memory
        if change.kind == "forget":
            history = history.without_forgotten(before, memory)
        if isinstance(other := change.other, BlendAgainstRest):
            history = history.with_sheets(*other.history.sheets)
            if len(self.labels) and not history.suiting(memory) and other.history.suiting(memory):
                history = history._replace(fits=other.history.fits)
        if not len(self.labels):
            return replace(self, history=history)
        suiting = history.suiting(memory)
        if change.sample and (new := change.sample.new_to(memory)):
            history = history.with_sheets(self._scored(new.take(new.head(QUICK_BUDGET)) if suiting else new))
        return replace(self, history=(history if suiting else history.refitted(memory)).trimmed(memory))

    def _scored(self, sample: Sample, svm_sums: Array | None = None) -> Sheet:
        return Sheet.scored(self._table, sample, sample.folds(_FOLDS), svm_sums)

    def _shortlists(self, weighed: Weighed, rows: Matrix, words: Matrix) -> Shortlists:
        svm_sums = None if self.svm is None else summed(self._svm_weights, words)
        return weighed.shortlists(rows, svm_sums)

    def _spread_out(self, lists: Shortlists, parts: Array) -> Floats:
        return self._fit.judge.spread_out(lists, sum(parts) + self._biases[lists.codes], self._smoothed_priors)

    @cached
    def _fit(self) -> Fit:
        return (len(self.labels) and self.history.suiting(self.memory)) or self.history.fits[-1]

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
        return smoothed_log_priors(self._table)

    @cached
    def _table(self) -> Excerpt:
        return Excerpt.of(self.memory.counts, views_of(self.memory.vocabulary))

    @cached
    def _demand(self) -> Demand:
        return Demand(self.memory.counts.cells.nnz)

    @cached
    def _all_weights(self) -> Weighed:
        return Weighed.of(self._table, self._scale)

    @cached
    def _svm_weights(self) -> Weights:
        assert self.svm is not None
        return plain_weights(self.svm).padded()

    def _weights_for(self, matrix: Matrix) -> tuple[Weighed, Matrix]:
        """Weights, and the documents in their rows. Either way, a score is the same to the last bit."""
        if self._demand.warrants_all(matrix):
            return self._all_weights, matrix
        table, rows = self._table.around(matrix)
        return Weighed.of(table, self._scale), rows
