"""The steps of Bayes' rule for the words of a text, under any event model."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from textnb.encoded import Namer, Wording
from textnb.errors import TextnbError
from textnb.models.derivation import Amount, Derivation, Step, conditional, prior_step, smoothed
from textnb.models.events.likelihood import Ratio
from textnb.models.events.model import Events
from textnb.support.arrays import Array, Matrix

_COMPLEMENT = "The complement model divides by the likelihood under the other labels, so P(x | y) is only a score."


def text_derivation(model: Events, words: Matrix, wording: Wording, most: int) -> Derivation:
    is_complement = model.formula.direction < 0
    if is_complement and model.formula.alpha == 0:
        raise TextnbError("without smoothing the complement model divides by zero; train it with an alpha above 0")
    return Derivation(
        model.labels.names,
        prior_step(model.priors, model.counts.totals.documents, model.log_priors),
        tuple(word_steps(model, wording.names, words, most)),
        skipped=wording.unknown(),
        remark=_COMPLEMENT if is_complement else "",
    )


def word_steps(model: Events, namer: Namer, words: Matrix, most: int) -> Iterator[Step]:
    """A step for each of the `most` telling words of the matrix's one row, in their order, and one for the rest."""
    formula, label_count = model.formula, len(model.labels)
    features, times = words.indices, formula.events(words).data
    logs = model.evidence(*_by_label(features, label_count)).reshape(-1, label_count) * times[:, None]
    shown = np.sort(np.argsort(-np.ptp(np.maximum(logs, -1e9), axis=1), kind="stable")[:most])
    for name, feature, count in zip(namer(features[shown]), features[shown], times[shown], strict=True):
        seen = model.counts.seen(*_by_label(np.array([feature]), label_count))
        worked = _worked(type(formula)(0).likelihood(seen), type(formula)(1).likelihood(seen), formula.alpha)
        if formula.direction > 0:
            yield Step.of(conditional(name), worked, int(count))
        else:
            inverted = ((f"1 / ({written})", Amount.of(Fraction(1)) / amount) for written, amount in worked)
            yield Step.of(f"1 / {conditional(name, label='not {y}')}", inverted, int(count))
    if rest := len(features) - len(shown):
        yield Step.of_logs(conditional(f"{rest:,} more words"), np.delete(logs, shown, axis=0).sum(axis=0))
    if formula.weighs_absence:
        yield from _absence_steps(model, namer, words, most)


def _absence_steps(model: Events, namer: Namer, words: Matrix, most: int) -> Iterator[Step]:
    absent, every_label = np.setdiff1d(np.arange(words.shape[1]), words.indices), np.arange(len(model.labels))
    if len(absent) > most:
        logs = model.absence(words[np.zeros_like(every_label)], every_label)
        yield Step.of_logs(conditional(f"none of {len(absent):,} other words"), logs)
        return
    for name, feature in zip(namer(absent), absent, strict=True):
        seen = model.counts.seen(np.full_like(every_label, feature), every_label)
        plain, with_one = (type(model.formula)(alpha).likelihood_of_absence(seen) for alpha in (0, 1))
        yield Step.of(conditional(f"no {name}"), _worked(plain, with_one, model.formula.alpha))


def _by_label(features: Array, label_count: int) -> tuple[Array, Array]:
    return np.repeat(features, label_count), np.tile(np.arange(label_count), len(features))


def _worked(plain: Ratio, with_one: Ratio, alpha: float) -> list[tuple[str, Amount]]:
    """The model's own formula gives the counts at alpha 0, and at alpha 1 how many outcomes share the smoothing."""
    outcomes = np.rint(with_one.denominator - plain.denominator)
    parts = zip(*np.broadcast_arrays(*plain, outcomes), strict=True)
    # Without smoothing, a label that has no words gives every word a likelihood of 0.
    return [smoothed(count, total or float(not alpha), alpha, size) for count, total, size in parts]
