"""A blend that has learnt, forgotten and merged, against one trained afresh on the same documents."""

import gzip
import json
import tracemalloc
from functools import reduce
from pathlib import Path

import numpy as np
import pytest

import textnb
from textnb import Classifier, TextnbError, threshold_for
from textnb.files.model_file import read_model, write_model

FORMAT_1 = Path(__file__).parent.parent / "fixtures" / "format1" / "auto.textnb"


class Rows:
    """Shuffled, with the last set aside to test on."""

    def __init__(self, texts, labels, tested):
        order = np.random.default_rng(0).permutation(len(labels))
        self.texts, self.labels = np.array(texts, object)[order], np.array(labels)[order]
        self.all = np.arange(min(len(labels) - tested, 4000))
        self.test = self[np.arange(len(labels) - tested, len(labels))]

    def __getitem__(self, places):
        return self.texts[places], self.labels[places]

    def of(self, label, among=None):
        among = self.all if among is None else among
        return among[self.labels[among] == label]

    def learnt(self, batches):
        return reduce(lambda classifier, batch: classifier.partial_fit(*self[batch]), batches, Classifier())

    def compared(self, changed, held):
        return [textnb.evaluate(classifier, *self.test) for classifier in (changed, Classifier().fit(*self[held]))]

    def assert_as_afresh(self, changed, held):
        ours, afresh = self.compared(changed, held)
        assert ours.accuracy >= afresh.accuracy - 0.02 and ours.ece <= max(0.06, afresh.ece + 0.01)

    def randomly_changed(self, seed, steps):
        """Each step learns, merges or forgets some rows: of any label, or all of one."""
        chance = np.random.default_rng(seed)
        held = self.all[: len(self.all) // 5]
        classifier = Classifier().fit(*self[held])
        for step in chance.choice(["learn", "learn", "merge", "forget"], steps):
            rows = held if step == "forget" else np.setdiff1d(self.all, held)
            if chance.random() < 0.4:
                rows = self.of(chance.choice(self.labels), rows)
            if not len(rows := chance.permutation(rows)[: int(len(rows) * chance.uniform(0.05, 0.5))]):
                continue
            if step == "merge":
                classifier.merge(Classifier().fit(*self[rows]))
            else:
                (classifier.partial_fit if step == "learn" else classifier.forget)(*self[rows])
            held = np.setxor1d(held, rows)
        return classifier, held


@pytest.fixture(scope="module")
def public(shared_data):
    def read(name):
        with gzip.open(shared_data / "text" / name / "train.jsonl.gz") as lines:
            rows = list(map(json.loads, lines))
        return Rows([row["text"] for row in rows], [row["label"] for row in rows], max(len(rows) // 3, 1000))

    return read


@pytest.fixture(scope="module")
def made(topical):
    return Rows(*topical(5000, labels="abcd", signal=0.15, shares=[0.4, 0.3, 0.2, 0.1]), tested=3000)


@pytest.mark.parametrize("seed", range(3))
def test_random_changes(made, seed):
    made.assert_as_afresh(*made.randomly_changed(seed, 8))


@pytest.mark.parametrize(("name", "seed"), [("mr", 0), ("mr", 1), ("trec_questions", 2), ("banking77", 3)])
def test_random_changes_to_public_corpora(public, name, seed):
    rows = public(name)
    rows.assert_as_afresh(*rows.randomly_changed(seed, 8))


def test_random_changes_to_the_samples(corpora):
    """Each has few rows to test on, so only the mean can be held to two points."""
    gains = []
    for name in "spam_en.csv", "spam_zh.csv", "topics_en.jsonl", "topics_zh.jsonl":
        texts, labels = textnb.read(corpora / name)
        rows = Rows(texts, labels, len(labels) // 3)
        for seed in range(3):
            ours, afresh = rows.compared(*rows.randomly_changed(seed, 8))
            gains.append(ours.accuracy - afresh.accuracy)
    assert np.mean(gains) >= -0.02


def test_more_of_one_label_keeps_accuracy_and_precision(public):
    rows = public("mr")
    batches = rows.all[:3000], rows.of("neg", rows.all[3000:])
    classifier = rows.learnt(batches)
    rows.assert_as_afresh(classifier, np.concatenate(batches))
    found = classifier.classify(rows.test[0])
    assert np.mean((found.predicted == rows.test[1])[found.confidence >= threshold_for(classifier, 0.9)[1]]) >= 0.9


def test_a_small_start_is_outgrown(public):
    rows = public("trec_questions")
    rows.assert_as_afresh(rows.learnt(np.split(rows.all, [100])), rows.all)


def test_a_new_label_has_the_recall_of_training_afresh(public):
    rows, gains = public("trec_questions"), []
    for label in np.unique(rows.labels):
        batches = np.setdiff1d(rows.all, rows.of(label)), rows.of(label)[:100]
        texts = rows.test[0][rows.test[1] == label]
        ours, afresh = rows.learnt(batches), Classifier().fit(*rows[np.concatenate(batches)])
        gains.append(np.mean(ours.predict(texts) == label) - np.mean(afresh.predict(texts) == label))
    assert np.mean(gains) >= -0.03


def test_one_row_at_a_time(made):
    ours, afresh = made.compared(made.learnt(made.all[:400, None]), made.all[:400])
    assert ours.accuracy >= afresh.accuracy - 0.02


def test_a_few_rows_at_a_time(public):
    rows = public("mr")
    rows.assert_as_afresh(rows.learnt(np.array_split(rows.all[:2000], 100)), rows.all[:2000])


def test_one_label_at_a_time_and_shards_of_one_label(made):
    shards = [made.of(label) for label in "abcd"]
    made.assert_as_afresh(made.learnt(shards), made.all)
    made.assert_as_afresh(reduce(Classifier.merge, (Classifier().fit(*made[shard]) for shard in shards)), made.all)


def test_forgetting_most_of_a_label_and_then_everything(made):
    forgotten = made.of("a")[150:]
    classifier, rest = Classifier().fit(*made[made.all]).forget(*made[forgotten]), np.setdiff1d(made.all, forgotten)
    made.assert_as_afresh(classifier, rest)
    made.assert_as_afresh(classifier.forget(*made[rest]).partial_fit(*made[made.all]), made.all)


def test_a_format_1_model_grows(made):
    classifier = textnb.load(FORMAT_1)
    for batch in np.array_split(made.all, 4):
        classifier.partial_fit(*made[batch])
    made.assert_as_afresh(classifier, made.all)


def test_a_format_1_model_that_had_changed_is_fitted_again_and_promises_nothing(tmp_path):
    header, arrays = read_model(FORMAT_1)
    header["blend"]["calibration"]["documents"] -= 5
    header["blend"]["mixture"]["biases"]["ham"] = 50  # as wrong as learning could leave it
    write_model(tmp_path / "m", header, arrays)
    classifier = textnb.load(tmp_path / "m")
    assert classifier.predict(["Claim your free prize now", "see you at lunch"]).tolist() == ["spam", "ham"]
    with pytest.raises(TextnbError, match="calibrate"):
        threshold_for(classifier, 0.5)


def test_undoing_a_change_brings_back_the_same_answers(made):
    classifier = made.learnt(np.split(made.all[:900], [100, 400]))
    before, (texts, labels) = classifier.predict_proba(made.test[0]), made[made.all[900:]]
    classifier.partial_fit(texts, labels[::-1]).forget(texts, labels[::-1])
    assert np.array_equal(classifier.predict_proba(made.test[0]), before)


def test_saving_between_changes_changes_nothing(made, tmp_path):
    batches = np.array_split(made.all, 6)
    Classifier().fit(*made[batches[0]]).save(tmp_path / "m")
    for batch in batches[1:]:
        textnb.load(tmp_path / "m").partial_fit(*made[batch]).save(tmp_path / "m")
    ours, unsaved = (it.predict_proba(made.test[0]) for it in (textnb.load(tmp_path / "m"), made.learnt(batches)))
    np.testing.assert_allclose(ours, unsaved, atol=1e-5)


def test_what_it_keeps_of_documents_is_bounded_and_is_forgotten_with_them(topical, tmp_path):
    def kept(classifier):
        classifier.save(tmp_path / "m")
        return {name: array for name, array in read_model(tmp_path / "m")[1].items() if name.startswith("sheets")}

    first, more = topical(500, labels=range(30)), topical(8000, labels=range(30), seed=1)
    classifier = Classifier().fit(*first)
    assert kept(classifier.forget(first[0][:50], first[1][:50]))["sheets_0_weights"].size == 450
    assert sum(array.nbytes for array in kept(classifier.partial_fit(*more)).values()) < 1_200_000


def test_shuffled_labels_earn_no_confidence_by_being_learnt_later(made):
    labels, classifier = np.random.default_rng(0).integers(2, size=len(made.all)), Classifier()
    for batch in np.array_split(made.all, 10):
        classifier.partial_fit(made.texts[batch], labels[batch])
    assert classifier.classify(made.test[0]).confidence.mean() < 0.56


def test_memory_does_not_follow_labels_squared():
    chance, count = np.random.default_rng(0), 5000
    labels = np.tile(np.arange(count), 3)
    texts = [f"item{label}x of w{chance.integers(500)} w{chance.integers(500)}" for label in labels]
    tracemalloc.start()
    classifier = Classifier().fit(texts[: 2 * count], labels[: 2 * count])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300e6 and classifier.score(texts[-500:], labels[-500:]) > 0.9


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(6))
def test_any_tiny_model_gives_probabilities_and_can_be_saved(seed, tmp_path):
    """With empty texts, copies, labels that come and go, and weights far from 1."""
    chance, held = np.random.default_rng(seed), []
    classifier, weights = Classifier(priors="uniform" if seed % 2 else None), [[1], [0.001, 1], [1, 300]][seed % 3]
    for step in chance.choice(["learn", "merge", "forget"], 25):
        count = chance.integers(1, 8)
        texts = [" ".join(chance.choice(list("abcdefgh"), chance.integers(4))) for _ in range(count)]
        batch = texts, chance.integers(chance.integers(1, 12), size=count), chance.choice(weights, count)
        if step == "forget" and held:
            classifier.forget(*held.pop(chance.integers(len(held))))
        elif step == "merge" and held:
            classifier.merge(Classifier(priors=classifier.priors).fit(*batch))
            held.append(batch)
        else:
            classifier.partial_fit(*batch[:2], sample_weight=batch[2])
            held.append(batch)
        classifier.save(tmp_path / "m")
        if len((classifier := textnb.load(tmp_path / "m")).classes_) > 1:
            assert classifier.predict_proba(["a b", "", "z"]).sum(axis=1) == pytest.approx(1)
