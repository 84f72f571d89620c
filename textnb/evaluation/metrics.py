"""How well predictions match the true labels."""

import math
from dataclasses import asdict, dataclass, field, fields
from typing import Any, NamedTuple, Self

import numpy as np

from textnb.models.outcomes import NO_LABEL, Outcomes
from textnb.support.arrays import Array, Floats
from textnb.support.sparse import row_of_each_entry

BINS = 15
FALSE_POSITIVE_RATE = 0.01
_LEAST_PROBABILITY = 1e-15  # or one certain mistake would make the log loss infinite
_MOST_LABELS_IN_A_JSON_MATRIX = 1_000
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


class Mistake(NamedTuple):
    label: str
    predicted: str
    documents: int


@dataclass(frozen=True, eq=False)
class Measures:
    """How well a model did on some documents.

    Attributes
    ----------
    documents : how many there were
    accuracy : the share that got the right label; with several labels a document, exactly their true labels
    accuracy_interval : Wilson's 95% interval for the accuracy; None if the documents are no fair sample
    balanced_accuracy : the mean recall of the labels that are true of some document
    macro_f1 : the mean F1 of the labels that are true of some document or predicted for one
    micro_f1 : the F1 of all the labels together, which is the accuracy if a document has one label
    precision_at_1 : how often the likeliest label is true, which is also the accuracy if a document has one label
    log_loss : the mean of -ln P(true label)
    ece : the expected calibration error: the mean gap between the likeliest label's confidence and its accuracy
    positive : with two labels, the one that is to be caught; otherwise None, as are the next two
    roc_auc : the area under the ROC curve
    caught : the recall of the positive label at 1% false positives
    outcomes : the true label, the predicted one and the confidence of each document
    """

    documents: int
    accuracy: float
    accuracy_interval: tuple[float, float] | None
    balanced_accuracy: float
    macro_f1: float
    log_loss: float
    ece: float
    positive: str | None
    roc_auc: float | None
    caught: float | None
    micro_f1: float
    precision_at_1: float
    outcomes: Outcomes = field(repr=False)

    @classmethod
    def of(cls, outcomes: Outcomes, independent: int | None, **more: Any) -> Self:
        """`independent` is the number of documents once copies are set aside, which sets the interval's width."""
        count, accuracy = len(outcomes.truth), float(outcomes.right.mean())
        hits, true, given = _by_label(outcomes)
        return cls(
            count,
            accuracy,
            wilson_interval(accuracy, independent) if independent else None,
            _mean(hits[true > 0] / true[true > 0]),
            _mean(2 * hits[true + given > 0] / (true + given)[true + given > 0]),
            float(-log_likelihoods(outcomes).mean()),
            sum(part.documents * abs(part.confidence - part.accuracy) for part in _reliability(outcomes)) / count,
            *_detection(outcomes),
            micro_f1(outcomes),
            float(outcomes.best_is_right.mean()),
            outcomes,
            **more,
        )

    @property
    def multi_label(self) -> bool:
        return self.outcomes.sets is not None

    @property
    def labels(self) -> dict[str, LabelScores]:
        """For each label's name, its `documents`, `precision`, `recall` and `f1`."""
        totals = zip(self.outcomes.labels.names, *(total.tolist() for total in _by_label(self.outcomes)), strict=True)
        return {
            name: LabelScores(true, _share(hits, given), _share(hits, true), _share(2 * hits, true + given))
            for name, hits, true, given in totals
        }

    @property
    def reliability(self) -> tuple[Bin, ...]:
        """The `documents`, mean `confidence` and `accuracy` of each bin of confidence that holds any document."""
        return _reliability(self.outcomes)

    @property
    def confusion(self) -> Array:
        """The counts, with a row for each true label and a column for each predicted one, in the order of `labels`.

        With thousands of labels, use `mistakes` instead.
        """
        matrix = np.zeros((len(self.outcomes.labels),) * 2, np.int64)
        np.add.at(matrix, _matched(self.outcomes), 1)
        return matrix

    @property
    def mistakes(self) -> list[Mistake]:
        """Each pair of labels that was confused, the commonest first."""
        labels, (truth, predicted) = self.outcomes.labels, _matched(self.outcomes)
        pairs, counts = np.unique(np.column_stack([truth, predicted])[truth != predicted], axis=0, return_counts=True)
        names = labels.names
        found = [Mistake(names[true], names[given], int(n)) for (true, given), n in zip(pairs, counts, strict=True)]
        return sorted(found, key=lambda mistake: -mistake.documents)

    def figures(self) -> dict[str, Any]:
        """The measures of the whole, without those of each label."""
        return {each.name: getattr(self, each.name) for each in fields(Measures) if each.name != "outcomes"}

    def to_json(self) -> dict[str, Any]:
        is_small = len(self.outcomes.labels) <= _MOST_LABELS_IN_A_JSON_MATRIX
        return self.figures() | {
            "labels": {name: asdict(scores) for name, scores in self.labels.items()},
            "confusion": self.confusion.tolist() if is_small else None,
            "mistakes": [mistake._asdict() for mistake in self.mistakes],
            "reliability": [asdict(part) for part in self.reliability],
        }


