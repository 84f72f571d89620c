"""What the checked rows say of the model, and whether more labels would help it."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from textnb.classifier.base import BaseClassifier
from textnb.labelling import statistics
from textnb.review.answers import Answer, Chosen, drawn_so_far
from textnb.review.cards import Json, predicted_names
from textnb.review.learner import Learner

_CURVE = (0.125, 0.25, 0.5, 0.75, 1.0)  # shares of the answers
_LEAST_FOR_A_VERDICT = 50
_WORTHWHILE_GAIN = 0.03


def curve(learner: Learner, answers: Sequence[Answer], struck: Sequence[str]) -> Json:
    """The share of the checked rows that are right for models of the first answers, and what the later half added."""
    words = [answer for answer in answers if answer.chosen == Chosen.WORD]
    taught = [answer for answer in answers if answer.teaches and answer.chosen != Chosen.WORD]
    checked = [answer for answer in answers if answer.measures]
    documents = learner.rows.documents_of([answer.cells for answer in checked])
    truth = [frozenset(answer.labels or ()) for answer in checked]
    right = {}
    for size in sorted({math.ceil(share * len(taught)) for share in _CURVE}):
        if classifier := learner.trained(words + taught[:size], struck):
            right[size] = np.array(predicted_names(classifier, documents)) == np.array(truth)
    points = [(size, statistics.proportion(int(each.sum()), len(each))._asdict()) for size, each in right.items()]
    half = math.ceil(len(taught) / 2)
    if half not in right or half == len(taught) or len(checked) < _LEAST_FOR_A_VERDICT:
        return {"points": points, "verdict": "unclear", "gain": None}
    changes = right[len(taught)].astype(int) - right[half]
    # One change each way is added, as a small sample in which nothing changed proves little.
    gain, doubt = float(changes.mean()), 1.645 * math.sqrt(np.count_nonzero(changes) + 2) / len(changes)
    verdict = "helps" if gain > doubt else "flat" if gain + doubt < _WORTHWHILE_GAIN else "unclear"
    return {"points": points, "verdict": verdict, "gain": gain}


def figures_of_several(learner: Learner, classifier: BaseClassifier, answers: Sequence[Answer]) -> Json:
    """With several labels a document, each label is a question of its own. Its share goes by the sample alone.

    The labels given to a skipped row count as wrong, and the intervals allow for its having any label.
    """
    drawn = drawn_so_far(answers)
    skipped = sum(answer.labels is None for answer in drawn)
    predicted = predicted_names(classifier, learner.rows.documents_of([answer.cells for answer in drawn]))
    truth = [frozenset(answer.labels or ()) for answer in drawn]
    given, true, both = (
        Counter(label for labels in sets for label in labels)
        for sets in (predicted, truth, map(frozenset.intersection, predicted, truth))
    )

    def recall(name: str) -> statistics.Interval:
        low = statistics.proportion(both[name], true[name] + skipped).low
        return statistics.proportion(both[name], true[name])._replace(low=low)

    def share(name: str) -> statistics.Interval:
        high = statistics.proportion(true[name] + skipped, len(drawn)).high
        return statistics.proportion(true[name], len(drawn))._replace(high=high)

    names = sorted({*given, *true})
    return {
        "checked": len(drawn),
        "precision": {name: statistics.proportion(both[name], given[name])._asdict() for name in names},
        "recall": {name: recall(name)._asdict() for name in names},
        "shares": {name: share(name)._asdict() for name in names},
        "overall_precision": statistics.proportion(both.total(), given.total())._asdict(),
    }
