"""How each event model's accuracy on single words moves with the vocabulary, the smoothing and the training size."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from textnb.evaluation.ranking import Candidate
from textnb.evaluation.trial import TextTrial, Trial
from textnb.models.counting import EncodedExamples
from textnb.models.counts import Counts
from textnb.models.events.binarized import presence
from textnb.support.arrays import Array, Floats
from textnb.support.threads import in_order

ALPHAS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
_POINTS, _FOLDS = 9, 5
_ENOUGH_HELD_OUT = 2000


class Curve(NamedTuple):
    x: Sequence[float]
    accuracy: dict[str, list[float]]  # by model


class _Split(NamedTuple):
    train: EncodedExamples
    test: EncodedExamples


def by_smoothing(trial: TextTrial, models: Sequence[str]) -> Curve:
    attempts = trial.attempts(Candidate(model, alpha, 1) for model in models for alpha in ALPHAS)
    found = {attempt.candidate: float(attempt.outcomes.right.mean()) for attempt in attempts}
    return Curve(ALPHAS, {model: [found[Candidate(model, alpha, 1)] for alpha in ALPHAS] for model in models})


def by_vocabulary_size(trial: TextTrial, models: Sequence[str]) -> Curve:
    """McCallum and Nigam's experiment: keep the words whose presence says most about the label."""
    splits = list(_splits(trial.words))
    ranks = [np.argsort(np.argsort(-_information(split.train), kind="stable")) for split in splits]
    sizes = _sizes(len(ranks[0]))

    def at(size: int) -> list[_Split]:
        return [_Split(train.only(rank < size), test) for (train, test), rank in zip(splits, ranks, strict=True)]

    return _curve(trial, models, sizes, map(at, sizes))


def by_training_size(trial: TextTrial, models: Sequence[str]) -> Curve:
    splits, chance = list(_splits(trial.words)), np.random.default_rng(0)
    shuffled = [chance.permutation(len(split.train)) for split in splits]
    sizes = _sizes(min(map(len, shuffled)))

    def at(size: int) -> list[_Split]:
        return [_Split(train[rows[:size]], test) for (train, test), rows in zip(splits, shuffled, strict=True)]

    return _curve(trial, models, sizes, map(at, sizes))


def _sizes(largest: int) -> list[int]:
    largest = max(largest, 1)
    sizes: list[int] = np.unique(np.geomspace(min(10, largest), largest, _POINTS).round().astype(int)).tolist()
    return sizes


def _splits(trial: Trial) -> Iterator[_Split]:
    """The test documents, or as many fifths of the corpus as hold enough."""
    if trial.test:
        yield _Split(trial.train, trial.test)
        return
    fifths = np.where(trial.folds.fold_of < 0, -1, trial.folds.fold_of % _FOLDS)
    for fifth in range(min(fifths.max() + 1, -(-_ENOUGH_HELD_OUT * _FOLDS // len(trial.rows)))):
        yield _Split(trial.train[np.flatnonzero(fifths != fifth)], trial.train[np.flatnonzero(fifths == fifth)])


def _information(examples: EncodedExamples) -> Floats:
    """The mutual information of each word's presence with the label, up to a constant and a factor."""
    counts = Counts.tally(presence(examples.encoded.words), examples.targets)
    cells, with_word = counts.cells.astype(float), counts.cells.sum(axis=1)
    having, in_label = cells.data, counts.documents[cells.indices]
    cells.data = xlogy(having, having) + xlogy(in_label - having, in_label - having) - xlogy(in_label, in_label)
    without = len(examples) - with_word
    information: Floats = cells.sum(axis=1) - xlogy(with_word, with_word) - xlogy(without, without)
    return information


def _curve(trial: TextTrial, models: Sequence[str], x: Sequence[float], points: Iterator[list[_Split]]) -> Curve:
    def right(split: _Split, name: str) -> Array:
        blank = trial.model(Candidate(name, 1.0, 1))
        return split.test.outcomes(split.train.counted(blank).trained(blank)).right

    def accuracies(splits: list[_Split]) -> list[float]:
        return [float(np.concatenate([right(split, name) for split in splits]).mean()) for name in models]

    columns = zip(*in_order(accuracies, points), strict=True)
    return Curve(x, {name: list(column) for name, column in zip(models, columns, strict=True)})
