"""auto and hybrid for one label a document."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from textnb.encoded import Encoded, Terms
from textnb.errors import TextnbError
from textnb.examples import Targets
from textnb.models.blend import crossfit, members
from textnb.models.blend.base import Blend, calibration_sample
from textnb.models.blend.crossfit import Crossfit, within
from textnb.models.blend.excerpt import Excerpt
from textnb.models.blend.fit import Calibration, Fit, sizes_of
from textnb.models.blend.history import History
from textnb.models.blend.refit import refitted
from textnb.models.blend.regression import fitted_temper, tempering
from textnb.models.blend.sample import Budget, Sample
from textnb.models.blend.scoresheet import Scoresheet
from textnb.models.blend.scoring import (
    Scaled,
    Scaling,
    best_views,
    learnt_log_priors,
    plain_weights,
    summed,
)
from textnb.models.blend.svm import SVM_BUDGET, fitted_svm, svm_from_saved, svm_head
from textnb.models.folds import NOT_JUDGED, Folds
from textnb.models.memory import Memory
from textnb.models.outcomes import Outcomes
from textnb.models.packed import LEAST_CELLS, values_at
from textnb.models.probability import log_normalised, odds
from textnb.models.protocol import Change, ChangeKind, HeldOut, Model, Odds
from textnb.models.weights import Weights
from textnb.support.arrays import Array, Floats, Matrix, named_after
from textnb.support.sparse import row_of_each_entry
from textnb.support.threads import cached

_MOST_LONE_LABELS = 1_000
_MOST_PICKED = 0.1


@dataclass(frozen=True, eq=False, kw_only=True)
class BlendModel(Blend[Fit, Scoresheet]):
    quick: bool = False  # one blend from a small sample, and no calibration: enough to rank documents by

    @property
    def calibration(self) -> Calibration:
        return self._suiting.calibration if self._suiting else Calibration()

    @property
    def counting(self) -> Hashable:
        return self.name, self.quick

    def for_several_labels(self) -> Model:
        from textnb.models.several.blend import BlendAgainstRest

        return BlendAgainstRest(name=self.name, priors=self.priors)

    def sample_budget(self, kind: ChangeKind) -> Budget | None:
        if kind == "forget":
            return None
        if kind == "learn":
            return crossfit.LEARN_BUDGET
        return crossfit.QUICK_BUDGET if self.quick else SVM_BUDGET if self.is_hybrid else crossfit.BLEND_BUDGET

    def fitted(self, memory: Memory, change: Change) -> Self:
        model = super().fitted(memory, Change())
        if change.kind == "calibrate":
            return model._calibrated(change.sample)
        if change.kind != "train":
            return model if self.quick else model._following(self.memory, change)
        if len(model.labels) > max(_MOST_LONE_LABELS, 0.95 * len(memory.fingerprints)):
            raise TextnbError(
                f"{len(memory.fingerprints):,} documents have {len(model.labels):,} different labels, which so look "
                "like identifiers; name another column with --label (or, if they are meant, another --model)"
            )
        assert change.sample is not None
        model = model._fitted_to(change.sample.against(memory))
        if memory.machine_taught:  # its labels echo the sample's, which so cannot show how sure to be
            return model._with_temper((0.0, 0.0), model.calibration)
        return model

    def tempered(self, log_probabilities: Floats, targets: Targets, fair: Array) -> Self:
        logits, count = log_probabilities - log_probabilities.mean(axis=1, keepdims=True), len(self.labels)
        truth_first = logits[np.arange(len(targets)), (targets.codes + np.arange(count)[:, None]) % count]
        temper = fitted_temper(truth_first, np.ones_like(truth_first), np.ones(len(targets)))
        logs = log_normalised(logits * tempering(logits.max(axis=1), temper)[:, None])
        found = Outcomes.of(self.labels, logs, targets).take(fair)
        return self._with_temper(temper, Calibration.of(found, np.zeros(len(fair), np.bool_), self.labels))

    def scores(self, encoded: Encoded) -> Floats:
        return self._scaled(encoded.words).scores

    def terms(self, encoded: Encoded, labels: Array, against: Array) -> Odds:
        words, documents, everyone = encoded.words, row_of_each_entry(encoded.words), np.arange(len(encoded))
        (table, rows), found, weights = self._weights_for(words), self._scaled(words), np.zeros(0)
        if words.nnz:
            for_label, for_other = (values_at(table.cells, rows.indices, side[documents]) for side in (labels, against))
            weights = np.subtract(for_label, for_other, dtype=np.float64) * found.per_feature[documents]
        priors = self._scaling.priors(found)
        terms = Terms(documents, words.indices, words.data, weights)
        return Odds(odds(priors[everyone, labels], priors[everyone, against]), terms)

    def held_out(self, folds: Folds) -> HeldOut:
        examples, fingerprints = folds.examples, folds.examples.encoded.fingerprints
        model = self._counting_all(folds)
        sample = Sample.of(examples.encoded, examples.targets, Budget(documents=len(examples), entries=1 << 62))
        sample = sample.in_families(folds.families[_rows_of(sample.rows["fingerprint"], fingerprints)])
        fold_of = folds.fold_of[_rows_of(sample.rows["fingerprint"], fingerprints)]
        judged = np.flatnonzero(fold_of != NOT_JUDGED)
        svm_sums = fitted_svm(sample, model._counts.views)[1][judged] if self.is_hybrid else None
        sample = sample if len(judged) == len(sample) else sample.take(judged)
        crossfitting = Crossfit(model._counts, sample, svm_sums)
        if self.quick:
            outcomes = crossfitting.judged(fold_of[judged], model._prior_shift, self._fit.mixture)
        else:
            outcomes = crossfitting.fitted(sizes_of(model.memory.counts), fold_of[judged], model._prior_shift).outcomes
        # A text may have a row under each of several labels.
        wanted = (fingerprints + examples.targets.codes.astype(np.uint64))[folds.judged]
        rows = _rows_of(wanted, sample.rows["fingerprint"] + sample.codes.astype(np.uint64))
        return HeldOut(outcomes.take(rows), folds.method)

    def facts(self) -> dict[str, Any]:
        right, memory = self.calibration.right, self.memory
        # Picked rows and a machine's labels skew the probabilities, until `calibrate` fits them to other rows.
        skewed = memory.machine_taught or len(memory.picked) > _MOST_PICKED * len(memory.fingerprints)
        return {
            "calibrated": len(right) > 0 and (not skewed or len(self.calibration.lean) > 0),
            "members": [*members.MEMBERS, "SVM"] if self.is_hybrid else list(members.MEMBERS),
            "views": list(members.VIEWS),
            "held_out_documents": len(right),
            "held_out_accuracy": round(float(right.mean()), 4) if len(right) else None,
        }

    def from_saved(self, memory: Memory, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        model, svm = super().fitted(memory, Change()), svm_from_saved(header, arrays, memory.counts)
        if "fits" in (saved := header["blend"]):
            history = History.from_saved(saved, arrays, Fit.from_saved, Scoresheet.from_saved)
            return replace(model, history=history, svm=svm)
        fit = Fit.from_format_1(saved, named_after("calibration_", arrays), memory.counts)
        model = replace(model, history=History((fit,)), svm=svm)
        if model._suiting or self.is_hybrid:
            return model
        return model._following(memory, Change("learn"))  # format 1 left a blend as it was, whatever was learnt

    def _calibrated(self, sample: Sample | None) -> Self:
        """A document whose label the model lacks cannot shape the blend, but counts among its mistakes."""
        sample = calibration_sample(sample)
        is_known = np.array([name in self.labels for name in sample.labels.names])[sample.codes]
        known, others = (
            self._to_calibrate_on(sample.take(is_known)),
            sample.take(~is_known & sample.rows["fair"]),
        )
        model = self._fitted_to(known)
        if not len((calibration := model.calibration).right):
            return model
        if len(others):
            logs = log_normalised(model._scaled(others.matrix).scores)
            found = Outcomes.of(self.labels, logs, Targets.of(others.labels, others.codes))
            unsure = best_views(others.matrix, self._counts.views) != members.WORDS
            calibration = Calibration.joined([calibration, Calibration.of(found, unsure, self.labels)])
        mix = np.bincount(known.codes, known.rows["weight"], len(self.labels)) + 0.5
        lean = mix / mix.sum() / np.exp(learnt_log_priors(self._counts))
        return model._with_temper(model._fit.mixture.temper, calibration._replace(lean=lean))

    def _fitted_to(self, sample: Sample) -> Self:
        """With a blend fitted to the sample, and an SVM if it needs one."""
        fit = Fit.plain(self.memory)
        unfitted = replace(self, history=History((fit,)))
        if len(self.labels) < 2 or not len(sample):
            return unfitted
        svm, svm_sums = self.svm, None
        if svm is not None:
            svm_sums = summed(plain_weights(svm), sample.matrix).astype(np.float32)
        elif self.is_hybrid:
            svm, svm_sums = fitted_svm(sample := svm_head(sample), self._counts.views)
        if len(head := sample.head(within(crossfit.BLEND_BUDGET, len(self.labels)))) < len(sample):
            sample = sample.take(head)
        if len(kept := sample.unechoed(self.memory)) < len(sample):
            sample = sample.take(kept)
        if not len(sample):
            return replace(unfitted, svm=svm)
        crossfitting = Crossfit(self._counts, sample, None if svm_sums is None else svm_sums[kept])
        sheet, mixture, found, unsure = crossfitting.fitted(fit.sizes, sample.folds(crossfit.FOLDS), self._prior_shift)
        if (fair := sample.witnesses()).any() and not self.quick:
            fit = fit._replace(calibration=Calibration.of(found.take(fair), unsure[fair], self.labels))
        return self._with_first_fit(fit._replace(mixture=mixture), sheet, svm)

    def _sheet_of(self, new: Sample, suiting: Fit | None) -> Scoresheet | None:
        sizes = self._scoring_sizes(suiting)
        if tuple(sizes) != self.labels.names:
            return None
        budget = crossfit.QUICK_BUDGET if suiting else crossfit.LEARN_BUDGET  # a later fit would get no more
        new = new.take(new.head(within(budget, len(self.labels))))
        return Crossfit(self._table_for(sizes), new).scored(sizes)

    def _refitted(self, sheets: Sequence[Scoresheet]) -> Fit:
        return refitted(self.memory, self._counts, sheets, self._prior_shift)

    def _scoring_sizes(self, suiting: Fit | None) -> Mapping[str, float]:
        return suiting.sizes if suiting else sizes_of(self.memory.counts)

    def _with_temper(self, temper: tuple[float, float], calibration: Calibration) -> Self:
        fit = self._fit._replace(mixture=self._fit.mixture._replace(temper=temper), calibration=calibration)
        return replace(self, history=replace(self.history, fits=(fit,)))

    def _table_for(self, fitted_sizes: Mapping[str, float]) -> Excerpt:
        """A mixture holds only for the sizes that it was fitted to, so each label's counts are scaled back to those."""
        sizes = [fitted_sizes.get(name, size) for name, size in sizes_of(self.memory.counts).items()]
        return self._counts._replace(sizes=np.array(sizes), svm=self.svm)

    def _scaled(self, words: Matrix) -> Scaled:
        weights, rows = self._weights_for(words)
        return self._scaling.applied(summed(weights, rows), words)

    @cached
    def _scaling(self) -> Scaling:
        return Scaling.of(self._table, self._fit.mixture, self.labels, self._prior_shift)

    @cached
    def _table(self) -> Excerpt:
        return self._table_for(self._fit.sizes)

    @cached
    def _prior_shift(self) -> Floats:
        """Calibrated odds hold for the learnt priors; Bayes' rule moves them to any others."""
        if self.priors is None:
            return np.zeros(len(self.labels))
        return self.log_priors - learnt_log_priors(self._counts)

    @cached
    def _all_weights(self) -> Weights:
        weights = plain_weights(self._table.blended(self._fit.mixture))
        # Without padding they share the counts' labels, which saves most of a large model's memory.
        return weights.padded() if weights.cells.nnz < LEAST_CELLS else weights

    def _weights_for(self, matrix: Matrix) -> tuple[Weights, Matrix]:
        """Weights, and the documents in their rows. Either way, a score is the same to the last bit."""
        if self._demand.warrants_all(matrix):
            return self._all_weights, matrix
        table, rows = self._table.around(matrix)
        return plain_weights(table.blended(self._fit.mixture)), rows


def _rows_of(wanted: Array, fingerprints: Array) -> Array:
    """For each of `wanted`, a row that has that fingerprint."""
    order = np.argsort(fingerprints)
    rows: Array = order[np.searchsorted(fingerprints[order], wanted)]
    return rows
