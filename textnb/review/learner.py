"""From answers to a model, and from a model to the rows that are most worth asking about."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from textnb.classifier.base import BaseClassifier
from textnb.classifier.text import Classifier
from textnb.errors import TextnbError
from textnb.evaluation.audit import audit
from textnb.examples import Examples, Origin
from textnb.labelling.picking import least_sure, margins_of, picked
from textnb.labelling.several import nearest_decision
from textnb.review.answers import Answer
from textnb.review.rows import Rows
from textnb.support.arrays import Array, Flags

CHARACTERS_JUDGED = 20_000  # of a long document, when picking it or showing a guess
_POOL_ROWS, _POOL_BYTES = 5_000, 2_000_000  # scored after each answer, whatever the size of the corpus
_CANDIDATES, _RECENT, _PICKS = 400, 400, 20
_CHARACTERS_COMPARED = 1_500
_LEAST_TO_AUDIT = 20


@dataclass(frozen=True)
class Learner:
    rows: Rows
    start: BaseClassifier | None  # the model that the review began with, which is never changed
    multi_label: bool

    def check_start(self) -> None:
        if self.start is None:
            return
        if self.start.kind != "text" or self.start.model == "hybrid":
            raise TextnbError(f"a review cannot teach a {self.start.model} model; start from an auto model, or none")
        if self.multi_label and not self.start.multi_label:
            raise TextnbError("the model gives a document one label; start from one trained with --multi-label")

    def trained(self, answers: Sequence[Answer], struck: Sequence[str]) -> BaseClassifier | None:
        """What `train`, or `learn`, makes of the answers; None until there are two labels.

        It starts afresh each time, so undoing, renaming and restarting all give the model that the commands give.
        """
        if not answers:
            return self.start
        if self.start:
            return copy.copy(self.start).partial_fit(self.examples(answers))
        if len({label for answer in answers for label in answer.labels or ()}) < 2:
            return None
        return Classifier(stop_words=list(struck) or None).fit(self.examples(answers))

    def examples(self, answers: Sequence[Answer]) -> Examples:
        lists = [list(answer.labels or ()) for answer in answers]
        labels = lists if self.multi_label else [each[0] for each in lists]
        return Examples(self.rows.documents_of([answer.cells for answer in answers]), labels, origin=Origin.PICKED)

    def picks(
        self, classifier: BaseClassifier | None, free: Flags, answered: Sequence[int], chance: np.random.Generator
    ) -> list[int]:
        """Uncertain rows that are unlike those lately answered, the best first. With no model, all are uncertain."""
        if not len(pool := self._pool(np.flatnonzero(free), chance)):
            return []
        margins = chance.random(len(pool)) / 1000
        if classifier:
            chances = classifier.predict_proba(self.rows.documents(pool, CHARACTERS_JUDGED))
            margins += nearest_decision(chances) if self.multi_label else margins_of(chances)
        least = least_sure(margins, _CANDIDATES)
        recent = np.array(answered[-_RECENT:], np.int64)
        order = np.argsort(rows := np.append(pool[least], recent))
        rows, margins = rows[order], np.append(margins[least], np.ones(len(recent)))[order]
        documents = self.rows.documents(rows, _CHARACTERS_COMPARED)
        picks: list[int] = rows[picked(documents, margins, _PICKS, answered=order >= len(least))].tolist()
        return picks

    def doubts(self, answers: Sequence[Answer]) -> tuple[dict[int, str], str]:
        """The places of the answers that `audit` doubts, each with its reason; and what it says of them all."""
        if len({answer.labels for answer in answers}) < 2 or len(answers) < _LEAST_TO_AUDIT:
            return {}, f"It takes {_LEAST_TO_AUDIT} answers, of two labels or more, to judge them by one another."
        found = audit(*self.examples(answers), top=None)
        reasons = {}
        for suspect in found.suspects:
            suggested = suspect.suggested if isinstance(suspect.suggested, list | tuple) else [suspect.suggested]
            because = f", because of: {suspect.words}" if suspect.words else "."
            reasons[suspect.row] = f"Your other answers suggest “{' + '.join(suggested) or 'no label'}”{because}"
        return reasons, found.summary()

    def _pool(self, free: Array, chance: np.random.Generator) -> Array:
        """A new sample each time, so that every row has its chance."""
        drawn = chance.choice(free, min(len(free), _POOL_ROWS), replace=False)
        return np.sort(drawn[np.cumsum(np.minimum(self.rows.sizes[drawn], CHARACTERS_JUDGED)) <= _POOL_BYTES])
