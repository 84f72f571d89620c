"""How well predictions match the true labels."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from textnb.errors import TextnbError
from textnb.examples import Examples
from textnb.models.outcomes import Outcomes
from textnb.models.predictor import Predictor
from textnb.support.arrays import Array, Flags, Floats
from textnb.support.frames import Column, Documents

BINS = 15
FALSE_POSITIVE_RATE = 0.01
_LEAST_PROBABILITY = 1e-15  # or one certain mistake would make the log loss infinite
_POSITIVE_NAMES = ("spam", "junk", "垃圾", "垃圾邮件", "1", "true", "yes", "pos", "positive", "是")


@dataclass(frozen=True)
class LabelScores:
    """A share of nothing is None."""

    documents: int
    precision: float | None
    recall: float | None
    f1: float | None


@dataclass(frozen=True)
class Bin:
    documents: int
    confidence: float
    accuracy: float


@dataclass(frozen=True)
class Evaluation:
    documents: int
    accuracy: float
    accuracy_interval: tuple[float, float]  # Wilson's, at 95%
    macro_f1: float  # over the labels that are true of some document or predicted for one
    log_loss: float
    ece: float  # expected calibration error: the gap between confidence and accuracy, over BINS equal bins
    # With two labels: the one to be caught, the area under the ROC curve, and recall at FALSE_POSITIVE_RATE.
    positive: str | None
    roc_auc: float | None
    caught: float | None
    labels: dict[str, LabelScores] = field(repr=False)
    confusion: Array = field(repr=False)  # true labels by predicted labels, in the order of `labels`
    reliability: tuple[Bin, ...] = field(repr=False)

    @classmethod
    def of(cls, outcomes: Outcomes, *, independent: int | None = None) -> "Evaluation":
        """`independent` is the number of documents once copies are set aside, which sets the interval's width."""
        count, size, right = len(outcomes.truth), len(outcomes.labels), outcomes.right
        cells = outcomes.truth.astype(np.int64) * size + outcomes.predicted
        confusion = np.bincount(cells, minlength=size * size).reshape(size, size)
        totals = zip(confusion.diagonal().tolist(), confusion.sum(1).tolist(), confusion.sum(0).tolist(), strict=True)
        scores = [
            LabelScores(true, _share(hits, given), _share(hits, true), _share(2 * hits, true + given))
            for hits, true, given in totals
        ]
        bins = _reliability(outcomes.confidence, right)
        return cls(
            count,
            float(right.mean()),
            wilson_interval(float(right.mean()), independent or count),
            float(np.mean([label.f1 for label in scores if label.f1 is not None])),
            float(-np.log(np.maximum(outcomes.truth_probability, _LEAST_PROBABILITY)).mean()),
            sum(part.documents * abs(part.confidence - part.accuracy) for part in bins) / count,
            *_detection(outcomes),
            dict(zip(outcomes.labels.names, scores, strict=True)),
            confusion,
            bins,
        )

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"confusion": self.confusion.tolist()}


def evaluate(classifier: Predictor, documents: Documents, labels: Column) -> Evaluation:
    """Measure a trained classifier on labelled documents. A label that it never learnt counts as a mistake."""
    return Evaluation.of(joined([classifier.outcomes(Examples(documents, labels))]))


def joined(parts: Iterable[Outcomes]) -> Outcomes:
    if not (filled := [part for part in parts if len(part.truth)]):
        raise TextnbError("there are no labelled documents to measure on")
    return Outcomes.joined(filled)


def wilson_interval(share: float, count: int) -> tuple[float, float]:
    z = 1.959964
    middle, spread = share + z * z / (2 * count), z * math.sqrt(share * (1 - share) / count + (z / (2 * count)) ** 2)
    return max((middle - spread) / (1 + z * z / count), 0.0), min((middle + spread) / (1 + z * z / count), 1.0)


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _reliability(confidence: Floats, right: Flags) -> tuple[Bin, ...]:
    places = np.minimum((confidence * BINS).astype(np.intp), BINS - 1)
    sums = (np.bincount(places, weights, BINS).tolist() for weights in (None, confidence, right))
    return tuple(Bin(count, sure / count, hits / count) for count, sure, hits in zip(*sums, strict=True) if count)


def _detection(outcomes: Outcomes) -> tuple[str | None, float | None, float | None]:
    """The label to catch is one with a name like `spam`, or else the rarer."""
    sizes, names = np.bincount(outcomes.truth, minlength=2), outcomes.labels.names
    if len(names) != 2 or not sizes.all():
        return None, None, None
    positive = min((1, 0), key=lambda place: (names[place].casefold() not in _POSITIVE_NAMES, sizes[place]))
    scores = outcomes.log_odds if positive else -outcomes.log_odds
    wanted, others = scores[outcomes.truth == positive], np.sort(scores[outcomes.truth != positive])
    beaten = (np.searchsorted(others, wanted, "left") + np.searchsorted(others, wanted, "right")) / 2
    cut_off = others[-1 - int(FALSE_POSITIVE_RATE * len(others))]
    return names[positive], float(beaten.mean() / len(others)), float((wanted > cut_off).mean())
