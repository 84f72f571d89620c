"""Held-out scores of any models, on one footing: the same test documents, or else the same folds."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from textnb.evaluation.ranking import Attempt, Candidate
from textnb.models.catalogue import BLENDS, text_model
from textnb.models.counting import EncodedExamples
from textnb.models.folds import Folds, shuffled_families
from textnb.models.probability import Priors
from textnb.models.protocol import Model
from textnb.support.arrays import Array
from textnb.support.threads import cached, in_order
from textnb.text.documents import Shelf
from textnb.text.vocabulary import NGRAM, PAIR, PIECE, WORD

# More would narrow the interval, already within 0.6 of a point, less than it would lengthen the wait.
MOST_JUDGED = 25_000
_MOST_SCORES = 2_500_000  # documents × labels


@dataclass(frozen=True, eq=False)
class Trial:
    folds: Folds  # of the training examples
    test: EncodedExamples | None

    @classmethod
    def of(cls, train: EncodedExamples, test: EncodedExamples | None, families: Array | None = None) -> "Trial":
        most = min(MOST_JUDGED, max(_MOST_SCORES // len(train.targets.labels), 1_000))
        return cls(Folds.of(train, most=most, families=families), test)

    @property
    def train(self) -> EncodedExamples:
        return self.folds.examples

    @property
    def judged(self) -> EncodedExamples:
        return self.test or self.train

    @cached
    def rows(self) -> Array:
        """Those of `judged` that are scored."""
        return self.folds.judged if self.test is None else np.arange(len(self.test))

    @cached
    def families(self) -> Array:
        """Of the scored rows."""
        if self.test is None:
            return self.folds.families[self.rows]
        return shuffled_families(self.test.encoded.fingerprints, self.test.encoded.likeness)

    def only(self, kinds: Sequence[int]) -> "Trial":
        """With these kinds of feature alone."""
        train = self.train.only(np.isin(self.train.known.vocabulary.kinds(), kinds))
        return Trial(replace(self.folds, examples=train), self.test and self.test.in_columns_of(train.known.vocabulary))

    def model_without(self, row: int, blank: Model) -> Model:
        """The model that judged this row."""
        learnt = self.train if self.test else self.train[np.flatnonzero(self.folds.fold_of != self.folds.fold_of[row])]
        return learnt.counted(blank).trained(blank)

    def attempts(self, models: Mapping[Candidate, Model]) -> Iterator[Attempt]:
        """The models count alike, and so share the counting."""
        folds = replace(self.folds)  # what they share is let go afterwards
        for candidate, model in models.items():
            start = time.perf_counter()
            if self.test is None:
                outcomes, method = model.held_out(folds)
            else:
                outcomes, method = self.test.outcomes(folds.counted(model).trained(model)), "test"
            yield Attempt(candidate, outcomes, time.perf_counter() - start, method)


@dataclass(frozen=True, eq=False)
class TextTrial:
    """A corpus that was tokenized once, with every candidate's features."""

    trial: Trial
    documents: Shelf  # those that are judged
    priors: Priors = None

    @cached
    def words(self) -> Trial:
        return self.trial.only([WORD])

    def model(self, candidate: Candidate) -> Model:
        return text_model(candidate.model, candidate.alpha, self.priors)

    def attempts(self, candidates: Iterable[Candidate]) -> list[Attempt]:
        groups: dict[tuple[tuple[int, ...], object], dict[Candidate, Model]] = {}
        for candidate in candidates:
            model = self.model(candidate)
            groups.setdefault((_kinds(candidate), model.counting), {})[candidate] = model
        trials = {kinds: self.trial.only(kinds) for kinds, _ in groups}
        return list(chain.from_iterable(in_order(lambda key: list(trials[key[0]].attempts(groups[key])), groups)))


def _kinds(candidate: Candidate) -> tuple[int, ...]:
    if candidate.model in BLENDS:
        return WORD, PAIR, PIECE
    return WORD, *([NGRAM] if candidate.ngrams != 1 else []), *([PIECE] if candidate.pieces else [])
