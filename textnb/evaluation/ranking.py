"""Ranking candidates by a held-out metric, and recommending one."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from textnb.evaluation import luck
from textnb.evaluation.metrics import Measures, f1_parts, log_likelihoods, micro_f1
from textnb.labels import Labels
from textnb.models.catalogue import EVENT_MODELS
from textnb.models.outcomes import NO_LABEL, LabelSets, Outcomes
from textnb.support.arrays import Array, Matrix

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Candidate:
    """A model and its settings, as `compare` tries them.

    Parameters
    ----------
    model : the model's name
    alpha, ngrams, pieces : as for `Classifier`; None where the model lacks the setting or chooses it for itself
    """

    model: str
    alpha: float | None = None
    ngrams: int | None = None
    pieces: bool = False

    @classmethod
    def textbook(cls, model: str) -> "Candidate":
        """An event model on single words with alpha 1, or a blend as it comes."""
        return cls(model, 1.0, 1) if model in EVENT_MODELS else cls(model)

    @property
    def options(self) -> dict[str, Any]:
        """The arguments that make this classifier."""
        return {name: value for name, value in asdict(self).items() if value is not None and value is not False}

    @property
    def features(self) -> str:
        if self.ngrams is None:
            return ""
        runs = {1: "", 2: "+pairs"}.get(self.ngrams, f"+{self.ngrams}-grams")
        return f"words{runs}+pieces" if self.pieces else f"words{runs}"

    def __str__(self) -> str:
        details = [self.features, "" if self.alpha is None else f"alpha {self.alpha:g}"]
        return f"{self.model} ({', '.join(filter(None, details))})" if any(details) else self.model


class Attempt(NamedTuple):
    candidate: Candidate
    outcomes: Outcomes
    seconds: float
    method: str


@dataclass(frozen=True)
class Result:
    """How one candidate did.

    Attributes
    ----------
    candidate : the `Candidate` that was measured
    evaluation : its `accuracy`, `macro_f1`, `log_loss` and the other measures of an `Evaluation`
    seconds : the time to count and to score, after the tokenizing that all share
    p_value : the p-value of the gap to the best, by a paired test
    """

    candidate: Candidate
    evaluation: Measures
    seconds: float
    p_value: float

    @property
    def outcomes(self) -> Outcomes:
        return self.evaluation.outcomes

    @property
    def worse(self) -> bool:
        """Whether the gap to the best is more than noise."""
        return self.p_value < SIGNIFICANCE

    def to_json(self) -> dict[str, Any]:
        """The same facts in plain dicts and lists, as in the output of `--json`."""
        own = {"seconds": self.seconds, "p_value": self.p_value, "worse": self.worse}
        return asdict(self.candidate) | {"features": self.candidate.features} | self.evaluation.figures() | own


@dataclass(frozen=True)
class Ranking:
    results: tuple[Result, ...]  # the best by the metric first; in a tie, the lower log loss
    metric: str
    default: Candidate | None  # None if it was not tried
    recommended: Result
    baseline: float  # the accuracy of always giving the commonest label
    beats_baseline: bool  # whether the best does so by more than luck, given how many were tried
    expected_accuracy: float  # of the recommended candidate, less any luck in its being picked

    @classmethod
    def of(
        cls, attempts: Iterable[Attempt], groups: Array, metric: str = "accuracy", default: Candidate | None = None
    ) -> "Ranking":
        """All were scored on the same documents. Those with one number in `groups` are one piece of evidence.

        `default` is recommended, if it was tried, unless another is ahead of it by more than luck.
        """
        _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)

        def credits_of(outcomes: Outcomes) -> Array:
            return np.bincount(groups, luck.CREDITS[metric](outcomes))

        def standing(attempt: Attempt) -> tuple[float, float]:
            return -round(credits_of(attempt.outcomes).mean(), 10), -log_likelihoods(attempt.outcomes).mean()

        attempts = sorted(attempts, key=standing)
        credits = np.array([credits_of(attempt.outcomes) for attempt in attempts])
        results = tuple(
            Result(candidate, Measures.of(outcomes, len(sizes)), seconds, luck.p_value(gaps))
            for (candidate, outcomes, seconds, _), gaps in zip(attempts, credits[0] - credits, strict=True)
        )

        def clearly_ahead(gaps: Array) -> bool:
            """With Bonferroni's correction for the number of candidates."""
            return bool(gaps.sum() > 0 and luck.p_value(gaps) * len(results) < SIGNIFICANCE)

        candidates, chosen = [result.candidate for result in results], 0
        if default not in candidates:
            default = None
        else:
            usual = candidates.index(default)
            chosen = next((place for place in range(usual) if clearly_ahead(credits[place] - credits[usual])), usual)
        expected = results[chosen].evaluation.micro_f1
        if candidates[chosen] != default:
            parts = np.array([[np.bincount(groups, part) for part in f1_parts(it.outcomes)] for it in results])
            expected = min(expected, luck.winners_accuracy(credits, parts[:, 0], parts[:, 1]))
        guesses = _guesses(results[0].outcomes)
        baseline, beats = micro_f1(guesses), clearly_ahead(credits[0] - credits_of(guesses))
        if not beats:
            expected = min(expected, baseline)
        return cls(results, metric, default, results[chosen], baseline, beats, expected)

    @property
    def headline(self) -> str:
        """What `baseline` and `expected_accuracy` are in."""
        return "micro-F1" if self.recommended.evaluation.multi_label else "accuracy"

    def leaders(self) -> dict[str, Result]:
        """The recommended candidate, and then each other model at its best."""
        best = {self.recommended.candidate.model: self.recommended}
        for result in self.results:
            best.setdefault(result.candidate.model, result)
        return best

    def verdict(self) -> str:
        choice = self.recommended.candidate
        if not self.beats_baseline:
            better = "more accurate" if self.metric == "accuracy" else f"better by {self.metric}"
            baseline = f"always giving the commonest label ({self.baseline:.1%})"
            return f"No model is clearly {better} than {baseline}, so the order may be luck. Start with {choice}."
        if self.default is None:
            reason = f"it is first by {self.metric}"
        elif choice == self.default:
            reason = f"no other is ahead of it in {self.metric} by more than luck"
        else:
            reason = f"it is ahead of {self.default} in {self.metric} by more than luck"
        expected = f"{self.expected_accuracy:.1%} {'right' if self.headline == 'accuracy' else self.headline}"
        return f"Use {choice}: {reason}. Expect about {expected} on more documents like these."


