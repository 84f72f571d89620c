"""How each model's accuracy moves with the vocabulary, the smoothing and the training size."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from textnb.evaluation.metrics import micro_f1
from textnb.evaluation.ranking import Candidate
from textnb.evaluation.trial import Split, TextTrial
from textnb.models.counting import EncodedExamples
from textnb.models.counts import Counts
from textnb.models.events.binarized import presence
from textnb.models.outcomes import Outcomes
from textnb.support.arrays import Floats
from textnb.support.sparse import row_of_each_entry
from textnb.support.threads import in_order

ALPHAS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
_POINTS, _FIFTHS = 9, 5
_ENOUGH_HELD_OUT = 2000


class Curve(NamedTuple):
    x: Sequence[float]
    accuracy: dict[str, list[float]]  # by model; with several labels a document, micro-F1


def by_smoothing(trial: TextTrial, models: Sequence[str]) -> Curve:
    attempts = trial.attempts_of(Candidate(model, alpha, 1) for model in models for alpha in ALPHAS)
    found = {attempt.candidate: micro_f1(attempt.outcomes) for attempt in attempts}
    return Curve(ALPHAS, {model: [found[Candidate(model, alpha, 1)] for alpha in ALPHAS] for model in models})


def by_vocabulary_size(trial: TextTrial, models: Sequence[str]) -> Curve:
    """McCallum and Nigam's experiment: keep the words whose presence says most about the label."""
    splits = _splits(trial, Candidate.textbook(models[0]))
    ranks = [np.argsort(np.argsort(-_information(train), kind="stable")) for train, _ in splits]

    def at(size: int) -> list[float]:
        narrowed = [(train.only(rank < size), test) for (train, test), rank in zip(splits, ranks, strict=True)]
        return [_accuracy(trial, model, narrowed) for model in models]

    sizes = _sizes(10, len(ranks[0]))
    return Curve(sizes, dict(zip(models, np.transpose(list(in_order(at, sizes))).tolist(), strict=True)))


def by_training_size(trial: TextTrial, models: Sequence[str]) -> Curve:
    accuracy = {}
    for model in models:
        splits = _splits(trial, Candidate.textbook(model))
        sizes = _sizes(max(10, 2 * len(trial.train.targets.labels)), min(len(train) for train, _ in splits))
        accuracy[model] = [_accuracy(trial, model, (_cut(split, size) for split in splits)) for size in sizes]
    return Curve(sizes, accuracy)


def _cut(split: Split, size: int) -> Split:
    """The same rows for every model, and each size holds the smaller ones."""
    train, test = split
    return train[np.random.default_rng(0).permutation(len(train))[:size]], test


def _sizes(least: int, most: int) -> list[int]:
    most = max(most, 1)
    sizes: list[int] = np.unique(np.geomspace(min(least, most), most, _POINTS).round().astype(int)).tolist()
    return sizes


def _splits(trial: TextTrial, candidate: Candidate) -> list[Split]:
    """The test documents, or as many fifths of the corpus as hold enough."""
    enough = math.ceil(_ENOUGH_HELD_OUT * _FIFTHS / len(trial.rows))
    return list(islice(trial.with_features_of(candidate).splits(_FIFTHS), enough))


def _accuracy(trial: TextTrial, model: str, splits: Iterable[Split]) -> float:
    blank = trial.model(Candidate.textbook(model))
    parts = [test.outcomes(trial.counted(train, blank).trained(blank)) for train, test in splits]
    return micro_f1(Outcomes.joined(parts))


def _information(examples: EncodedExamples) -> Floats:
    """The mutual information of each word's presence with the label, up to a constant and a factor."""
    counts = Counts.tally(presence(examples.encoded.words), examples.targets)
    cells, with_word = counts.cells.astype(float), counts.disjoint.cells.sum(axis=1)
    having, in_label = cells.data, counts.documents[cells.indices]
    if counts.overall:  # summed over the labels, where the word and the label meet
        cells.data = having * np.log(having * len(examples) / in_label / with_word[row_of_each_entry(cells)])
        return np.asarray(cells.sum(axis=1))
    cells.data = xlogy(having, having) + xlogy(in_label - having, in_label - having) - xlogy(in_label, in_label)
    without = len(examples) - with_word
    information: Floats = cells.sum(axis=1) - xlogy(with_word, with_word) - xlogy(without, without)
    return information
