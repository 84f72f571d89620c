"""Each command gives what a Python caller gets from the names that `textnb` exports."""

import csv
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import textnb


class Case(NamedTuple):
    """Three labelled files with the same columns, and how each route is told to read and to learn them."""

    first: Path
    second: Path
    test: Path
    reading_arguments: list
    reading_options: dict
    training_arguments: list
    blank: object  # makes the classifier

    def read(self, *paths):
        return textnb.read(list(paths), **self.reading_options)

    def fitted(self, *paths):
        return self.blank().fit(*self.read(*paths))


def text_rows(corpora):
    texts, labels = textnb.read(corpora / "topics_en.jsonl")
    return [{"text": text, "label": label} for text, label in zip(texts, labels, strict=True)]


def field_rows(corpora):
    rows = []
    for row in text_rows(corpora):
        words = row["text"].split()
        rows.append({"subject": " ".join(words[:4]), "body": " ".join(words[4:]), "label": row["label"]})
    return rows


def table_rows(_):
    chance, rows = np.random.default_rng(0), []
    for code in chance.integers(3, size=160).tolist():
        soil = ["clay", "sand", "loam"][code if chance.random() < 0.6 else chance.integers(3)]
        height, watered = round(chance.normal(20 + 4 * code, 3), 2), chance.choice(["daily", "weekly"])
        rows.append({"soil": soil, "height": height, "watered": watered, "label": ["fern", "reed", "rose"][code]})
    return rows


FIELDS = ["--text", "subject", "--text", "body"], {"text": ["subject", "body"]}
KINDS = {
    "text": (text_rows, [], {}, [], textnb.Classifier),
    "text, bernoulli": (text_rows, [], {}, ["--model", "bernoulli"], lambda: textnb.Classifier(model="bernoulli")),
    "fields": (field_rows, *FIELDS, [], textnb.Classifier),
    "table": (table_rows, [], {}, [], textnb.TableClassifier),
}


@pytest.fixture(params=KINDS)
def case(request, corpora, tmp_path):
    make_rows, *settings = KINDS[request.param]
    rows = make_rows(corpora)
    paths = [tmp_path / f"{name}.csv" for name in ("first", "second", "test")]
    for path, part in zip(paths, (rows[:100], rows[100:130], rows[130:]), strict=True):
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(part)
    return Case(*paths, *settings)


@pytest.fixture
def run(textnb_command):
    def succeed(*arguments):
        status, out, err = textnb_command(*arguments)
        assert status == 0, err
        return out

    return succeed


@pytest.fixture
def train(run, case):
    def trained(path):
        model = path.with_suffix(".textnb")
        run("train", path, "-o", model, *case.reading_arguments, *case.training_arguments)
        return model

    return trained


def typed(document):
    return [document] if isinstance(document, str) else [f"{name}={value}" for name, value in document.items()]


def assert_same_answers(case, model, classifier):
    documents, loaded = case.read(case.test)[0], textnb.load(model)
    assert loaded.classes_.tolist() == classifier.classes_.tolist()
    np.testing.assert_allclose(loaded.predict_proba(documents), classifier.predict_proba(documents), atol=1e-6)


def assert_within(expected, printed):
    """The command may print more than the library's JSON, and its timings and places in files are its own."""
    if isinstance(expected, dict):
        for key in expected.keys() - {"seconds", "place"}:
            assert_within(expected[key], printed[key])
    elif isinstance(expected, list | tuple):
        for ours, theirs in zip(expected, printed, strict=True):
            assert_within(ours, theirs)
    else:
        assert printed == (pytest.approx(expected, abs=1e-6) if isinstance(expected, float) else expected)


def test_train(case, train):
    assert_same_answers(case, train(case.first), case.fitted(case.first))


def test_learn(case, train, run):
    model = train(case.first)
    run("learn", model, case.second)
    assert_same_answers(case, model, case.fitted(case.first).partial_fit(*case.read(case.second)))


def test_forget(case, train, run):
    model = train(case.first)
    run("learn", model, case.second, case.test)
    run("forget", model, case.second)
    classifier = case.fitted(case.first).partial_fit(*case.read(case.second, case.test))
    assert_same_answers(case, model, classifier.forget(*case.read(case.second)))


def test_merge(case, train, run, tmp_path):
    run("merge", train(case.first), train(case.second), "-o", tmp_path / "both.textnb")
    assert_same_answers(case, tmp_path / "both.textnb", case.fitted(case.first).merge(case.fitted(case.second)))


def test_classify(case, train, run):
    model, classifier, documents = train(case.first), case.fitted(case.first), case.read(case.test)[0][:3]
    found = classifier.classify(documents, probabilities=True)
    for row, document in enumerate(documents):
        expected = {
            "predicted": found.predicted[row],
            "confidence": float(found.confidence[row]),
            "unsure": found.unsure[row],
            "probabilities": dict(zip(classifier.classes_, found.probabilities[row].tolist(), strict=True)),
        }
        assert_within(expected, json.loads(run("classify", model, *typed(document), "--json")))


def test_explain(case, train, run):
    document = case.read(case.test)[0][0]
    printed = json.loads(run("explain", train(case.first), *typed(document), "--json"))
    assert_within(case.fitted(case.first).explain(document).to_json(), printed)


def test_evaluate(case, train, run):
    printed = json.loads(run("evaluate", train(case.first), case.test, "--json"))
    assert_within(textnb.evaluate(case.fitted(case.first), *case.read(case.test)).to_json(), printed)


@pytest.mark.parametrize("case", ["text", "fields", "table"], indirect=True)
@pytest.mark.parametrize("tested", [False, True], ids=["held out", "on test data"])
def test_compare(case, run, tested):
    arguments, test = (["--test", case.test], case.read(case.test)) if tested else ([], None)
    printed = json.loads(run("compare", case.first, *arguments, *case.reading_arguments, "--json"))
    assert_within(textnb.compare(*case.read(case.first), test=test).to_json(), printed)


@pytest.mark.parametrize("case", ["text", "fields"], indirect=True)
def test_audit(case, run):
    printed = json.loads(run("audit", case.first, case.test, "--test", case.test, *case.reading_arguments, "--json"))
    found = textnb.audit(*case.read(case.first, case.test), test=case.read(case.test)[0])
    assert found.suspects
    assert found.overlaps
    assert_within(found.to_json(), printed)


def test_label(case, train, run, tmp_path):
    by_command, by_library = tmp_path / "command.jsonl", tmp_path / "library.jsonl"
    run("label", train(case.first), case.test, "-o", by_command, "--probabilities", "--words")
    classifier = case.fitted(case.first)
    textnb.label(classifier, case.test, by_library, probabilities=True, words=5)
    printed, expected = (
        [json.loads(line) for line in path.read_text("utf-8").splitlines()] for path in (by_command, by_library)
    )
    assert_within(expected, printed)
    assert [row["predicted"] for row in printed] == classifier.predict(case.read(case.test)[0]).tolist()
