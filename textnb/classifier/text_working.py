"""The steps of Bayes' rule for the words of a text, under any event model."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from textnb.classifier.knowledge import Knowledge
from textnb.classifier.working import Amount, Step, Working, conditional, prior_step, smoothed
from textnb.errors import TextnbError
from textnb.models.base import require_two_labels
from textnb.models.events.bernoulli import BernoulliNB
from textnb.models.events.event_model import EventModel
from textnb.models.events.likelihood import Ratio
from textnb.support.arrays import Array, Matrix
from textnb.text.documents import Chunk
from textnb.text.vocabulary import Vocabulary

_COMPLEMENT = "The complement model divides by the likelihood under the other labels, so P(x | y) is only a score."


def text_working(knowledge: Knowledge, chunk: Chunk, unknown: tuple[str, ...], most: int) -> Working:
    model = knowledge.model
    require_two_labels(model.labels)
    if not isinstance(model, EventModel):
        raise TextnbError(
            f"the {knowledge.name} model is a blend of several, with no one rule to work through; "
            "explain it without steps, or train a named model such as multinomial"
        )
    is_complement = model.direction < 0
    if is_complement and model.alpha == 0:
        raise TextnbError("without smoothing the complement model divides by zero; train it with an alpha above 0")
    priors = "uniform" if is_complement and model.priors is None else model.priors
    return Working(
        model.labels.names,
        prior_step(priors, model.class_count_, model.class_log_prior_),
        tuple(word_steps(model, knowledge.vocabulary, knowledge.matrix(chunk), most)),
        skipped=unknown,
        remark=_COMPLEMENT * is_complement,
    )


def word_steps(model: EventModel, vocabulary: Vocabulary, matrix: Matrix, most: int) -> Iterator[Step]:
    """A step for each of the `most` telling words of the matrix's one row, in their order, and one for the rest."""
    features, times, label_count = matrix.indices, model.events(matrix).data, len(model.labels)
    logs = model.evidence(*_by_label(features, label_count)).reshape(-1, label_count) * times[:, None]
    shown = np.sort(np.argsort(-np.ptp(np.maximum(logs, -1e9), axis=1), kind="stable")[:most])
    unsmoothed = type(model)(0)
    for name, feature, count in zip(vocabulary.names(features[shown]), features[shown], times[shown], strict=True):
        seen = model.seen(*_by_label(np.array([feature]), label_count))
        worked = _worked(unsmoothed.likelihood(seen), type(model)(1).likelihood(seen), model.alpha)
        if model.direction > 0:
            yield Step.of(conditional(name), worked, int(count))
        else:
            inverted = ((f"1 / ({formula})", Amount.of(Fraction(1)) / amount) for formula, amount in worked)
            yield Step.of(f"1 / {conditional(name, label='not {y}')}", inverted, int(count))
    if rest := len(features) - len(shown):
        yield Step.of_logs(conditional(f"{rest:,} more words"), np.delete(logs, shown, axis=0).sum(axis=0))
    if isinstance(model, BernoulliNB):
        yield from _absence_steps(model, vocabulary, features, most)


def _absence_steps(model: BernoulliNB, vocabulary: Vocabulary, present: Array, most: int) -> Iterator[Step]:
    absent = np.setdiff1d(np.arange(len(vocabulary)), present)
    if len(absent) > most:
        yield Step.of_logs(conditional(f"none of {len(absent):,} other words"), model.absence(present))
        return
    for name, feature in zip(vocabulary.names(absent), absent, strict=True):
        seen = model.seen(*_by_label(np.array([feature]), len(model.labels)))
        plain, with_one = (BernoulliNB(alpha).likelihood_of_absence(seen) for alpha in (0, 1))
        yield Step.of(conditional(f"no {name}"), _worked(plain, with_one, model.alpha))


def _by_label(features: Array, label_count: int) -> tuple[Array, Array]:
    return np.repeat(features, label_count), np.tile(np.arange(label_count), len(features))


def _worked(plain: Ratio, with_one: Ratio, alpha: float) -> list[tuple[str, Amount]]:
    """The model's own formula gives the counts at alpha 0, and at alpha 1 how many outcomes share the smoothing."""
    outcomes = np.rint(with_one.denominator - plain.denominator)
    parts = zip(*np.broadcast_arrays(*plain, outcomes), strict=True)
    # Without smoothing, a label that has no words gives every word a likelihood of 0.
    return [smoothed(count, total or float(not alpha), alpha, size) for count, total, size in parts]