def _guesses(outcomes: Outcomes) -> Outcomes:
    """What a model that knows only each label's share would say of the same documents."""
    if outcomes.sets:
        return _guessed_sets(outcomes.labels, outcomes.sets.truth)
    truth = outcomes.truth
    shares, ones = np.bincount(truth) / len(truth), np.ones_like(truth)
    return Outcomes(outcomes.labels, truth, ones * shares.argmax(), ones * shares.max(), shares[truth], ones * 0.0)


def _guessed_sets(labels: Labels, truth: Matrix) -> Outcomes:
    """It gives the commonest label, and any other that most documents have."""
    count = truth.shape[0]
    shares, ones = (truth.sum(axis=0) + 0.5) / (count + 1), np.ones(count)
    best, given = shares.argmax(), np.flatnonzero((shares > 0.5) | (shares == shares.max()))
    parts = np.tile(shares[given], count), np.tile(given, count), np.arange(count + 1) * len(given)
    probabilities = np.exp(np.log1p(-shares).sum() + truth @ np.log(shares / (1 - shares)))
    true_best = np.where(truth[:, [best]].toarray().ravel(), best, NO_LABEL)
    sets = LabelSets(truth, csr_array(parts, shape=truth.shape), csr_array(truth * shares))
    return Outcomes(labels, true_best, np.full(count, best), ones * shares[best], probabilities, ones * 0, sets)
