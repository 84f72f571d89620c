"""Ranking candidates by held-out accuracy, and telling real gaps from noise."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtr

from textnb.evaluation.metrics import Evaluation, Outcomes
from textnb.evaluation.tables import CAUGHT_HEADING, Table, interval, percent
from textnb.models.catalogue import EVENT_MODELS
from textnb.support.arrays import Array, Flags

SIGNIFICANCE = 0.05
_RESAMPLES = 200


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


@dataclass(frozen=True)
class Result:
    candidate: Candidate
    evaluation: Evaluation
    seconds: float
    p_value: float  # of the gap to the best, by McNemar's exact test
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
    results: tuple[Result, ...]  # the most accurate first; in a tie, the lower log loss
    baseline: float  # the accuracy of always giving the commonest label
    beats_baseline: bool  # whether the best does so by more than noise, given how many were tried
    expected_accuracy: float  # the best's, less the luck of being the best of many

    @classmethod
    def of(cls, attempts: Iterable[Attempt], fingerprints: Array) -> "Ranking":
        """All were scored on the same documents, which have these fingerprints. Copies are one piece of evidence."""
        independent = np.unique(fingerprints, return_index=True)[1]
        measured = [(Evaluation.of(attempt.outcomes, independent=len(independent)), attempt) for attempt in attempts]
        measured.sort(key=lambda pair: (-pair[0].accuracy, pair[0].log_loss))
        best, truth = measured[0][0], measured[0][1].outcomes.truth
        right = np.array([attempt.outcomes.right[independent] for _, attempt in measured])
        results = tuple(
            Result(attempt.candidate, evaluation, attempt.seconds, mcnemar(right[0], own), attempt.outcomes)
            for (evaluation, attempt), own in zip(measured, right, strict=True)
        )
        commonest = truth == np.bincount(truth).argmax()
        ahead = best.accuracy > commonest.mean()
        beats = ahead and mcnemar(right[0], commonest[independent]) * len(results) < SIGNIFICANCE
        expected = best.accuracy - _luck(right)
        if not beats:
            expected = min(expected, commonest.mean())
        return cls(results, float(commonest.mean()), bool(beats), float(expected))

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


def mcnemar(right: Flags, other_right: Flags) -> float:
    """The two-sided chance of so uneven a split of the documents that only one of two models gets right."""
    wins, losses = int((right & ~other_right).sum()), int((other_right & ~right).sum())
    return min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5))) if wins + losses else 1.0


def _luck(right: Flags) -> float:
    """Pick the winner on resampled documents and measure it on the rest (Tsamardinos et al. 2018)."""
    chance, count, scores = np.random.default_rng(0), right.shape[1], right.astype(np.float32)
    regrets = [0.0]
    for _ in range(_RESAMPLES):
        drawn = np.bincount(chance.integers(count, size=count), minlength=count).astype(np.float32)
        if (rest := drawn == 0).any():
            winner = (scores @ drawn).argmax()
            regrets.append(scores[0].mean() - scores[winner, rest].mean())
    return max(float(np.mean(regrets)), 0.0)


def _teaching_order(model: str) -> tuple[int, str]:
    order = [*EVENT_MODELS, "categorical", "gaussian", "mixed"]
    return order.index(model) if model in order else len(order), model
