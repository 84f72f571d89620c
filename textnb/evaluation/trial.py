"""Held-out scores of the text models: on test documents if there are any, and otherwise by leave-one-out."""

import functools
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from textnb.classifier import blending
from textnb.evaluation.leave_one_out import LeaveOneOut
from textnb.evaluation.metrics import Outcomes
from textnb.evaluation.ranking import Attempt, Candidate
from textnb.evaluation.tokenized import Tokenized
from textnb.models.catalogue import EVENT_MODELS
from textnb.models.events.event_model import EventModel
from textnb.models.probability import Priors, checked_alpha, log_normalised, log_priors
from textnb.support.arrays import Array, Floats
from textnb.support.threads import in_order
from textnb.text.vocabulary import NGRAM, PAIR, PIECE, WORD

# More would narrow the interval, already within 0.6 of a point, less than it would lengthen the wait.
MAX_LEFT_OUT = 25_000
_MOST_SCORES = 2_500_000  # documents × labels


@dataclass(frozen=True, eq=False)
class Trial:
    train: Tokenized
    test: Tokenized | None
    priors: Priors = None

    @property
    def judged(self) -> Tokenized:
        return self.test or self.train

    @functools.cached_property
    def rows(self) -> Array:
        """Those of `judged` that are scored. In a large corpus, a sample that does not depend on its order."""
        fingerprints = self.judged.fingerprints
        most = min(MAX_LEFT_OUT, max(_MOST_SCORES // len(self.train.labels), 1_000))
        if self.test or len(fingerprints) <= most:
            return np.arange(len(fingerprints))
        return np.flatnonzero(fingerprints <= np.partition(fingerprints, most - 1)[most - 1])

    def model(self, candidate: Candidate) -> EventModel:
        return EVENT_MODELS[candidate.model](checked_alpha(candidate.alpha), priors=self.priors)

    def outcomes(self, log_probabilities: Floats) -> Outcomes:
        return Outcomes.of(self.train.labels, log_probabilities, self.judged.labels, self.judged.codes[self.rows])

    def attempts(self, candidates: Iterable[Candidate]) -> list[Attempt]:
        """Candidates that count the same events share the counting."""
        groups: dict[object, list[Candidate]] = {}
        blends = []
        for candidate in candidates:
            if candidate.model in blending.BLENDS:
                blends.append(self._blend_attempt(candidate))  # it uses every core itself
            else:
                groups.setdefault((candidate.features, EVENT_MODELS[candidate.model].events), []).append(candidate)
        return [*blends, *chain.from_iterable(in_order(lambda group: list(self._attempts(group)), groups.values()))]

    def _blend_attempt(self, candidate: Candidate) -> Attempt:
        start, train, hybrid = time.perf_counter(), self.train, candidate.model == "hybrid"
        matrix, columns = train.only([WORD, PAIR, PIECE])
        corpus = matrix, train.vocabulary.kinds()[columns], train.labels, train.codes, train.fingerprints
        if self.test is None:
            logs = blending.held_out(*corpus, rows=self.rows, hybrid=hybrid).log_probabilities
        else:
            logs = blending.tested(*corpus, self.test.only([WORD, PAIR, PIECE])[0], hybrid=hybrid).log_probabilities
        given, learnt = (log_priors(priors, train.labels, np.bincount(train.codes)) for priors in (self.priors, None))
        return Attempt(candidate, self.outcomes(log_normalised(logs + given - learnt)), time.perf_counter() - start)

    def _attempts(self, group: Sequence[Candidate]) -> Iterator[Attempt]:
        start, train, first = time.perf_counter(), self.train, self.model(group[0])
        kinds = [WORD, *[NGRAM] * (group[0].ngrams != 1), *[PIECE] * group[0].pieces]
        matrix = train.only(kinds)[0]
        if self.test is None:
            left_out = LeaveOneOut(first.events(matrix), train.labels, train.codes, train.fingerprints, self.rows)
        else:
            counts, unseen = first.tally(matrix, train.labels, train.codes, None), self.test.only(kinds)[0]
        counting = time.perf_counter() - start
        for candidate in group:
            start, model = time.perf_counter(), self.model(candidate)
            if self.test is None:
                logs = left_out.log_probabilities(model)
            else:
                model = model.with_counts(counts)
                logs = model.posterior(model.scores(unseen))
            yield Attempt(candidate, self.outcomes(logs), counting + time.perf_counter() - start)
