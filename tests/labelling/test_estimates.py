"""What `label` says of a corpus: with checked rows, and without."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest

import textnb
from textnb import Classifier, TextnbError
from textnb.labelling import survey

SHAPE = {"labels": "abc", "signal": 0.17}


@pytest.fixture(scope="module")
def model(topical, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m"
    Classifier().fit(*topical(3000, **SHAPE)).save(path)
    return path


@pytest.fixture
def run(model, textnb_command, read_csv, tmp_path):
    def label(data, *options, model=model):
        status, out, err = textnb_command("label", model, data, "-o", tmp_path / "o.csv", "--force", "--json", *options)
        assert status == 0, err
        rows = read_csv(tmp_path / "o.csv")
        return json.loads(out), {name: np.array([row[name] for row in rows]) for name in rows[0]}

    return label


@pytest.fixture
def answer(read_csv, write_csv):
    """Fills in a sheet from its `truth` column."""

    def fill(sheet, blank=()):
        rows = [row | {"label": "" if at in blank else row["truth"]} for at, row in enumerate(read_csv(sheet))]
        return write_csv(sheet.name, **{name: [row[name] for row in rows] for name in rows[0]})

    return fill


@pytest.fixture
def corpus(topical, write_csv):
    def write(count=4000, **shape):
        texts, labels = topical(count, seed=1, **SHAPE | shape)
        return write_csv("in.csv", text=texts, truth=labels)

    return write


@pytest.fixture
def checked(answer, tmp_path):
    def draw(data, rows=300, seed=0, **options):
        textnb.sample(data, tmp_path / "check.csv", rows=rows, seed=seed)
        return answer(tmp_path / "check.csv", **options)

    return draw


def precision_of(out):
    return np.mean(
        (out["predicted"] == out["truth"])[(out["unsure"] == "false") & (out.get("labelled_by") != "person")]
    )


def covers(summary, out):
    shares = summary["shares"]
    return all(
        shares[name]["low"] <= np.mean(out["truth"] == name) <= shares[name]["high"] for name in out["truth"][:99]
    )


def test_shares_are_estimated_not_counted_and_can_guide_the_predictions(run, corpus):
    data = corpus(6000, shares=[0.9, 0.05, 0.05])
    summary, out = run(data)
    assert summary["labels"]["b"] / 6000 > 0.075 and covers(summary, out)
    assert summary["shares"]["b"]["estimate"] == pytest.approx(0.05, abs=0.012)
    assert summary["recall"]["a"]["estimate"] == pytest.approx(
        np.mean(out["predicted"][out["truth"] == "a"] == "a"), abs=0.03
    )
    guided, better = run(data, "--priors", "corpus")
    assert precision_of(better) > precision_of(out) + 0.03 and covers(guided, better)


def test_shares_hold_after_calibrating_on_another_mix(model, run, corpus, topical, tmp_path):
    textnb.load(model).calibrate(*topical(1500, seed=5, shares=[0.8, 0.1, 0.1], **SHAPE)).save(tmp_path / "leaning")
    summary, out = run(corpus(shares=[0.8, 0.1, 0.1]), "--precision", 0.95, model=tmp_path / "leaning")
    assert summary["shares"]["a"]["estimate"] == pytest.approx(0.8, abs=0.02) and precision_of(out) >= 0.95


def test_a_model_that_is_not_calibrated_gives_counts_until_rows_are_checked(
    run, corpus, checked, topical, textnb_command, tmp_path
):
    Classifier("multinomial").fit(*topical(500, **SHAPE)).save(plain := tmp_path / "plain")
    data = corpus()
    assert run(data, model=plain)[0]["shares"] is None
    assert "counts of predictions" in textnb_command("label", plain, data, "-o", tmp_path / "p.csv").out
    summary, out = run(data, "--checked", checked(data), "--precision", 0.9, model=plain)
    assert covers(summary, out) and precision_of(out) >= 0.9


@pytest.mark.parametrize("shape", [{"labels": "abcd"}, {"signal": 0.1}, {"shares": [0.9, 0.05, 0.05]}])
def test_drift_stops_it_and_a_checked_sample_mends_that(model, run, corpus, checked, textnb_command, tmp_path, shape):
    data = corpus(**shape)
    status, _, err = textnb_command("label", model, data, "-o", tmp_path / "o.csv", "--precision", 0.9)
    assert status == 1 and f"textnb sample {data} -o check.csv" in err and not (tmp_path / "o.csv").exists()
    with pytest.raises(TextnbError, match="differs"):
        textnb.threshold_for(textnb.load(model), 0.9, data)
    summary, out = run(data, "--precision", 0.9, "--checked", checked(data, seed=2))
    assert precision_of(out) >= 0.9 and covers(summary, out) and summary["overall_precision"]["low"] > 0.89
    by_person = out["labelled_by"] == "person"
    assert by_person.sum() == summary["by_person"] == summary["checked"] == 300
    assert (out["predicted"] == out["truth"])[by_person].all() and set(out["unsure"][by_person]) == {"false"}


def test_the_sample_is_drawn_across_the_whole_corpus(model, topical):
    texts = topical(6000, seed=1, **SHAPE)[0] + topical(6000, seed=2, **SHAPE | {"signal": 0.05})[0]
    with pytest.raises(TextnbError, match="mean confidence"):
        textnb.threshold_for(textnb.load(model), 0.9, texts)


def test_a_pipe_and_a_corpus_that_is_read_again_give_the_same(model, corpus, run, monkeypatch, tmp_path):
    data = corpus(5000)
    command = [sys.executable, "-m", "textnb", "label", model, "-", "-o", "-", "--precision", "0.97"]
    piped = subprocess.run(command, input=data.read_bytes(), capture_output=True, check=True).stdout
    monkeypatch.setattr(survey, "_REPLAY_BYTES", 1000)
    assert run(data, "--precision", 0.97)[0]["unsure"] > 100 and piped == (tmp_path / "o.csv").read_bytes()


def test_picked_learnt_and_skipped_rows_do_not_flatter(model, run, corpus, checked, answer, read_csv, tmp_path):
    data, classifier = corpus(), textnb.load(model)
    sheet = checked(data, blank={5, 6, *range(250, 300)})
    textnb.label(classifier, data, tmp_path / "r.csv", review=tmp_path / "picked.csv", review_rows=20, known=sheet)
    picked = answer(tmp_path / "picked.csv")
    summary, _ = run(data, "--checked", sheet, "--checked", picked)
    assert (summary["checked"], summary["by_person"]) == (250, 268) and summary["shares"]["(skipped)"]["estimate"] > 0
    with pytest.raises(TextnbError, match="were picked"):
        textnb.label(classifier, data, tmp_path / "x.csv", checked=picked)
    with pytest.raises(TextnbError, match="has learnt these rows"):
        textnb.label(classifier.partial_fit(textnb.Corpus(sheet)), data, tmp_path / "x.csv", checked=sheet)


def test_a_model_of_a_machines_labels_is_checked_on_all_the_drawn_rows(run, corpus, checked, tmp_path):
    data = corpus()
    _, out = run(data)
    Classifier().fit(textnb.Examples(out["text"], out["predicted"], origin=textnb.Origin.MACHINE)).save(
        tmp_path / "echo"
    )
    summary, out = run(data, "--checked", checked(data), "--precision", 0.85, model=tmp_path / "echo")
    assert summary["checked"] == 300 and precision_of(out) >= 0.85


def test_a_persons_file_is_never_the_output(model, corpus, write_csv):
    known = write_csv("known.csv", text=["one two", "three four"], label="ab")
    with pytest.raises(TextnbError, match="never replaced"):
        textnb.label(textnb.load(model), corpus(10), known, known=known, force=True)


@pytest.mark.parametrize("with_checked", [False, True])
def test_a_rare_label_is_found(run, corpus, checked, topical, tmp_path, with_checked):
    rare = {"shares": [0.47, 0.47, 0.06]}
    Classifier().fit(*topical(3000, **SHAPE | rare)).save(model := tmp_path / "rare")
    data = corpus(8000, **rare)
    options = ["--checked", checked(data, 1000)] if with_checked else []
    before, after = (run(data, *options, *more, model=model)[1] for more in ([], ["--recall", "c=0.93"]))
    found_before, found = (np.mean(out["predicted"][out["truth"] == "c"] == "c") for out in (before, after))
    # Some 500 rows have the label, so their own recall is a point from the true one by chance.
    assert found_before < 0.9 and found >= 0.92 and np.mean(after["predicted"] == "c") < 0.7
    with pytest.raises(TextnbError, match="takes at least 2,995"):
        textnb.label(textnb.load(model), data, tmp_path / "x.csv", recall={"c": 0.999})


def test_top_adds_the_next_labels(run, corpus, tmp_path):
    _, out = run(corpus(50), "--top", 9, "--probabilities")
    ranked = np.array([out["predicted"], out["predicted_2"], out["predicted_3"]])
    chances = np.array([out[f"probability_{name}"] for name in "abc"], float)
    assert (ranked == np.array(list("abc"))[np.argsort(-chances, axis=0, kind="stable")]).all()
    assert out["confidence_2"].astype(float) == pytest.approx(np.sort(chances, axis=0)[1])
    assert textnb.Corpus(tmp_path / "o.csv", label="truth").columns.features == ["text"]


def test_an_unknown_label_is_a_mistake_in_calibrating(model, topical):
    texts, labels = topical(2000, seed=3, **SHAPE | {"labels": "abcd"})
    classifier, (others, truth) = (
        textnb.load(model).calibrate(texts, labels),
        topical(3000, seed=4, **SHAPE | {"labels": "abcd"}),
    )
    assert classifier.classes_.tolist() == list("abc") and len(classifier.calibration.right) > 1990
    assert classifier.calibration.right.mean() == pytest.approx(classifier.score(texts, labels), abs=0.02)
    found = classifier.classify(others)
    accepted = found.confidence >= textnb.threshold_for(classifier, 0.9, others).confidence
    assert np.mean((found.predicted == truth)[accepted]) >= 0.9


def test_known_rows_of_a_table_keep_their_labels(write_csv, read_csv, tmp_path):
    train = write_csv("t.csv", size=[1, 2, 8, 9] * 3, colour="rgrg" * 3, kind="aabb" * 3)
    known = write_csv("k.csv", size=[1], colour="r", kind="z")
    classifier = textnb.TableClassifier().fit(textnb.Corpus(train))
    textnb.label(classifier, write_csv("in.csv", size=[1, 1, 9], colour="rgr"), tmp_path / "o.csv", known=known)
    assert [row["predicted"] for row in read_csv(tmp_path / "o.csv")] == ["z", "a", "b"]


def test_the_review_loop_runs_at_real_sizes(corpus, answer, run, textnb_command, tmp_path):
    data, model = corpus(5000, signal=0.25), tmp_path / "loop"
    first, check, sheets = tmp_path / "first.csv", tmp_path / "check.csv", []
    assert textnb_command("sample", data, "-o", first, "--rows", 400, "--seed", 0).status == 0
    assert textnb_command("train", answer(first), "-o", model).status == 0
    for sheet in tmp_path / "1.csv", tmp_path / "2.csv":
        summary, _ = run(data, "--review", sheet, "--known", first, *sheets, model=model)
        assert (summary["shares"] is None) == bool(sheets)  # picked rows skew the probabilities
        assert textnb_command("learn", model, answer(sheet)).status == 0
        sheets += ["--known", sheet]
    assert textnb_command("sample", data, "-o", check, "--known", first, *sheets, "--seed", 1).status == 0
    summary, out = run(data, "--precision", 0.95, "--checked", answer(check), "--known", first, *sheets, model=model)
    assert (
        (summary["by_person"], summary["checked"]) == (1300, 300) and precision_of(out) >= 0.95 and covers(summary, out)
    )


@pytest.fixture
def harder(topical, write_csv):
    """Half of the rows of `a` have come to look like those of `b`. The model is as sure as ever."""
    texts, labels = topical(4000, seed=1, **SHAPE)
    others, _ = topical(4000, seed=2, shares=[0, 1, 0], **SHAPE)
    for row in range(0, 4000, 2):
        if labels[row] == "a":
            texts[row] = others[row]
    return write_csv("in.csv", text=texts, truth=labels)


def test_a_label_that_seems_rarer_gets_a_lower_cut_off_and_a_wider_range(run, corpus, harder, caplog):
    def range_of_a(data):
        caplog.clear()
        share = run(data, "--recall", "a=0.8")[0]["shares"]["a"]
        return float(re.search(r"reaches ([\d.]+)", caplog.text)[1]), share["high"] - share["low"]

    wary_cut_off, wary_width = range_of_a(harder)
    assert "harder to recognise" in caplog.text
    cut_off, width = range_of_a(corpus())
    assert "harder to recognise" not in caplog.text
    assert wary_cut_off < cut_off / 2
    assert wary_width > width
