"""A Python caller who gives files gets all that the commands know of them."""

import csv
import multiprocessing
import os
import stat
import threading

import numpy as np
import pandas as pd
import pytest

import textnb
from textnb import Classifier, Corpus, TextnbError

TICKETS = {
    "subject": ["hello", "hello", "hello", "hello"],
    "body": ["refund my invoice", "invoice is wrong", "app crashes", "login crashes"],
}
KINDS = ["billing", "billing", "bug", "bug"]


def saved(path, **columns):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return path


def test_a_machines_labels_promise_no_precision(topical, tmp_path):
    textnb.label(
        Classifier().fit(*topical(300)), saved(tmp_path / "new.csv", text=topical(500, seed=1)[0]), tmp_path / "o.csv"
    )
    for learnt in (
        Classifier().fit_batches(Corpus(tmp_path / "o.csv", label="predicted").learning_batches()),
        Classifier().fit(Corpus(tmp_path / "o.csv", label="predicted")),
    ):
        with pytest.raises(TextnbError, match="no held-out scores"):
            textnb.threshold_for(learnt, 0.8)


def test_a_corpus_is_read_by_the_models_columns_and_spellings(tmp_path):
    first = saved(tmp_path / "a.csv", note=TICKETS["body"], text=list("wxyz"), kind=KINDS, label=list("ppqq"))
    classifier = textnb.train(Corpus(first, text="note", label="kind"), model="multinomial")
    more = saved(tmp_path / "b.csv", note=["it froze"], text=["w"], kind=["BUG"], label=["p"])
    assert classifier.partial_fit(Corpus(more)).summary()["labels"] == {"billing": 2, "bug": 3}
    assert classifier.predict(["froze"])[0] == "bug"


def test_a_renamed_column_is_named_and_letter_case_is_forgiven(textnb_command, tmp_path):
    model, out = tmp_path / "m", tmp_path / "o.csv"
    textnb_command(
        "train", saved(tmp_path / "a.csv", **TICKETS, label=KINDS), "--text", "subject", "--text", "body", "-o", model
    )
    renamed = saved(tmp_path / "b.csv", subject=["hello"], message=["app crashes"])
    for command in (
        ["label", model, renamed, "-o", out],
        ["learn", model, saved(tmp_path / "c.csv", subject=["a b"], label=["bug"])],
    ):
        status, _, err = textnb_command(*command)
        assert status == 1 and "no column 'body'" in err
    assert textnb_command("label", model, renamed, "-o", out, "--text", "subject", "--text", "message").status == 0
    assert pd.read_csv(out)["predicted"][0] == "bug"

    classifier = textnb.load(model)
    assert classifier.predict(pd.DataFrame({"Subject": ["hello"], "Body": ["app crashes"]}))[0] == "bug"
    for use in classifier.predict, lambda rows: classifier.partial_fit(rows, ["bug"]):
        with pytest.raises(TextnbError, match="lack 'body'"):
            use([{"subject": "hello", "message": "app crashes"}])


@pytest.mark.parametrize(
    "classifier",
    [
        Classifier(),
        Classifier("bernoulli"),
        Classifier(ngrams=2),
        textnb.GaussianNB(),
        textnb.TAN(0.5),
        textnb.TableClassifier(),
    ],
    ids=repr,
)
def test_what_is_loaded_is_what_was_saved(classifier, tmp_path):
    documents = TICKETS["body"] if classifier.kind == "text" else [[1.0, 2], [1.5, 3], [4, 1], [5, 0]]
    classifier.fit(documents, KINDS).save(tmp_path / "m")
    loaded = textnb.load(tmp_path / "m")
    assert (type(loaded), loaded.get_params()) == (type(classifier), classifier.get_params())


def test_an_error_names_the_argument_or_the_option(textnb_command, tmp_path):
    classifier, data = Classifier().fit(TICKETS["body"], KINDS), saved(tmp_path / "a.csv", text=TICKETS["body"])
    classifier.save(tmp_path / "m")
    (tmp_path / "o.csv").write_text("precious")
    with pytest.raises(TextnbError, match="force=True") as caught:
        textnb.label(classifier, data, tmp_path / "o.csv")
    assert "--" not in str(caught.value)
    assert "--force" in textnb_command("label", tmp_path / "m", data, "-o", tmp_path / "o.csv").err


