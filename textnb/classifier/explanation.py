"""A decision as the sum of its terms."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from textnb.encoded import Encoded
from textnb.errors import TextnbError
from textnb.labels import label_name
from textnb.models.probability import odds
from textnb.models.protocol import REST, Model
from textnb.support.arrays import Array, Floats, bounds_of
from textnb.support.compiled import kernel


class Contribution(NamedTuple):
    feature: str
    occurrences: int
    weight: float  # of all its occurrences together


@dataclass(frozen=True)
class Explanation:
    """Why a document has one label rather than another. `prior`, the `words` and `absent` add up to `score`.

    Attributes
    ----------
    label : the label that is explained
    against : the label that it is weighed against; None with several labels a document
    probability : the probability of `label`
    score : the natural log odds of `label` against the other
    prior : the part of the score that does not depend on the document
    words : for each feature, the strongest first, its `feature`, its `occurrences` and their total `weight`
    absent : what the absent words add, in a model that counts them; otherwise None
    unknown : the words that training never saw
    unsure : whether the document gave no evidence
    """

    label: object
    against: object  # None, with several labels a document, for the documents that lack the label
    probability: float  # of `label`, among all the labels
    score: float
    prior: float
    words: tuple[Contribution, ...]  # the strongest first, for or against
    absent: float | None  # what the vocabulary's other words add by being absent, where the model counts that
    unknown: tuple[str, ...]  # words that training never saw; they are ignored, though auto may know their pieces
    unsure: bool

    @property
    def sides(self) -> tuple[str, str]:
        """The names of `label` and of what it is weighed against."""
        name = label_name(self.label)
        return name, f"not {name}" if self.against is None else label_name(self.against)

    def to_json(self) -> dict[str, Any]:
        """The same facts in plain dicts and lists, as in the output of `--json`."""
        return vars(self) | {"words": [word._asdict() for word in self.words]}


def explain(model: Model, encoded: Encoded, label: object, against: object) -> Explanation:
    """Explain the one document. By default, the best label against the next."""
    assert encoded.wording
    scores = model.scores(encoded)
    logs = model.posterior(scores)[0]
    first, second = _contrasted(model, logs, label, against)
    found = model.terms(encoded, np.array([first]), np.array([second]))
    terms, namer = encoded.wording.worded(found.terms)
    order = np.argsort(-np.abs(terms.weights), kind="stable")
    names, occurrences, weights = namer(terms.features[order]), terms.occurrences[order], terms.weights[order]
    return Explanation(
        label=model.labels.values[first],
        against=None if second == REST else model.labels.values[second],
        probability=float(np.exp(logs[first])),
        score=float(scores[0, first] if second == REST else odds(logs[first], logs[second])),
        prior=float(found.priors[0]),
        words=tuple(map(Contribution, names, occurrences.tolist(), weights.tolist())),
        absent=None if found.absent is None else float(found.absent[0]),
        unknown=encoded.wording.unknown(),
        unsure=bool(model.unsure(encoded, scores)[0]),
    )


def deciding_words(model: Model, encoded: Encoded, labels: Array, against: Array, most: int) -> list[str]:
    """For each document, the features that speak most for one label against another, joined by commas."""
    assert encoded.wording
    (documents, features, _, weights), namer = encoded.wording.worded(model.terms(encoded, labels, against).terms)
    best = np.full((len(encoded), min(most, np.bincount(documents, minlength=1).max())), -1, np.int64)
    _keep_strongest(documents.astype(np.int64, copy=False), weights, best)
    chosen = best[best >= 0]
    distinct, which = np.unique(features[chosen], return_inverse=True)
    names = np.array(namer(distinct), object)[which].tolist()
    bounds = bounds_of(np.bincount(documents[chosen], minlength=len(encoded)))
    return [", ".join(names[start:end]) for start, end in pairwise(bounds.tolist())]


def _contrasted(model: Model, log_probabilities: Floats, label: object, against: object) -> tuple[int, int]:
    """The places of the two labels to weigh. By default, the best against the next."""
    if model.multi_label and against is not None:
        raise TextnbError("with several labels a document, each is weighed against the rest; leave out --against")
    labels, ranked = model.labels, np.argsort(-log_probabilities, kind="stable").tolist()
    first, second = (None if given is None else int(labels.places([given])[0]) for given in (label, against))
    first = next(place for place in ranked if place != second) if first is None else first
    second = int(model.rivals(log_probabilities[None], np.array([first]))[0]) if second is None else second
    if first == second:
        raise TextnbError(f"a label cannot be explained against itself; choose another than {labels.names[first]!r}")
    return first, second


@kernel
def _keep_strongest(documents: Array, weights: Floats, best: Array) -> None:
    """Each document's row of `best` gets its strongest entries in order, by insertion. -1 is no entry."""
    for entry in range(len(weights)):
        row, place = best[documents[entry]], best.shape[1] if weights[entry] > 0 else 0
        while place > 0 and (row[place - 1] < 0 or weights[row[place - 1]] < weights[entry]):
            place -= 1
            if place + 1 < len(row):
                row[place + 1] = row[place]
            row[place] = entry
