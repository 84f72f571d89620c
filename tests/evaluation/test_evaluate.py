import csv
import json
import tracemalloc

import numpy as np
import pytest

import textnb


@pytest.fixture(scope="module")
def topics(corpora):
    return textnb.read(corpora / "topics_en.jsonl")


@pytest.fixture(scope="module")
def classifier(topics):
    return textnb.Classifier().fit(topics[0][:60], topics[1][:60])


def test_learnt_documents_are_reported_apart(classifier, topics):
    texts, labels = topics
    found = textnb.evaluate(classifier, iter(texts), iter(labels))
    assert (found.sample, found.documents, found.accuracy) == ("new", 100, classifier.score(texts[60:], labels[60:]))
    assert (found.apart["learnt"].documents, found.apart["learnt"].accuracy) == (60, 1)
    assert found.accuracy_interval == textnb.evaluate(classifier, texts[60:], labels[60:]).accuracy_interval


@pytest.mark.parametrize("name", ["topics_en.jsonl", "programmers.csv"])
def test_the_training_rows_are_named_and_get_no_interval(textnb_command, corpora, tmp_path, name):
    textnb_command("train", corpora / name, "-o", tmp_path / "m")
    printed = textnb_command("evaluate", tmp_path / "m", corpora / name).out
    assert printed.startswith("These documents were learnt") and "interval" not in printed
    found = json.loads(textnb_command("evaluate", tmp_path / "m", corpora / name, "--json").out)
    assert (found["sample"], found["accuracy_interval"]) == ("learnt", None)


def test_new_rows_of_a_table_may_equal_learnt_ones():
    rows = np.random.default_rng(0).choice(["x", "y"], (500, 3))
    classifier = textnb.TableClassifier().fit(rows[:400], rows[:400, 0])
    found = textnb.evaluate(classifier, rows[400:], rows[400:, 0])
    assert (found.sample, found.documents) == ("new", 100)


def test_a_review_sheet_is_named_as_a_picked_sample(classifier, corpora, textnb_command, tmp_path):
    sheet = tmp_path / "sheet.csv"
    textnb.label(classifier, corpora / "unlabelled_en.txt", tmp_path / "out.csv", review=sheet, review_rows=20)
    header, *rows = csv.reader(sheet.read_text("utf-8-sig").splitlines())
    for row in rows:
        row[header.index("label")] = "food"
    with sheet.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    found = textnb.evaluate(classifier, sheet)
    assert (found.sample, found.documents, found.accuracy_interval) == ("picked", 20, None)
    classifier.save(tmp_path / "m")
    assert textnb_command("evaluate", tmp_path / "m", sheet).out.startswith("These documents were picked for review")


def test_a_model_of_a_matrix_can_be_evaluated():
    model = textnb.MultinomialNB().fit([[2, 0], [0, 2]], ["a", "b"])
    assert textnb.evaluate(model, [[1, 0], [0, 1], [3, 0]], ["a", "b", "b"]).mistakes == [("b", "a", 1)]


def test_many_labels_need_no_table_of_labels_or_documents_by_labels(monkeypatch):
    monkeypatch.setenv("TEXTNB_THREADS", "2")  # each thread holds the scores of some documents
    labels = [f"l{number}" for number in range(19_000)]
    classifier = textnb.Classifier("multinomial").fit([f"{label} one" for label in labels], labels)
    texts = [f"{label} two" for label in labels[1:10_001]]
    tracemalloc.start()
    try:
        found = textnb.evaluate(classifier, texts, ["l0", *labels[2:10_001]]).to_json()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (found["confusion"], found["mistakes"]) == (None, [{"label": "l0", "predicted": "l1", "documents": 1}])
    assert peak < len(texts) * len(labels) * 8 / 2
