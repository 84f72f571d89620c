"""With a real scheduler and worker processes on loopback."""

import json
import os
import signal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from distributed import LocalCluster

import textnb
from textnb import Classifier


@pytest.fixture(scope="module")
def scheduler():
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0", silence_logs=50
    ) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def shards(topical, write_csv, tmp_path):
    """In three formats, with an empty one, a row that has no label, and a label that one spells otherwise."""
    folder = tmp_path / "shards"
    (folder / "more").mkdir(parents=True)
    for number in range(3):
        texts, labels = topical(100, labels="abc", seed=number)
        lines = (json.dumps({"text": text, "label": label}) + "\n" for text, label in zip(texts, labels, strict=True))
        (folder / f"{number}.jsonl").write_text("".join(lines))
    (folder / "3.jsonl").touch()
    texts, labels = topical(100, labels="Abc", seed=3)
    write_csv("shards/4.csv", text=texts, label=["", *labels[1:]])
    pq.write_table(pa.table(topical(100, labels="abcd", seed=4), ["text", "label"]), folder / "more/5.parquet")
    return folder


@pytest.mark.parametrize("options", [[], ["--model", "bernoulli", "--ngrams", 2], ["--model", "hybrid"]])
def test_the_same_model_as_on_one_machine(scheduler, shards, topical, textnb_command, tmp_path, options):
    textnb_command("train", shards, "-o", tmp_path / "one", *options)
    status, _, err = textnb_command("train", shards, "-o", tmp_path / "many", "--scheduler", scheduler, *options)
    assert status == 0 and "4.csv: rows skipped for having no label: 1 (line 2)" in err
    one, many = textnb.load(tmp_path / "one"), textnb.load(tmp_path / "many")
    texts = topical(200, labels="abcd", seed=9)[0]
    assert many.classes_.tolist() == ["a", "b", "c", "d"] and not many.trained_.updated
    assert np.array_equal(many.trained_.memory.fingerprints, one.trained_.memory.fingerprints)
    np.testing.assert_allclose(many.predict_proba(texts), one.predict_proba(texts), atol=1e-6)


def predictions(data):
    return textnb.read(data, text="text", label="predicted")


def test_labelling_skips_what_the_same_model_has_finished(scheduler, shards, textnb_command, tmp_path):
    model, out = tmp_path / "m", tmp_path / "out"

    def run(*more):
        return textnb_command("label", model, shards, "-o", out, "--scheduler", scheduler, "--json", *more)

    textnb_command("train", shards, "-o", model)
    alone = textnb_command("label", model, shards, "-o", tmp_path / "one.jsonl", "--json")
    assert run().out == alone.out and predictions(out) == predictions(tmp_path / "one.jsonl")
    (out / "1.jsonl").unlink()
    with (shards / "2.jsonl").open("a") as file:
        file.write('{"text": "one more row"}\n')
    again = run()
    assert "skipping 4 of 6" in again.err and json.loads(again.out)["rows"] == 501
    textnb_command("train", shards, "-o", model, "--model", "complement")
    assert "skipping" not in run().err
    (out / "4.csv").write_text("text,predicted\ncorrected,b\n")
    assert "4.csv exists" in run().err and "corrected" in (out / "4.csv").read_text()
    assert "skipping 5 of 6" in run("--force").err


def test_a_worker_is_killed_midway(scheduler, shards, tmp_path):
    trigger, last_text = tmp_path / "trigger", json.loads((shards / "2.jsonl").read_text().splitlines()[-1])["text"]

    def cut(text):
        if text == last_text and trigger.exists():
            trigger.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return text.split()

    one = Classifier("multinomial", tokenizer=cut).fit(*textnb.read(shards))
    textnb.label(one, shards, tmp_path / "one.jsonl")
    trigger.touch()
    many = textnb.fit_on_cluster(Classifier("multinomial", tokenizer=cut), shards, scheduler)
    assert not trigger.exists() and np.array_equal(many.trained_.memory.fingerprints, one.trained_.memory.fingerprints)
    trigger.touch()
    textnb.label_on_cluster(many, shards, tmp_path / "out", scheduler)
    assert not trigger.exists() and predictions(tmp_path / "out") == predictions(tmp_path / "one.jsonl")


def test_a_corpus_that_would_leave_out_rows_is_refused(scheduler, shards, tmp_path):
    classifier = Classifier("multinomial").fit(*textnb.read(shards))
    with pytest.raises(textnb.TextnbError, match="labelled=False"):
        textnb.label_on_cluster(classifier, textnb.Corpus(shards), tmp_path / "out", scheduler)


def test_mistakes_are_one_line(scheduler, shards, textnb_command, tmp_path):
    textnb_command("train", shards, "-o", tmp_path / "m")
    (shards / "2.jsonl").write_text('{"text": "fine", "label": "a"}\n{"text": \n')
    for arguments, message in (
        (["train", shards, "-o", tmp_path / "n"], "2.jsonl"),
        (["train", shards, "-o", tmp_path / "n", "--min-count", 2], "one machine"),
        (["label", tmp_path / "m", shards, "-o", shards / "out"], "outside the input"),
        (["label", tmp_path / "m", shards / "0.jsonl", "-o", shards, "--force"], "is an input"),
    ):
        status, _, err = textnb_command(*arguments, "--scheduler", scheduler)
        assert status == 1 and message in err.splitlines()[-1]


def test_promises_and_estimates_are_as_on_one_machine(scheduler, shards, topical, textnb_command, tmp_path):
    Classifier().fit(*topical(1000, labels="abcd", seed=7)).save(model := tmp_path / "m")
    for options in (
        ["--precision", 0.9, "--known", shards / "1.jsonl", "--priors", "corpus"],
        ["--precision", 0.8, "--checked", shards / "0.jsonl", "--recall", "a=0.8", "--top", 2],
    ):
        common = "label", model, shards, "--json", "--force", *options
        alone = textnb_command(*common, "-o", tmp_path / "one.jsonl")
        together = textnb_command(*common, "-o", tmp_path / "out", "--scheduler", scheduler)
        assert alone.status == 0 and json.loads(alone.out)["shares"] and together.out == alone.out
        assert predictions(tmp_path / "out") == predictions(tmp_path / "one.jsonl")


def test_several_labels_a_document(scheduler, tagged, textnb_command, tmp_path):
    """One shard has no label at all."""
    (folder := tmp_path / "shards").mkdir()
    for number, share in enumerate([0.25, 0, 0.25]):
        pq.write_table(
            pa.table(tagged(200, seed=number, share=share), ["text", "labels"]), folder / f"{number}.parquet"
        )
    assert textnb_command("train", folder, "-o", tmp_path / "many", "--scheduler", scheduler).status == 0
    one, many, texts = textnb.train(folder), textnb.load(tmp_path / "many"), tagged(200)[0]
    assert many.summary()["documents"] == 600
    np.testing.assert_allclose(many.predict_proba(texts), one.predict_proba(texts), atol=1e-4)
    assert (
        textnb_command("label", tmp_path / "many", folder, "-o", tmp_path / "out", "--scheduler", scheduler).status == 0
    )
    assert pq.read_table(tmp_path / "out/0.parquet")["predicted"].to_pylist() == many.predict(texts)
