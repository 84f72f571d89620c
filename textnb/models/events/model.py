"""An event model at work: from its counts and its formula to scores, terms and held-out scores."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from textnb.encoded import Encoded, Terms, Wording
from textnb.examples import Targets
from textnb.models.counts import Counts, Increments
from textnb.models.events.likelihood import Measure, Seen, log, with_zeros, zeros
from textnb.models.memory import Tally
from textnb.models.outcomes import Outcomes
from textnb.models.probability import impossible, log_normalised, log_priors, odds
from textnb.models.protocol import HeldOut, Model, Odds
from textnb.models.telling import telling_words
from textnb.models.weights import Weights
from textnb.support.arrays import Array, Flags, Floats, Matrix
from textnb.support.sparse import divided, positions, row_of_each_entry, with_columns
from textnb.support.threads import cached

if TYPE_CHECKING:
    from textnb.models.derivation import Derivation
    from textnb.models.events.estimator import EventModel
    from textnb.models.folds import Folds


class EventCounts:
    """Counts in the terms of the formulas. With `wanted`, only those features have a row, but the totals are of all."""

    def __init__(self, counts: Counts, wanted: Flags | None = None) -> None:
        self.labels, self._counts = counts.labels, counts
        cells = counts.cells if wanted is None else counts.cells[np.flatnonzero(wanted)]
        self.cells = divided(cells, counts.unit)
        self.feature_count = counts.feature_count if wanted is None else int(counts.used_features().sum())
        by_label, documents = self._sums(counts.cells, axis=0), counts.documents / counts.unit
        # With no word at all nothing is ever weighed, but the formulas still divide by the vocabulary.
        self.totals = Seen(0.0, self._sums(cells, axis=1), by_label, by_label.sum(), documents, self.feature_count or 1)

    def seen(self, features: Array, labels: Array) -> Seen:
        """Of each of these features with the label beside it."""
        together = np.asarray(self.cells[features, labels]) if len(features) else np.zeros(0)
        return self.seen_as(together, self.totals.word[features], labels)

    def seen_as(self, together: ArrayLike, word: ArrayLike, labels: Array | int) -> Seen:
        label, documents = self.totals.label[labels], self.totals.documents[labels]
        return self.totals._replace(together=together, word=word, label=label, documents=documents)

    @cached
    def each_cell(self) -> Seen:
        return self.seen_as(self.cells.data, self.by_cell(self.totals.word), self.cells.indices)

    @cached
    def histogram(self) -> tuple[Floats, Array, Array]:
        """The distinct counts under each label, that label, and how many features have that count there."""
        cells, label_count = self._counts.cells, len(self.labels)
        if int(cells.data.max(initial=0)) * label_count >= 1 << 62:
            return cells.data / self._counts.unit, cells.indices, np.ones(cells.nnz)
        keys, features = np.unique(cells.data * np.int64(label_count) + cells.indices, return_counts=True)
        return keys // label_count / self._counts.unit, keys % label_count, features

    def by_cell(self, by_word: Floats) -> Floats:
        return np.repeat(by_word, np.diff(self.cells.indptr))

    def _sums(self, cells: Matrix, axis: int) -> Floats:
        """Summed as integers where they fit, so that the order of the features cannot show in the last digit."""
        fits = cells.data.sum(dtype=np.float64) < 2.0**62
        sums: Floats = (cells if fits else cells.astype(np.float64)).sum(axis=axis) / self._counts.unit
        return sums


@dataclass(frozen=True, eq=False, kw_only=True)
class Events(Model):
    formula: "EventModel"  # its hooks and its alpha alone are used

    @classmethod
    def of(cls, name: str, formula: "EventModel") -> "Events":
        priors = formula.default_priors if formula.priors is None else formula.priors
        return cls(name=name, priors=priors, formula=formula)

    @property
    def counting(self) -> Hashable:
        return self.formula.events

    def tally(self, encoded: Encoded, targets: Targets) -> Tally:
        return Tally(Increments(self.formula.events(encoded.words), targets))

    def for_several_labels(self) -> Model:
        from textnb.models.several.events import EventsAgainstRest

        return EventsAgainstRest(name=self.name, priors=self.priors, formula=self.formula)

    @cached
    def counts(self) -> EventCounts:
        return EventCounts(self.memory.counts)

    def scores(self, encoded: Encoded) -> Floats:
        """log P(label) + log P(document | label)."""
        return _scores(self.formula.events(encoded.words), *self._weights)

    def unsure(self, encoded: Encoded, scores: Floats) -> Flags:
        empty: Flags = encoded.words.indptr[1:] == encoded.words.indptr[:-1]
        return empty | impossible(scores) if self.formula.alpha == 0 else empty

    def terms(self, encoded: Encoded, labels: Array, against: Array) -> Odds:
        words, documents = encoded.words, row_of_each_entry(encoded.words)
        for_label, for_other = (self.evidence(words.indices, side[documents]) for side in (labels, against))
        terms = Terms(
            documents, words.indices, words.data, self.formula.events(words).data * odds(for_label, for_other)
        )
        absent = (
            odds(self.absence(words, labels), self.absence(words, against)) if self.formula.weighs_absence else None
        )
        return Odds(odds(self.log_priors[labels], self.log_priors[against]), terms, absent)

    def evidence(self, features: Array, labels: Array) -> Floats:
        """What one event of each feature says for the label beside it: the log likelihood, which may be infinite."""
        ratio = self.formula.likelihood(self.counts.seen(features, labels))
        return self.formula.direction * np.where(zeros(ratio), -np.inf, log(ratio))

    def absence(self, words: Matrix, labels: Array) -> Floats:
        """What the label beside each document scores for all the words that the document lacks."""
        documents = row_of_each_entry(words)
        present = self.counts.seen(words.indices, labels[documents])
        logs, zero_factors = (
            self._empty_scores(self.counts, measure)[labels]
            - np.bincount(documents, self.formula.absent_weight(present, measure), len(labels))
            for measure in (log, zeros)
        )
        return np.where(zero_factors > 0.5, -np.inf, logs)

    def held_out(self, folds: "Folds") -> HeldOut:
        """As retraining without each fold would give, but only the features of the fold are weighed."""
        parts = []
        for rest, events, targets in folds.shared(self.counting, lambda: list(self._without_each(folds))):
            priors = log_priors(self.priors, rest.labels, rest.totals.documents)
            scores = _scores(events, *self._weights_of(rest, priors))
            scores[impossible(scores)] = priors
            parts.append(Outcomes.of(rest.labels, log_normalised(scores), targets))
        return HeldOut(folds.in_order(parts), folds.method)

    def derivation(self, encoded: Encoded, wording: Wording, most: int) -> "Derivation":
        from textnb.models.events.derivation import text_derivation

        return text_derivation(self, encoded.words, wording, most)

    def telling_features(self, most: int) -> dict[str, list[str]]:
        return telling_words(self.memory, most)

    def settings(self) -> dict[str, Any]:
        given = None if self.formula.priors is None else super().settings()["priors"]
        return super().settings() | {"alpha": float(self.formula.alpha), "priors": given}

    def _without_each(self, folds: "Folds") -> Iterator[tuple[EventCounts, Matrix, Targets]]:
        events, targets = self.formula.events(folds.examples.encoded.words), folds.examples.targets
        whole = Counts.tally(events, targets)
        for rows in folds.parts:
            fold, fold_targets = events[rows], targets[rows]
            own = Counts.tally(fold, fold_targets)
            rest = (whole - own).without_empty_labels()
            wanted = own.used_features() & rest.used_features()
            yield EventCounts(rest, wanted), with_columns(fold, positions(wanted), int(wanted.sum())), fold_targets

    @cached
    def _weights(self) -> tuple[Weights, Weights | None]:
        logs, zero_factors = self._weights_of(self.counts, self.log_priors)
        return logs.padded(), zero_factors

    def _weights_of(self, counts: EventCounts, priors: Floats) -> tuple[Weights, Weights | None]:
        """Those that sum logarithms and, without smoothing, those that count zero factors."""
        logs = self._measured(counts, log)
        return logs._replace(bias=logs.bias + priors), self._measured(
            counts, zeros
        ) if self.formula.alpha == 0 else None

    def _measured(self, counts: EventCounts, measure: Measure) -> Weights:
        """Split each weight into a label's part, a word's part, and a remainder that is 0 off the cells."""
        weigh, cells, every_label = self.formula.word_weight, counts.cells, np.arange(len(counts.labels))
        by_label = weigh(counts.seen_as(0.0, 0.0, every_label), measure)
        by_word = weigh(counts.seen_as(0.0, counts.totals.word, 0), measure) - by_label[0]
        remainder = weigh(counts.each_cell, measure) - by_label[cells.indices]
        feature_factors, label_factors = [np.ones(cells.shape[0])], [by_label]
        if by_word.any():
            remainder -= counts.by_cell(by_word)
            feature_factors.append(by_word)
            label_factors.append(np.ones(len(every_label)))
        table = csr_array((remainder, cells.indices, cells.indptr), shape=cells.shape)
        bias = self._empty_scores(counts, measure)
        return Weights(table, np.column_stack(feature_factors), np.array(label_factors), bias)

    def _empty_scores(self, counts: EventCounts, measure: Measure) -> Floats:
        """Each label's log likelihood of a document with no words."""
        if not self.formula.weighs_absence:
            return np.zeros(len(counts.labels))
        together, labels, features = counts.histogram
        never_seen = self.formula.absent_weight(counts.totals._replace(word=0.0), measure)
        corrections = self.formula.absent_weight(counts.seen_as(together, 0.0, labels), measure) - never_seen[labels]
        scores: Floats = counts.feature_count * never_seen + np.bincount(
            labels, features * corrections, len(never_seen)
        )
        return scores


def _scores(events: Matrix, logs: Weights, zero_factors: Weights | None) -> Floats:
    return logs.scores(events) if zero_factors is None else with_zeros(logs.scores(events), zero_factors.scores(events))
