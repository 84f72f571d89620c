from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import isotonic_regression

import textnb
from textnb import Classifier, TextnbError, threshold_for
from textnb.examples import Examples, Origin
from textnb.labelling.precision import _share_right, held_out_threshold
from textnb.labelling.rule import Rule
from textnb.models.blend.fit import Calibration


def held_out(confidence, right):
    return Calibration(np.array(confidence), np.array(right), np.zeros(len(right), bool))


def threshold_of(calibration, precision):
    classifier = SimpleNamespace(calibration=calibration, multi_label=False)
    return held_out_threshold(classifier, precision, None, Rule(), [])


def test_the_promise_holds_where_the_truth_is_known():
    """A label with confidence c is right with chance c, so accepting from t gives precision (1 + t) / 2."""
    chance, reached = np.random.default_rng(0), []
    for _ in range(200):
        confidence = chance.uniform(0.5, 1, 3000)
        reached.append((1 + threshold_of(held_out(confidence, chance.random(3000) < confidence), 0.9).confidence) / 2)
    assert np.mean(np.array(reached) >= 0.9) >= 0.95
    assert np.mean(reached) < 0.94


def test_a_refusal_names_the_most_that_can_be_had():
    tied = held_out([0.9] * 1000, [True] * 970 + [False] * 30)
    with pytest.raises(TextnbError, match=r"cannot support.*ask for 0\.95") as refusal:
        threshold_of(tied, 0.96)
    assert threshold_of(tied, float(str(refusal.value).split("ask for ")[1].split()[0])).share == 1


def test_the_curve_is_an_isotonic_regression():
    chance = np.random.default_rng(0)
    confidence = np.sort(chance.random(150))
    right = chance.random(150) < confidence
    assert _share_right(confidence, right)[1] == pytest.approx(isotonic_regression(right).x)


def test_label_accepts_rows_at_the_precision(topical, write_csv, read_csv, textnb_command, tmp_path):
    Classifier().fit(*topical(3000, labels="abcd", signal=0.15)).save(tmp_path / "m")
    texts, truth = topical(3000, labels="abcd", signal=0.15, seed=1)
    data = write_csv("new.csv", text=texts)
    status, _, err = textnb_command("label", tmp_path / "m", data, "-o", tmp_path / "o.csv", "--precision", 0.98)
    rows = read_csv(tmp_path / "o.csv")
    right = np.array([row["predicted"] for row in rows]) == truth
    accepted = np.array([row["unsure"] == "false" for row in rows])
    assert status == 0 and right.mean() < 0.95 and right[accepted].mean() >= 0.98
    expected = threshold_for(textnb.load(tmp_path / "m"), 0.98, texts).share
    assert f"expect about {expected:.0%}" in err and accepted.mean() == pytest.approx(expected, abs=0.05)


def test_too_little_data_is_refused_before_anything_is_written(corpora, textnb_command, tmp_path):
    textnb_command("train", corpora / "spam_en.csv", "-o", tmp_path / "m")
    status, _, err = textnb_command(
        "label", tmp_path / "m", corpora / "spam_en.csv", "-o", tmp_path / "o.csv", "--precision", 0.99
    )
    assert status == 1 and "cannot support precision 0.99" in err and not (tmp_path / "o.csv").exists()


@pytest.mark.parametrize("precision", [0, 1, 98, float("nan"), "0.9"])
def test_a_precision_is_a_share(topical, precision):
    with pytest.raises(TextnbError, match="share above 0"):
        threshold_for(Classifier().fit(*topical(20)), precision)


def test_a_named_model_is_refused(topical):
    with pytest.raises(TextnbError, match="train an auto"):
        threshold_for(Classifier("multinomial").fit(*topical(20)), 0.9)


def reached(classifier, texts, labels, precision):
    found = classifier.classify(texts)
    accepted = (found.confidence >= threshold_for(classifier, precision).confidence) & ~found.unsure
    assert accepted.mean() > 0.3
    return np.mean((found.predicted == labels)[accepted])


def test_the_promise_outlasts_growth_and_a_batch_of_one_label(topical):
    shape = {"labels": "abc", "signal": 0.12}
    classifier, test = Classifier().fit(*topical(200, **shape)), topical(4000, seed=9, **shape)
    for more in topical(2000, seed=1, **shape), topical(400, seed=2, shares=[1, 0, 0], **shape):
        assert classifier.partial_fit(*more).score(*test) < 0.9 and reached(classifier, *test, 0.95) >= 0.95


def test_the_promise_outlasts_rounds_of_picked_rows(topical):
    shape = {"labels": "ab", "signal": 0.15, "shares": [0.9, 0.1]}
    classifier, test = Classifier().fit(*topical(800, **shape)), topical(4000, seed=9, **shape)
    for seed in range(1, 5):
        texts, labels = map(np.array, topical(1500, seed=seed, **shape))
        hardest = np.argsort(classifier.classify(texts).confidence)[:200]
        classifier.learn_batches([Examples(texts[hardest], labels[hardest], origin=Origin.PICKED)])
        assert reached(classifier, *test, 0.95) >= 0.95 and threshold_for(classifier, 0.95).documents <= 800


def test_scores_that_no_longer_hold_promise_nothing_until_it_is_calibrated(topical):
    (texts, labels), new = map(np.array, topical(1200, labels="abc")), topical(600, labels="abc", seed=1)
    of_c = np.flatnonzero(labels == "c")
    taught_a_label = (
        Classifier().fit(texts[labels != "c"], labels[labels != "c"]).partial_fit(texts[of_c], labels[of_c])
    )
    forgetful = Classifier().fit(texts, labels).forget(texts[of_c[100:]], labels[of_c[100:]])
    for classifier in taught_a_label, forgetful:
        with pytest.raises(TextnbError, match="calibrate"):
            threshold_for(classifier, 0.9)
        assert threshold_for(classifier.calibrate(*new), 0.9).documents == 600


def test_rows_picked_for_review_stay_out_wherever_they_are_met_again(topical, write_csv, textnb_command, tmp_path):
    (texts, labels), (hard, answers), model = topical(500), topical(200, seed=1), tmp_path / "m"
    plain = write_csv("plain.csv", text=texts, label=labels)
    sheet = write_csv("sheet.csv", text=hard, label=answers, picked_for_review=range(200))
    joined = write_csv("joined.csv", text=texts + hard, label=labels + answers)
    for commands in (
        [("train", plain, sheet, "-o", model)],
        [("train", plain, "-o", model), ("calibrate", model, plain, sheet)],
        [("learn", model, sheet), ("calibrate", model, joined)],
    ):
        assert [textnb_command(*command).status for command in commands] == [0] * len(commands)
        assert threshold_for(textnb.load(model), 0.8).documents == 500


def test_a_machines_labels_vouch_for_nothing(topical, write_csv, textnb_command, tmp_path):
    model, echo, output = tmp_path / "m", tmp_path / "echo", tmp_path / "o.csv"
    Classifier().fit(*topical(300)).save(model)
    textnb_command("label", model, write_csv("new.csv", text=topical(500, seed=1)[0]), "-o", output)
    assert "a machine labelled" in textnb_command("calibrate", model, output, "--label", "predicted").err
    assert textnb_command("train", output, "--label", "predicted", "-o", echo).status == 0
    classifier = textnb.load(echo)
    with pytest.raises(TextnbError, match="no held-out scores"):
        threshold_for(classifier, 0.8)
    assert threshold_for(classifier.calibrate(*topical(400, seed=2)), 0.8).documents == 400
