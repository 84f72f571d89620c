"""How each event model's accuracy on single words moves with the vocabulary, the smoothing and the training size."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from textnb.evaluation.metrics import Outcomes
from textnb.evaluation.ranking import Candidate
from textnb.evaluation.tokenized import narrowed_to
from textnb.evaluation.trial import Trial
from textnb.models.counts import Counts
from textnb.models.events.binarized import presence
from textnb.models.probability import log_normalised
from textnb.support.arrays import Array, Floats, Matrix
from textnb.support.threads import in_order
from textnb.text.vocabulary import WORD

ALPHAS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
_POINTS, _FOLDS = 9, 5
_ENOUGH_HELD_OUT = 2000


class Curve(NamedTuple):
    x: Sequence[float]
    accuracy: dict[str, list[float]]  # by model


class _Split(NamedTuple):
    train: Matrix
    codes: Array
    test: Matrix
    truth: Array


def by_smoothing(trial: Trial, models: Sequence[str]) -> Curve:
    attempts = trial.attempts(Candidate(model, alpha, 1) for model in models for alpha in ALPHAS)
    found = {attempt.candidate: float(attempt.outcomes.right.mean()) for attempt in attempts}
    return Curve(ALPHAS, {model: [found[Candidate(model, alpha, 1)] for alpha in ALPHAS] for model in models})


def by_vocabulary_size(trial: Trial, models: Sequence[str]) -> Curve:
    """McCallum and Nigam's experiment: keep the words whose presence says most about the label."""
    splits = list(_splits(trial))
    ranked = [np.argsort(-_information(trial, split), kind="stable") for split in splits]
    sizes = _sizes(splits[0].train.shape[1])

    def at(size: int) -> list[_Split]:
        return [
            split._replace(train=narrowed_to(split.train, best[:size]), test=narrowed_to(split.test, best[:size]))
            for split, best in zip(splits, ranked, strict=True)
        ]

    return _curve(trial, models, sizes, map(at, sizes))


def by_training_size(trial: Trial, models: Sequence[str]) -> Curve:
    splits, chance = list(_splits(trial)), np.random.default_rng(0)
    shuffled = [chance.permutation(len(split.codes)) for split in splits]
    sizes = _sizes(min(map(len, shuffled)))

    def at(size: int) -> list[_Split]:
        return [
            split._replace(train=split.train[rows[:size]], codes=split.codes[rows[:size]])
            for split, rows in zip(splits, shuffled, strict=True)
        ]

    return _curve(trial, models, sizes, map(at, sizes))


def _sizes(largest: int) -> list[int]:
    largest = max(largest, 1)
    sizes: list[int] = np.unique(np.geomspace(min(10, largest), largest, _POINTS).round().astype(int)).tolist()
    return sizes


def _splits(trial: Trial) -> Iterator[_Split]:
    """Words are chosen with the labels in view, which would spoil leave-one-out, so these curves use folds."""
    train, words = trial.train, trial.train.only([WORD])[0]
    if trial.test:
        yield _Split(words, train.codes, trial.test.only([WORD])[0], trial.test.codes)
        return
    folds = np.unique(train.fingerprints, return_inverse=True)[1] % _FOLDS  # copies stay together
    for fold in range(min(folds.max() + 1, -(-_ENOUGH_HELD_OUT * _FOLDS // len(folds)))):
        held = folds == fold
        yield _Split(words[~held], train.codes[~held], words[held], train.codes[held])


def _information(trial: Trial, split: _Split) -> Floats:
    """The mutual information of each word's presence with the label, up to a constant and a factor."""
    counts = Counts.tally(presence(split.train), trial.train.labels, split.codes)
    cells, with_word = counts.cells.astype(float), counts.cells.sum(axis=1)
    having, in_label = cells.data, counts.documents[cells.indices]
    cells.data = xlogy(having, having) + xlogy(in_label - having, in_label - having) - xlogy(in_label, in_label)
    without = len(split.codes) - with_word
    information: Floats = cells.sum(axis=1) - xlogy(with_word, with_word) - xlogy(without, without)
    return information


def _curve(trial: Trial, models: Sequence[str], x: Sequence[float], points: Iterator[list[_Split]]) -> Curve:
    def right(split: _Split, name: str) -> Array:
        used = np.flatnonzero(split.train.sum(axis=0))
        blank = trial.model(Candidate(name, 1.0, 1))
        counts = blank.tally(narrowed_to(split.train, used), trial.train.labels, split.codes, None)
        scores = blank.with_counts(counts).scores(narrowed_to(split.test, used))
        logs = log_normalised(np.where(counts.documents > 0, scores, -np.inf))
        return Outcomes.of(trial.train.labels, logs, trial.judged.labels, split.truth).right

    def accuracies(splits: list[_Split]) -> list[float]:
        return [float(np.concatenate([right(split, name) for split in splits]).mean()) for name in models]

    columns = zip(*in_order(accuracies, points), strict=True)
    return Curve(x, {name: list(column) for name, column in zip(models, columns, strict=True)})