def test_a_calibrated_model_is_replaced_only_by_force(textnb_command, corpora, tmp_path):
    train = "train", corpora / "spam_en.csv", "-o", tmp_path / "m"
    textnb_command(*train)
    textnb_command("calibrate", tmp_path / "m", corpora / "spam_en.csv")
    assert "--force" in textnb_command(*train).err and textnb_command(*train, "--force").status == 0


def test_saving_while_updating_does_not_wait_for_itself(tmp_path):
    Classifier("multinomial").fit(TICKETS["body"], KINDS).save(tmp_path / "m")
    with textnb.updating(tmp_path / "m") as classifier:
        classifier.partial_fit(["it froze"], ["bug"]).save(tmp_path / "m")
    assert textnb.load(tmp_path / "m").summary()["documents"] == 5


@pytest.mark.skipif(os.name != "posix", reason="needs permission bits")
def test_a_new_model_is_no_more_readable_than_its_inputs(textnb_command, tmp_path, monkeypatch):
    monkeypatch.setattr("pathlib.PurePath.parents", ())  # the temporary folder is private itself
    public, private = (saved(tmp_path / name, text=TICKETS["body"], label=KINDS) for name in ("a.csv", "b.csv"))
    public.chmod(0o644)
    private.chmod(0o600)
    usual = os.umask(0o022)
    try:
        textnb_command("train", public, "-o", tmp_path / "public")
        textnb_command("train", public, private, "-o", tmp_path / "private")
        textnb_command("merge", tmp_path / "public", tmp_path / "private", "-o", tmp_path / "merged")
        textnb.load(tmp_path / "public").partial_fit(Corpus(private)).save(tmp_path / "learnt")
    finally:
        os.umask(usual)
    modes = [stat.S_IMODE((tmp_path / name).stat().st_mode) for name in ("public", "private", "merged", "learnt")]
    assert modes == [0o644, 0o600, 0o600, 0o600]


def test_identifiers_as_labels_are_refused_in_one_line(topical, textnb_command, tmp_path):
    data = saved(tmp_path / "a.csv", id=range(3000), text=topical(3000)[0])
    status, _, err = textnb_command("train", data, "--label", "id", "-o", tmp_path / "m")
    assert status == 1 and "identifiers" in err.splitlines()[-1]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_child_can_learn_though_a_thread_was_learning_at_the_fork():
    classifier = Classifier("multinomial").fit(TICKETS["body"], KINDS)
    begun, forked = threading.Event(), threading.Event()

    def slowly():
        begun.set()
        forked.wait()
        yield ["it froze"], ["bug"]

    learner = threading.Thread(target=classifier.learn_batches, args=[slowly()])
    learner.start()
    begun.wait()
    child = multiprocessing.get_context("fork").Process(target=classifier.partial_fit, args=(["a bill"], ["billing"]))
    child.start()
    forked.set()
    learner.join()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


def test_near_copies_do_not_vouch_for_each_other(topical, monkeypatch):
    """The labels are noise, so only a leak could score above chance: in training, in a sample of it, or later."""
    texts, labels = topical(400, signal=0, length=25)[0], (np.arange(400) % 2).tolist()
    replies = [f"Re: {text}" for text in texts]
    assert Classifier().fit(texts + replies, labels * 2).summary()["held_out_accuracy"] < 0.6
    assert Classifier().fit(texts, labels).partial_fit(replies, labels).summary()["held_out_accuracy"] < 0.6
    monkeypatch.setattr("textnb.models.blend.crossfit.BLEND_BUDGET", textnb.models.blend.sample.Budget(500, 10**7))
    assert Classifier().fit(texts + replies, labels * 2).summary()["held_out_accuracy"] < 0.6


@pytest.mark.parametrize("model", ["auto", "multinomial"])
def test_telling_words_are_not_just_common_ones(corpora, model):
    found = textnb.train(corpora / "spam_en.csv", model=model).telling_words(5)
    assert {"the", "'", "i", "a", "to", ".", ","}.isdisjoint(found["ham"] + found["spam"])


def test_a_column_that_is_constant_under_one_label_does_not_outweigh_the_rest():
    chance, labels = np.random.default_rng(0), np.repeat(["a", "b"], 30)
    rows = chance.normal(size=(60, 5)) + 2 * (labels == "b")[:, None]
    rows[:, 0] = np.where(labels == "a", 0, chance.integers(0, 10, 60))
    model = textnb.GaussianNB().fit(rows, labels)
    assert model.predict([[0, 2, 2, 2, 2], [1, 0, 0, 0, 0]]).tolist() == ["b", "a"]
    assert model.var_[0, 0] == pytest.approx(rows[:, 0].var() / 31)
