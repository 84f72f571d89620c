"""An event model for each label, of two classes: the documents that have the label, and the rest.

The rest's counts are those in all less the label's, so no table of features by labels is ever filled in.
"""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from textnb.encoded import Encoded, Terms
from textnb.examples import Targets
from textnb.models.blend.scoring import plain_weights
from textnb.models.counts import Counts, Increments
from textnb.models.events.estimator import EventModel
from textnb.models.events.likelihood import Measure, Seen, log, with_zeros, zeros
from textnb.models.events.model import EventCounts
from textnb.models.memory import Tally
from textnb.models.probability import odds
from textnb.models.protocol import Odds
from textnb.models.several.base import AgainstRest
from textnb.models.telling import telling_words
from textnb.support.arrays import Array, Flags, Floats, Matrix
from textnb.support.sparse import divided, positions, row_of_each_entry, with_columns
from textnb.support.threads import cached

_WEIGHTS_AT_ONCE = 1 << 18

# From what the label saw and what the rest saw, by one of a formula's hooks, to a weight.
Contrast = Callable[[Callable[[Seen, Measure], Floats], Seen, Seen], Floats]


class _Sides:
    """What a label and its rest saw of a word."""

    def __init__(self, counts: Counts) -> None:
        self.own, self.overall = EventCounts(counts), EventCounts(counts.disjoint)
        self.totals: Floats = self.overall.totals.word

    def seen(self, together: ArrayLike, word: ArrayLike, labels: Array) -> tuple[Seen, Seen]:
        overall = self.overall.totals
        own = self.own.seen_as(together, word, labels)._replace(everything=overall.everything)
        rest = own._replace(
            together=own.word - own.together,
            label=overall.everything - own.label,
            documents=overall.documents[0] - own.documents,
        )
        return own, rest


class _Linear:
    """One sum over a document's events, for every label.

    A word that was never seen with a label has a weight that depends only on its count in all. There are few such
    counts, so those weights are worked out for each count, and the cells hold what remains.
    """

    def __init__(self, formula: EventModel, sides: _Sides, contrast: Contrast) -> None:
        self._formula, self._sides, self._contrast = formula, sides, contrast
        cells = sides.own.cells
        self._levels, self._level_of = np.unique(sides.totals, return_inverse=True)
        remainders = self._remainders(formula.word_weight)
        self._cells = plain_weights(csr_array((remainders, cells.indices, cells.indptr), cells.shape))
        self.empty = np.zeros(cells.shape[1])  # the sum for a document with no words
        if formula.weighs_absence:
            remainders = self._remainders(formula.absent_weight)
            order = np.argsort(remainders)  # so that the order of the features cannot show in the last digit
            self.empty += np.bincount(cells.indices[order], remainders[order], cells.shape[1])
            words = np.bincount(self._level_of)
            for block, weights in self._unseen(formula.absent_weight, self._levels):
                self.empty[block] += words @ weights

    def sums(self, events: Matrix) -> Floats:
        sums = self._cells.scores(events) + self.empty
        by_level = with_columns(divided(events, 1), self._level_of, len(self._levels))
        present = np.bincount(by_level.indices, minlength=len(self._levels)) > 0
        by_level = with_columns(by_level, positions(present), int(present.sum()))
        for block, weights in self._unseen(self._formula.word_weight, self._levels[present]):
            sums[:, block] += by_level @ weights
        return sums

    def _remainders(self, hook: Callable[[Seen, Measure], Floats]) -> Floats:
        sides, cells = self._sides, self._sides.own.cells
        totals = sides.own.by_cell(sides.totals)
        seen, unseen = (self._contrast(hook, *sides.seen(it, totals, cells.indices)) for it in (cells.data, 0.0))
        return seen - unseen

    def _unseen(self, hook: Callable[[Seen, Measure], Floats], levels: Floats) -> Iterator[tuple[slice, Floats]]:
        """Levels by labels, a block of labels at a time."""
        labels, step = np.arange(len(self.empty)), max(_WEIGHTS_AT_ONCE // max(len(levels), 1), 1)
        for block in (slice(start, start + step) for start in range(0, len(labels), step)):
            weights = self._contrast(hook, *self._sides.seen(0.0, levels[:, None], labels[block]))
            yield block, np.broadcast_to(weights, (len(levels), len(labels[block])))


@dataclass(frozen=True, eq=False, kw_only=True)
class EventsAgainstRest(AgainstRest):
    formula: EventModel  # its hooks and its alpha alone are used

    @property
    def counting(self) -> Hashable:
        return self.formula.events, "against the rest"

    def tally(self, encoded: Encoded, targets: Targets) -> Tally:
        return Tally(Increments(self.formula.events(encoded.words), targets))

    def scores(self, encoded: Encoded) -> Floats:
        events = self.formula.events(encoded.words)
        scores = self._logs.sums(events) + self._prior_odds
        if self.formula.alpha > 0:
            return scores
        zero_factors = np.stack([side.sums(events) for side in self._zero_factors], axis=-1)
        own, rest = np.moveaxis(np.isneginf(with_zeros(np.zeros_like(zero_factors), zero_factors)), -1, 0)
        # Where neither side could have given the document, or there is no rest, the prior stands.
        undecided = (own & rest) | np.isinf(self._prior_odds)
        return np.select([undecided, own, rest], [self._prior_odds, -np.inf, np.inf], scores)

    def unsure(self, encoded: Encoded, scores: Floats) -> Flags:
        empty: Flags = np.diff(encoded.words.indptr) == 0
        return empty

    def terms(self, encoded: Encoded, labels: Array, against: Array) -> Odds:
        words, formula = encoded.words, self.formula
        documents = row_of_each_entry(words)
        together = self._sides.own.seen(words.indices, labels[documents]).together
        sides = self._sides.seen(together, self._sides.totals[words.indices], labels[documents])
        ratios = [formula.likelihood(side) for side in sides]
        evidence = formula.direction * odds(*(np.where(zeros(ratio), -np.inf, log(ratio)) for ratio in ratios))
        terms, absent = Terms(documents, words.indices, words.data, formula.events(words).data * evidence), None
        if formula.weighs_absence:
            undone = np.bincount(documents, _log_odds(formula.absent_weight, *sides), len(labels))
            absent = self._logs.empty[labels] - undone
        return Odds(self._prior_odds[labels], terms, absent)

    def telling_features(self, most: int) -> dict[str, list[str]]:
        return telling_words(self.memory, most)

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"alpha": float(self.formula.alpha), "priors": self.formula.priors}

    @cached
    def _prior_odds(self) -> Floats:
        with np.errstate(divide="ignore"):  # a label of every document is certain
            logs: Floats = self.log_priors - np.log(-np.expm1(self.log_priors))
        counts = self.memory.counts
        return np.where(counts.documents == counts.disjoint.documents, np.inf, logs)

    @cached
    def _sides(self) -> _Sides:
        return _Sides(self.memory.counts)

    @cached
    def _logs(self) -> _Linear:
        return _Linear(self.formula, self._sides, _log_odds)

    @cached
    def _zero_factors(self) -> tuple[_Linear, _Linear]:
        """Those of the label, and those of the rest."""
        return (
            _Linear(self.formula, self._sides, lambda hook, own, rest: hook(own, zeros)),
            _Linear(self.formula, self._sides, lambda hook, own, rest: hook(rest, zeros)),
        )


def _log_odds(hook: Callable[[Seen, Measure], Floats], own: Seen, rest: Seen) -> Floats:
    return hook(own, log) - hook(rest, log)
