"""The model itself: counts, which stay exact through every change, and a blend, which stays as it was fitted."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from textnb.labels import Labels
from textnb.models.base import require_two_labels
from textnb.models.blend import crossfit
from textnb.models.blend.calibration import Calibration
from textnb.models.blend.excerpt import Excerpt
from textnb.models.blend.members import WORDS
from textnb.models.blend.mixture import Mixture
from textnb.models.blend.sample import Budget, Sample, event_sizes, in_fixed_point
from textnb.models.blend.scoring import Terms, best_views, learnt_log_priors, plain_weights, summed, terms
from textnb.models.blend.svm import SVM_BUDGET, fitted_svm, svm_head
from textnb.models.counts import Counts
from textnb.models.probability import Priors, log_normalised, log_priors
from textnb.models.weights import Weights
from textnb.support.arrays import Array, Flags, Floats, Matrix, bounds_of, narrowed

# Weights are derived for just the features at hand while the model has this many times as many cells.
_FEW = 100


@dataclass(frozen=True, eq=False)
class BlendModel:
    """Matrices are valid, and have a column for each entry of `views`."""

    hybrid: bool = False
    priors: Priors = None
    counts_: Counts = field(default_factory=Counts.empty)
    views: Array = field(default_factory=lambda: np.zeros(0, np.uint8))
    mixture: Mixture = field(default_factory=Mixture.plain)
    svm: Matrix | None = None  # features by labels
    calibration: Calibration | None = None
    alpha = None  # it has several

    def __reduce__(self) -> tuple[Any, ...]:
        return BlendModel, tuple(getattr(self, part.name) for part in fields(self))

    @property
    def labels(self) -> Labels:
        return self.counts_.labels

    @property
    def budget(self) -> Budget:
        """How large a sample `fitted` can use."""
        return SVM_BUDGET if self.hybrid else crossfit.BLEND_BUDGET

    def tally(self, matrix: Matrix, labels: Labels, codes: Array, weights: Floats | None) -> Counts:
        events = np.repeat(event_sizes(matrix), np.diff(matrix.indptr))
        weights = None if weights is None else in_fixed_point(weights)
        return Counts.tally(csr_array((events, matrix.indices, matrix.indptr), matrix.shape), labels, codes, weights)

    def with_counts(self, counts: Counts, views: Array) -> "BlendModel":
        if len(counts.labels):
            log_priors(self.priors, counts.labels, counts.documents)
        return replace(self, counts_=counts, views=views)

    def fitted(self, sample: Sample, learnt: Array) -> "BlendModel":
        """With a blend fitted to the sample, and an SVM if it needs one. `learnt` is as Calibration takes it."""
        sample, svm = sample.relabelled(self.labels), self.svm
        calibration = Calibration.of(np.zeros((0, 1)), sample.codes[:0], np.zeros(0, bool), self.counts_, learnt)
        if len(self.labels) < 2 or not len(sample):
            return replace(self, calibration=calibration)
        svm_sums = None
        if svm is not None:
            svm_sums = summed(plain_weights(svm), sample.matrix).astype(np.float32)
        elif self.hybrid:
            svm, svm_sums = fitted_svm(svm_head(sample), self.views)
        sample = sample.take(sample.head(crossfit.BLEND_BUDGET if svm_sums is None else _at_most(len(svm_sums))))
        svm_sums = None if svm_sums is None else svm_sums[: len(sample)]
        table = self._table._replace(svm=None)
        if (fair := sample.rows["fair"]).any():
            logs, unsure = crossfit.held_out(table, sample, svm_sums)
            logs = log_normalised(logs + self._prior_shift)
            calibration = Calibration.of(logs[fair], sample.codes[fair], unsure[fair], self.counts_, learnt)
        return replace(self, mixture=crossfit.fit(table, sample, svm_sums), svm=svm, calibration=calibration)

    def terms(self, matrix: Matrix) -> Terms:
        weights, rows = self._weights_for(matrix)
        found = terms(summed(weights, rows), matrix, self._table, self.mixture, self.labels)
        return found._replace(scores=found.scores + self._prior_shift, priors=found.priors + self._prior_shift)

    def scores(self, matrix: Matrix) -> Floats:
        return self.terms(matrix).scores

    def posterior(self, scores: Floats) -> Floats:
        require_two_labels(self.labels)
        return log_normalised(scores)

    def unsure(self, matrix: Matrix) -> Flags:
        """Marks the documents with no known word."""
        marks: Flags = best_views(matrix, self.views) != WORDS
        return marks

    def odds(self, matrix: Matrix, labels: Array, others: Array) -> Floats:
        """What each entry adds for its document's label against the other, before `Terms.per_feature`."""
        (weights, rows), lengths = self._weights_for(matrix), np.diff(matrix.indptr)
        if not matrix.nnz:
            return np.zeros(0)
        odds: Floats = np.subtract(
            *(weights.cells[rows.indices, np.repeat(side, lengths)] for side in (labels, others)), dtype=np.float64
        )
        return odds

    def to_saved(self) -> tuple[dict[str, Any], dict[str, Array]]:
        assert self.calibration, "only a fitted blend is saved"
        calibration, arrays = self.calibration.to_saved()
        if (svm := self.svm) is not None:
            arrays |= {"svm_row_lengths": np.diff(svm.indptr), "svm_labels": svm.indices, "svm_weights": svm.data}
        return {"mixture": self.mixture.to_json(), "calibration": calibration}, arrays

    def with_saved(self, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> "BlendModel":
        """For a model that has its counts. Raises ValueError unless these describe a blend of them."""
        svm, calibration = None, Calibration.from_saved(header["calibration"], arrays)
        if "svm_weights" in arrays:
            bounds = narrowed(bounds_of(arrays["svm_row_lengths"]))
            svm = csr_array((arrays["svm_weights"], arrays["svm_labels"], bounds), self.counts_.cells.shape)
            svm.check_format()
            same_labels = sorted(calibration.labels) == sorted(self.labels.names)
            if arrays["svm_row_lengths"].min(initial=0) < 0 or not (same_labels and np.isfinite(svm.data).all()):
                raise ValueError("its SVM is inconsistent")
            svm = svm[:, np.argsort(self.labels.places(calibration.labels))]  # saved labels may sort anew
        return replace(self, mixture=Mixture.from_json(header["mixture"]), svm=svm, calibration=calibration)

    @functools.cached_property
    def _table(self) -> Excerpt:
        return Excerpt.of(self.counts_, self.views)._replace(svm=self.svm)

    @functools.cached_property
    def _prior_shift(self) -> Floats:
        """Calibrated odds hold for the learnt priors; Bayes' rule moves them to any others."""
        if self.priors is None:
            return np.zeros(len(self.labels))
        return log_priors(self.priors, self.labels, self.counts_.documents) - learnt_log_priors(self._table)

    @functools.cached_property
    def _all_weights(self) -> Weights:
        return plain_weights(self._table.blended(self.mixture)).padded()

    def _weights_for(self, matrix: Matrix) -> tuple[Weights, Matrix]:
        """Weights, and the documents in their rows. Either way, a score is the same to the last bit."""
        require_two_labels(self.labels)
        if "_all_weights" in vars(self) or matrix.nnz * _FEW > self.counts_.cells.nnz:
            return self._all_weights, matrix
        table, rows = self._table.around(matrix)
        return plain_weights(table.blended(self.mixture)), rows


def _at_most(documents: int) -> Budget:
    return crossfit.BLEND_BUDGET._replace(documents=min(crossfit.BLEND_BUDGET.documents, documents))
