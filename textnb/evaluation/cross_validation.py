"""Held-out scores of the table models: on test rows if there are any, and otherwise by cross-validation."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from textnb.classifier.tables.classifier import TableClassifier
from textnb.classifier.tables.knowledge import TableKnowledge
from textnb.classifier.tables.tally import TooLargeError
from textnb.errors import TextnbError
from textnb.evaluation.metrics import Outcomes, joined
from textnb.evaluation.ranking import Attempt, Candidate
from textnb.evaluation.trial import MAX_LEFT_OUT
from textnb.labels import Labels, encode_labels
from textnb.models.base import require_two_labels
from textnb.models.blend.sample import dealt
from textnb.models.validation import check_label_count
from textnb.support.arrays import Array
from textnb.tables.catalogue import CATEGORY, IGNORE, NUMBER
from textnb.tables.frames import Frame, frame_of

FOLDS = 10

log = logging.getLogger(__name__)


class CrossValidation:
    """Columns get their types from the whole table, which takes no label. All else is learnt within each fold."""

    def __init__(self, rows: Any, labels: Any, test: tuple[Any, Any] | None, options: Mapping[str, Any]) -> None:
        self._frame, (self.labels, self.codes), self._options = frame_of(rows), encode_labels(labels), options
        self._test = test and (frame_of(test[0]), *encode_labels(test[1]))
        check_label_count(self._frame.length, len(self.codes))
        require_two_labels(self.labels)
        if test is None and len(self.codes) < 3:
            raise TextnbError("cross-validation needs at least three rows; add more, or give test data")
        self.types: Mapping[str, str] = {}  # as the first model takes the columns

    def attempts(self, models: Sequence[str] | None, alphas: Sequence[float]) -> list[Attempt]:
        """By default, of the models that suit the columns."""
        first = self._on_all(models[0] if models else "gaussian" if self._frame.is_sparse else "mixed", noting=True)
        self.types, attempts = first.schema.types, []
        for model in dict.fromkeys(models or (["gaussian"] if self._frame.is_sparse else _suitable(self.types))):
            try:
                whole = first if model == first.options.model else self._on_all(model, noting=False)
                attempts += self._attempts(whole, [None] if model == "gaussian" else list(dict.fromkeys(alphas)))
            except TooLargeError as error:
                log.warning("%s is not tried: %s", model, error)
        return attempts

    def _on_all(self, model: str, *, noting: bool) -> TableKnowledge:
        blank = TableKnowledge(TableClassifier(model, **self._options).settings())
        return blank.trained([(self._frame, self.labels.array[self.codes])], noting=noting)

    def _attempts(self, whole: TableKnowledge, alphas: Sequence[float | None]) -> list[Attempt]:
        """The alphas share the counting."""
        parts: dict[float | None, list[Outcomes]] = {alpha: [] for alpha in alphas}
        scoring, began = dict.fromkeys(alphas, 0.0), time.perf_counter()
        for knowledge, rows, labels, codes in [(whole, *self._test)] if self._test else self._folds(whole):
            for alpha in alphas:
                start, scorer = time.perf_counter(), (knowledge if alpha is None else knowledge.smoothed(alpha)).scorer
                logs = np.concatenate([logs for logs, _ in scorer.each(rows, scorer.posterior)])
                parts[alpha].append(Outcomes.of(scorer.labels, logs, labels, codes))
                scoring[alpha] += time.perf_counter() - start
        counting = time.perf_counter() - began - sum(scoring.values())
        return [
            Attempt(Candidate(whole.options.model, alpha), joined(parts[alpha]), counting + scoring[alpha])
            for alpha in alphas
        ]

    def _folds(self, whole: TableKnowledge) -> Iterator[tuple[TableKnowledge, Frame, Labels, Array]]:
        """Each label's rows are dealt out evenly. In a large table, the first folds score enough rows."""
        blank, count = whole.emptied(), len(self.codes)
        folds = dealt(np.argsort(np.random.default_rng(0).permutation(count)), self.codes, FOLDS)
        for fold in range(min(FOLDS, count, -(-MAX_LEFT_OUT * FOLDS // count))):
            held_out = folds == fold
            learnt, judged = np.flatnonzero(~held_out), np.flatnonzero(held_out)
            knowledge = blank.trained([(self._frame.take(learnt), self.labels.array[self.codes[learnt]])], noting=False)
            yield knowledge, self._frame.take(judged), self.labels, self.codes[judged]


def _suitable(types: Mapping[str, str]) -> list[str]:
    """On columns of one type, the mixed model is the one that is named for that type."""
    kinds = [kind for kind in types.values() if kind != IGNORE]
    naive = "categorical" if set(kinds) == {CATEGORY} else "gaussian" if set(kinds) == {NUMBER} else "mixed"
    return [naive, "aode", "tan"] if kinds.count(CATEGORY) + kinds.count(NUMBER) > 1 else [naive]
