"""From an event model's counts and formula to its table of weights."""

import functools
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import csr_array

from textnb.models.counts import Counts
from textnb.models.events.likelihood import Measure, Seen, log, zeros
from textnb.models.weights import Weights
from textnb.support.arrays import Array, Floats

if TYPE_CHECKING:
    from textnb.models.events.event_model import EventModel


class Derived:
    """Each table is worked out when first needed. `model` gives the formula and the settings."""

    def __init__(self, model: "EventModel", counts: Counts) -> None:
        self.model, self.counts = model, counts

    def __reduce__(self) -> tuple[Any, ...]:
        return Derived, (self.model, self.counts)

    @functools.cached_property
    def cells(self) -> Any:
        return self.counts.cells / self.counts.unit

    @functools.cached_property
    def totals(self) -> Seen:
        """For a word that no label has seen; `word` has an entry for each feature, and the rest for each label."""
        by_word, by_label = self._sums(axis=1), self._sums(axis=0)
        documents = self.counts.documents / self.counts.unit
        # With no word at all nothing is ever weighed, but the formulas still divide by this.
        return Seen(0.0, by_word, by_label, by_label.sum(), documents, max(self.counts.feature_count, 1))

    def seen(self, features: Array, labels: Array) -> Seen:
        together = self.cells[features, labels] if len(features) else np.zeros(0)
        return self._of(together, self.totals.word[features], labels)

    @functools.cached_property
    def each_cell(self) -> Seen:
        return self._of(self.cells.data, self._by_cell(self.totals.word), self.cells.indices)

    @functools.cached_property
    def weights(self) -> tuple[Weights, Weights | None]:
        """Those that sum logarithms and, without smoothing, those that count zero factors."""
        logs = self._weights(log).padded()
        prior = self.model.log_priors(self.counts.labels, self.totals.documents)
        return logs._replace(bias=logs.bias + prior), self._weights(zeros) if self.model.alpha == 0 else None

    def empty_score(self, measure: Measure) -> Floats:
        labels = self.totals._replace(word=0.0, vocabulary=self.counts.feature_count)
        return self.model.empty_score(self.each_cell, self.cells.indices, labels, measure)

    def _weights(self, measure: Measure) -> Weights:
        """Split each weight into a label's part, a word's part, and a remainder that is 0 off the cells."""
        weigh, cells, every_label = self.model.word_weight, self.cells, np.arange(len(self.counts.labels))
        by_label = weigh(self._of(0.0, 0.0, every_label), measure)
        by_word = weigh(self._of(0.0, self.totals.word, 0), measure) - by_label[0]
        remainder = weigh(self.each_cell, measure) - by_label[cells.indices]
        feature_factors, label_factors = [np.ones(cells.shape[0])], [by_label]
        if by_word.any():
            remainder -= self._by_cell(by_word)
            feature_factors.append(by_word)
            label_factors.append(np.ones(len(every_label)))
        table = csr_array((remainder, cells.indices, cells.indptr), shape=cells.shape)
        return Weights(table, np.column_stack(feature_factors), np.array(label_factors), self.empty_score(measure))

    def _of(self, together: Any, word: Any, labels: Any) -> Seen:
        totals = self.totals
        return totals._replace(
            together=together, word=word, label=totals.label[labels], documents=totals.documents[labels]
        )

    def _by_cell(self, by_word: Floats) -> Floats:
        return np.repeat(by_word, np.diff(self.cells.indptr))

    def _sums(self, axis: int) -> Floats:
        """Summed as integers where they fit, so that the order of the features cannot show in the last digit."""
        cells, unit = self.counts.cells, self.counts.unit
        fits = cells.data.sum(dtype=np.float64) < 2.0**62
        sums: Floats = cells.sum(axis=axis) / unit if fits else self.cells.sum(axis=axis)
        return sums
