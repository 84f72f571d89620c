"""Every command, on documents with several labels."""

import csv
import json

import numpy as np
import pyarrow.parquet as pq
import pytest

import textnb


def write(path, texts, lists):
    rows = ({"text": text, "labels": labels} for text, labels in zip(texts, lists, strict=True))
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture(scope="module")
def files(tagged, tmp_path_factory):
    folder = tmp_path_factory.mktemp("several")
    textnb.train(write(folder / "train.jsonl", *tagged(2000))).save(folder / "model")
    write(folder / "test.jsonl", *tagged(1500, seed=1))
    return folder


def test_label_writes_lists_or_joins_them(files, textnb_command, tmp_path):
    expected = textnb.load(files / "model").predict(textnb.read(files / "test.jsonl")[0])
    assert {0, 1, 2} <= set(map(len, expected))
    for name in "out.jsonl", "out.parquet", "out.csv":
        status, out, _ = textnb_command("label", files / "model", files / "test.jsonl", "-o", tmp_path / name, "--json")
        summary = json.loads(out)
        assert status == 0 and summary["rows"] == 1500 and sum(summary["labels"].values()) == sum(map(len, expected))
    assert [json.loads(line)["predicted"] for line in (tmp_path / "out.jsonl").read_text().splitlines()] == expected
    assert pq.read_table(tmp_path / "out.parquet")["predicted"].to_pylist() == expected
    rows = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert [row["predicted"] for row in rows] == list(map("|".join, expected))


def test_a_stated_precision_holds_for_the_labels_given(files, textnb_command, tmp_path):
    out = tmp_path / "out.jsonl"
    options = "--precision", 0.97, "--words", "--probabilities", "--review", tmp_path / "review.csv"
    assert textnb_command("label", files / "model", files / "test.jsonl", "-o", out, *options).status == 0
    rows = list(map(json.loads, out.read_text().splitlines()))
    for among in rows, [row for row in rows if not row["unsure"]]:
        right = [label in row["labels"] for row in among for label in row["predicted"]]
        assert len(right) > 500 and np.mean(right) >= 0.96


@pytest.mark.parametrize(
    "option", [("--recall", "a=0.9"), ("--checked", "x.csv"), ("--priors", "corpus"), ("--top", 2)]
)
def test_what_needs_one_label_is_refused(files, textnb_command, tmp_path, option):
    status, _, err = textnb_command("label", files / "model", files / "test.jsonl", "-o", tmp_path / "o.csv", *option)
    assert status and "several labels a document" in err and not (tmp_path / "o.csv").exists()


def test_classify_explain_evaluate_and_reports(corpora, textnb_command, tmp_path):
    data, model, text = corpora / "tickets_en.jsonl", tmp_path / "model", "The mug is broken, so I want a refund"
    assert textnb_command("train", data, "-o", model).status == 0
    assert set(textnb_command("classify", model, text).out.split("\t")[0].split("|")) == {"damage", "refund"}
    assert set(json.loads(textnb_command("classify", model, text, "--json").out)["predicted"]) == {"damage", "refund"}
    explained = textnb_command("explain", model, text).out
    assert "against not damage" in explained and "against not refund" in explained
    assert json.loads(textnb_command("info", model, "--json").out)["telling_words"]["damage"][0] == "broken"
    found = json.loads(textnb_command("evaluate", model, data, "--json", "--report", tmp_path / "one.html").out)
    assert min(found["micro_f1"], found["macro_f1"], found["precision_at_1"]) > 0.9
    compared = textnb_command(
        "compare", data, "--model", "auto", "--model", "bernoulli", "--report", tmp_path / "two.html"
    )
    assert "micro-F1" in compared.out
    assert all("True label" in (tmp_path / name).read_text() for name in ("one.html", "two.html"))


def test_calibrating_leaves_the_counts(files, tagged):
    classifier = textnb.load(files / "model")
    sizes = classifier.class_count_
    classifier.calibrate(*tagged(400, seed=3))
    assert np.array_equal(classifier.class_count_, sizes) and 300 < len(classifier.calibration.right) < 600
    assert textnb.evaluate(classifier, files / "test.jsonl").micro_f1 > 0.85


def test_audit_finds_missing_and_spurious_labels(tagged, textnb_command, tmp_path):
    texts, lists = tagged(1000)
    truth = list(lists)
    for row in range(30):
        lists[row] = sorted({*lists[row]} ^ {"abcde"[row % 5]})
    found = textnb.audit([*texts, texts[99]], [*lists, ["a", "b", "c", "d", "e"]], top=40)
    planted = [suspect for suspect in found.suspects if suspect.row < 30]
    assert len(planted) >= 15 and np.mean([it.suggested == truth[it.row] for it in planted]) > 0.7
    assert [copies.rows for copies in found.conflicts] == [(99, 1000)]
    assert "|" in textnb_command("audit", write(tmp_path / "data.jsonl", texts, lists)).out