def f1_parts(outcomes: Outcomes) -> tuple[Array, Array]:
    """For each document, its right labels, and the mean number of its true and its given ones."""
    if outcomes.sets is None:
        return outcomes.right.astype(int), np.ones(len(outcomes.truth))
    true, given, hits = (np.diff(marks.indptr) for marks in (*outcomes.sets[:2], outcomes.sets.hits()))
    return hits, (true + given) / 2


def micro_f1(outcomes: Outcomes) -> float:
    """With one label a document, this is the accuracy."""
    hits, mentions = f1_parts(outcomes)
    return float(hits.sum() / max(mentions.sum(), 0.5))


def log_likelihoods(outcomes: Outcomes) -> Floats:
    logs: Floats = np.log(np.maximum(outcomes.truth_probability, _LEAST_PROBABILITY))
    return logs


def share_beaten(scores: Floats, others: Floats) -> Floats:
    """For each score, the share of `others` below it. A tie counts as half."""
    others = np.sort(others)
    return (np.searchsorted(others, scores, "left") + np.searchsorted(others, scores, "right")) / (2 * len(others))


def wilson_interval(share: float, count: int) -> tuple[float, float]:
    z = 1.959964
    middle, spread = share + z * z / (2 * count), z * math.sqrt(share * (1 - share) / count + (z / (2 * count)) ** 2)
    return max((middle - spread) / (1 + z * z / count), 0.0), min((middle + spread) / (1 + z * z / count), 1.0)


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _mean(shares: Floats) -> float:
    return float(shares.mean()) if len(shares) else 0.0


def _matched(outcomes: Outcomes) -> tuple[Array, Array]:
    """True labels, each beside the one that it was taken for.

    With several a document, a right label stands beside itself, and a missed one beside the first that is wrong.
    """
    if outcomes.sets is None:
        return outcomes.truth, outcomes.predicted
    hits = outcomes.sets.hits()
    missed, wrong = (marks.astype(bool) > hits for marks in outcomes.sets[:2])
    instead = np.where(np.diff(wrong.indptr) > 0, np.append(wrong.indices, NO_LABEL)[wrong.indptr[:-1]], NO_LABEL)
    instead = instead[row_of_each_entry(missed)]
    was_taken = instead != NO_LABEL
    return np.append(hits.indices, missed.indices[was_taken]), np.append(hits.indices, instead[was_taken])


def _by_label(outcomes: Outcomes) -> list[Array]:
    """How often each label is rightly given, true, and given."""
    if outcomes.sets is None:
        mentions = [outcomes.truth[outcomes.right], outcomes.truth, outcomes.predicted]
    else:
        mentions = [marks.indices for marks in (outcomes.sets.hits(), *outcomes.sets[:2])]
    return [np.bincount(codes, minlength=len(outcomes.labels)) for codes in mentions]


def _reliability(outcomes: Outcomes) -> tuple[Bin, ...]:
    places = np.minimum((outcomes.confidence * BINS).astype(np.intp), BINS - 1)
    sums = (
        np.bincount(places, weights, BINS).tolist() for weights in (None, outcomes.confidence, outcomes.best_is_right)
    )
    return tuple(Bin(count, sure / count, hits / count) for count, sure, hits in zip(*sums, strict=True) if count)


def _detection(outcomes: Outcomes) -> tuple[str | None, float | None, float | None]:
    """The label to catch is one with a name like `spam`, or else the rarer."""
    if outcomes.sets:
        return None, None, None
    sizes, names = np.bincount(outcomes.truth, minlength=2), outcomes.labels.names
    if len(names) != 2 or not sizes.all():
        return None, None, None
    positive = min((1, 0), key=lambda place: (names[place].casefold() not in _POSITIVE_NAMES, sizes[place]))
    scores = outcomes.log_odds if positive else -outcomes.log_odds
    wanted, others = scores[outcomes.truth == positive], np.sort(scores[outcomes.truth != positive])
    cut_off = others[-1 - int(FALSE_POSITIVE_RATE * len(others))]
    return names[positive], float(share_beaten(wanted, others).mean()), float((wanted > cut_off).mean())
