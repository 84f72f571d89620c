"""The default models stay as accurate and as well calibrated as they have been measured to be."""

from typing import NamedTuple

import numpy as np
import pytest

import textnb

FOLDS = 5
BINS = 15


class Bounds(NamedTuple):
    least_accuracy: float
    most_ece: float


# On a few hundred documents, most of the calibration error is sampling noise.
SAMPLES = {
    ("emails_en.csv", "auto"): Bounds(0.91, 0.07),
    ("emails_en.csv", "hybrid"): Bounds(0.91, 0.07),
    ("spam_en.csv", "auto"): Bounds(0.90, 0.07),
    ("spam_en.csv", "hybrid"): Bounds(0.90, 0.07),
    ("spam_zh.csv", "auto"): Bounds(0.92, 0.07),
    ("spam_zh.csv", "hybrid"): Bounds(0.92, 0.07),
    ("topics_en.jsonl", "auto"): Bounds(0.88, 0.08),
    ("topics_en.jsonl", "hybrid"): Bounds(0.88, 0.08),
    ("topics_zh.jsonl", "auto"): Bounds(0.955, 0.05),
    ("topics_zh.jsonl", "hybrid"): Bounds(0.955, 0.05),
}

# A little short of the figures in docs/benchmarks.md, and more so where the test part is small.
PUBLIC = {
    ("20news", "auto"): Bounds(0.865, 0.04),
    ("banking77", "auto"): Bounds(0.910, 0.03),
    ("de_germeval", "auto"): Bounds(0.728, 0.06),
    ("imdb", "auto"): Bounds(0.896, 0.02),
    ("mr", "auto"): Bounds(0.788, 0.035),
    ("r8", "auto"): Bounds(0.963, 0.025),
    ("sms_spam", "auto"): Bounds(0.991, 0.015),
    ("trec_questions", "auto"): Bounds(0.860, 0.08),
    ("zh_hant_forum", "auto"): Bounds(0.570, 0.065),
    ("zh_hotel", "auto"): Bounds(0.893, 0.035),
    ("zh_news_titles", "auto"): Bounds(0.873, 0.025),
    ("zh_sms", "auto"): Bounds(0.990, 0.015),
    ("zh_sogou", "auto"): Bounds(0.874, 0.055),
    ("de_germeval", "hybrid"): Bounds(0.735, 0.065),
    ("mr", "hybrid"): Bounds(0.786, 0.04),
    ("sms_spam", "hybrid"): Bounds(0.991, 0.015),
    ("trec_questions", "hybrid"): Bounds(0.892, 0.06),
    ("zh_hant_forum", "hybrid"): Bounds(0.573, 0.07),
    ("zh_news_titles", "hybrid"): Bounds(0.882, 0.025),
}

# The least micro-F1 and macro-F1.
SEVERAL_LABELS = {
    ("cooking", "auto"): (0.578, 0.44),
    ("goemotions", "auto"): (0.570, 0.465),
    ("reuters90", "auto"): (0.863, 0.50),
    ("zh_events", "auto"): (0.912, 0.89),
    ("zh_events", "hybrid"): (0.925, 0.90),
}


def answers(model, training, test):
    """Whether each test document is labelled rightly, and with what confidence."""
    classifier = textnb.Classifier(model=model).fit(*training)
    probabilities = classifier.predict_proba(test[0])
    return classifier.classes_[probabilities.argmax(axis=1)] == np.array(test[1]), probabilities.max(axis=1)


def check(right, confidence, bounds):
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    ece = np.abs(np.bincount(bins, confidence - right)).sum() / len(right)
    assert right.mean() >= bounds.least_accuracy
    assert ece <= bounds.most_ece


@pytest.mark.parametrize(("name", "model"), SAMPLES)
def test_a_sample_corpus_cross_validated(corpora, name, model):
    texts, labels = (np.array(part) for part in textnb.read(corpora / name))
    folds = np.random.default_rng(0).permutation(len(texts)) % FOLDS

    def part(rows):
        return texts[rows].tolist(), labels[rows].tolist()

    found = [answers(model, part(folds != fold), part(folds == fold)) for fold in range(FOLDS)]
    check(*np.concatenate(found, axis=1), SAMPLES[name, model])


@pytest.mark.parametrize(("name", "model"), PUBLIC)
def test_a_public_corpus_on_its_test_part(shared_data, name, model):
    training, test = (textnb.read(shared_data / "text" / name / f"{part}.jsonl.gz") for part in ("train", "test"))
    check(*answers(model, training, test), PUBLIC[name, model])


@pytest.mark.parametrize("model", ["auto", "hybrid"])
def test_the_sample_with_several_labels_cross_validated(corpora, model):
    comparison = textnb.compare(corpora / "tickets_en.jsonl", models=[model])
    assert comparison.best.evaluation.micro_f1 >= 0.86


@pytest.mark.parametrize(("name", "model"), SEVERAL_LABELS)
def test_a_public_corpus_with_several_labels(shared_data, name, model):
    folder, (least_micro_f1, least_macro_f1) = shared_data / "multi" / name, SEVERAL_LABELS[name, model]
    found = textnb.evaluate(textnb.train(folder / "train.jsonl.gz", model=model), folder / "test.jsonl.gz")
    assert found.micro_f1 >= least_micro_f1 and found.macro_f1 >= least_macro_f1 and found.ece <= 0.05
