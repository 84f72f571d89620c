"""Ranking candidates by a held-out metric, and recommending one."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from textnb.evaluation import luck
from textnb.evaluation.metrics import Evaluation
from textnb.evaluation.tables import CAUGHT_HEADING, Table, interval, percent
from textnb.models.catalogue import EVENT_MODELS
from textnb.models.outcomes import Outcomes
from textnb.support.arrays import Array, Floats

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Candidate:
    """None is a setting that the model does not have, or chooses for itself."""

    model: str
    alpha: float | None = None
    ngrams: int | None = None
    pieces: bool = False

    @property
    def options(self) -> dict[str, Any]:
        """The arguments that make this classifier."""
        return {name: value for name, value in asdict(self).items() if value is not None and value is not False}

    @property
    def features(self) -> str:
        if self.ngrams is None:
            return ""
        runs = {1: "", 2: "+pairs"}.get(self.ngrams, f"+{self.ngrams}-grams")
        return f"words{runs}{'+pieces' * self.pieces}"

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
    candidate: Candidate
    evaluation: Evaluation
    seconds: float
    p_value: float  # of the gap to the best, by a paired test
    outcomes: Outcomes = field(repr=False)

    @property
    def worse(self) -> bool:
        """Whether the gap to the best is more than noise."""
        return self.p_value < SIGNIFICANCE

    def to_json(self) -> dict[str, Any]:
        measures = self.evaluation.to_json()
        for detail in "labels", "confusion", "reliability", "documents":
            del measures[detail]
        own = {"seconds": self.seconds, "p_value": self.p_value, "worse": self.worse}
        return asdict(self.candidate) | {"features": self.candidate.features} | measures | own


@dataclass(frozen=True)
class Ranking:
    results: tuple[Result, ...]  # the best by the metric first; in a tie, the lower log loss
    metric: str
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
            return -round(credits_of(attempt.outcomes).mean(), 10), -luck.CREDITS["log-loss"](attempt.outcomes).mean()

        attempts = sorted(attempts, key=standing)
        credits = np.array([credits_of(attempt.outcomes) for attempt in attempts])
        results = tuple(
            Result(candidate, Evaluation.of(outcomes, independent=len(sizes)), seconds, luck.p_value(gaps), outcomes)
            for (candidate, outcomes, seconds, _), gaps in zip(attempts, credits[0] - credits, strict=True)
        )

        def clearly_ahead(gaps: Floats) -> bool:
            """With Bonferroni's correction for the number of candidates."""
            return bool(gaps.sum() > 0 and luck.p_value(gaps) * len(results) < SIGNIFICANCE)

        candidates, chosen = [result.candidate for result in results], 0
        if default in candidates:
            usual = candidates.index(default)
            chosen = next((place for place in range(usual) if clearly_ahead(credits[place] - credits[usual])), usual)
        expected = results[chosen].evaluation.accuracy
        if candidates[chosen] != default:
            right = np.array([np.bincount(groups, result.outcomes.right) for result in results])
            expected = min(expected, luck.winners_accuracy(credits, right, sizes))
        guesses = _guesses(results[0].outcomes)
        baseline, beats = float(guesses.right.mean()), clearly_ahead(credits[0] - credits_of(guesses))
        return cls(results, metric, results[chosen], baseline, beats, expected if beats else min(expected, baseline))

    def shortlist(self) -> list[Result]:
        """Each model and set of features at its best alpha."""
        best: dict[tuple[str, str], Result] = {}
        for result in self.results:
            best.setdefault((result.candidate.model, result.candidate.features), result)
        return list(best.values())

    def table(self, results: Sequence[Result]) -> Table:
        two_labels = self.results[0].evaluation.positive is not None
        header = ["model", "features", "alpha", "accuracy", "95% interval", "macro-F1", "log loss", "ECE"]
        header += [*["ROC area", CAUGHT_HEADING] * two_labels, "time", "gap to best"]
        rows = []
        for result in results:
            candidate, found = result.candidate, result.evaluation
            gap = "best" if result is self.results[0] else "real" if result.worse else "noise"
            row = [candidate.model, candidate.features, "" if candidate.alpha is None else f"{candidate.alpha:g}"]
            row += [percent(found.accuracy), interval(found), percent(found.macro_f1)]
            row += [f"{found.log_loss:.3f}", f"{found.ece:.3f}"]
            row += [f"{found.roc_auc:.4f}", percent(found.caught)] if two_labels else []
            rows.append([*row, f"{result.seconds:.2f}s", gap])
        return _without_blank_columns(Table(header, rows, "<<"))

    def grid(self) -> Table | None:
        """The accuracy of the models side by side, with a row for each setting that several of them have."""
        rows: dict[tuple[str, float], dict[str, str]] = {}
        for result in self.results:
            if (candidate := result.candidate).alpha is not None:
                accuracies = rows.setdefault((candidate.features, -candidate.alpha), {})
                accuracies[candidate.model] = percent(result.evaluation.accuracy)
        models = sorted({model for row in rows.values() for model in row}, key=_teaching_order)
        if len(models) < 2:
            return None
        lines = [
            [features, f"{-alpha:g}", *(row.get(model, "") for model in models)]
            for (features, alpha), row in sorted(rows.items())
        ]
        return _without_blank_columns(Table(["features", "alpha", *models], lines))

    def verdict(self) -> str:
        baseline = f"always giving the commonest label ({percent(self.baseline)})"
        if not self.beats_baseline:
            return f"No model is clearly more accurate than {baseline}; the order above may be luck."
        expected = f"expect about {percent(self.expected_accuracy)} on more documents like these"
        return f"Best: {self.results[0].candidate}. Allowing for the luck of the winner, {expected}."


def _without_blank_columns(table: Table) -> Table:
    """A table's models have no features, and a blend has no alpha."""
    header, rows, align = table
    kept = [place for place in range(len(header)) if any(row[place] for row in rows)]
    sides = "".join(align.ljust(len(header), ">")[place] for place in kept)
    return Table([header[place] for place in kept], [[row[place] for place in kept] for row in rows], sides)


def _guesses(outcomes: Outcomes) -> Outcomes:
    """What a model that knows only each label's share would say of the same documents."""
    truth = outcomes.truth
    shares, ones = np.bincount(truth) / len(truth), np.ones_like(truth)
    return Outcomes(outcomes.labels, truth, ones * shares.argmax(), ones * shares.max(), shares[truth], ones * 0.0)


def _teaching_order(model: str) -> tuple[int, str]:
    order = [*EVENT_MODELS, "categorical", "gaussian", "mixed"]
    return order.index(model) if model in order else len(order), model
