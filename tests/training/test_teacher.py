"""A teacher of our own: it knows the topic of each word that `topical` makes, though it is given no labels."""

import csv
import sys
import zlib

import numpy as np
import pytest

import textnb
from textnb import Classifier, TextnbError, fit_with_unlabelled
from textnb.training import pretrained, teacher

NAMES = ["apples", "boats", "card_games"]
TOPICS = {"labels": NAMES, "signal": 0.2, "length": 10}
DIGITS = str.maketrans("ÀÁÂÃÄÅÆÇÈÉ", "0123456789")


def noise(texts):
    return np.array([np.random.default_rng(zlib.crc32(text.encode())).normal(size=16) for text in texts])


def knowing(texts):
    vectors = 0.3 * noise(texts)
    for vector, text in zip(vectors, texts, strict=True):
        if text.replace(" ", "_") in NAMES:
            vector[NAMES.index(text.replace(" ", "_"))] += 5
            continue
        for number in (int(word.translate(DIGITS), 36) for word in text.split()):
            if number >= 1000:
                vector[(number - 1000) // 150] += 1
    return vectors


@pytest.fixture(scope="module")
def others(topical):
    return topical(1500, seed=2, **TOPICS)[0]


@pytest.fixture(scope="module")
def unseen(topical):
    return topical(1000, seed=1, **TOPICS)


@pytest.fixture
def files(topical, others, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pretrained, "load_embedder", {pretrained.DEFAULT: knowing, "mine": noise}.get)
    with (tmp_path / "few.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label"), *zip(*topical(30, **TOPICS), strict=True)])
    (tmp_path / "many.csv").write_text("\n".join(["text", *others]), "utf-8")
    (tmp_path / "sets.jsonl").write_text('{"text": "one two", "labels": ["a", "b"]}\n' * 20)


@pytest.mark.parametrize("model", ["auto", "multinomial"])
def test_the_counts_learn_what_the_teacher_knows(topical, others, unseen, tmp_path, model):
    few, taught, untaught, asked = topical(45, **TOPICS), Classifier(model), Classifier(model), []
    fit_with_unlabelled(untaught, *few, others)
    result = fit_with_unlabelled(
        taught, *few, others, teacher=True, encoder=lambda texts: asked.extend(texts) or knowing(texts)
    )
    taught.save(tmp_path / "m")
    found = textnb.evaluate(textnb.load(tmp_path / "m"), *unseen)
    assert result.teacher_used and found.accuracy > untaught.score(*unseen) + 0.05
    assert found.accuracy == pytest.approx(result.accuracy_with, abs=0.12)
    assert sorted(asked) == sorted([*few[0], *others])  # once each, and never to predict
    if model == "auto":
        assert taught.summary()["held_out_accuracy"] == pytest.approx(result.accuracy_with, abs=1e-4)


def test_a_label_with_fewer_rows_is_not_passed_over():
    """In many dimensions, the mean of two vectors lies far from any document."""
    codes, chance = np.arange(300) % 3, np.random.default_rng(0)
    vectors = teacher.whitened(chance.normal(size=(300, 400)) + 6 * np.eye(3, 400)[codes])
    known = [0, 3, *range(1, 30, 3), *range(2, 30, 3)]
    scores = teacher.Gaussian(vectors[known], np.eye(3)[codes[known]], vectors[30:]).scores(np.zeros((270, 3)))
    assert np.mean(scores.argmax(axis=1)[codes[30:] == 0] == 0) > 0.6


def test_a_teacher_that_knows_nothing_is_turned_down(topical, others):
    few, taught, untaught = topical(450, **TOPICS), Classifier(), Classifier()
    fit_with_unlabelled(untaught, *few, others)
    result = fit_with_unlabelled(taught, *few, others, teacher=True, encoder=noise)
    assert result.teacher_used is False and "turned down the teacher" in str(result)
    assert taught.digest() == untaught.digest()


def test_held_out_scores_do_not_flatter_random_labels(topical, others):
    """Even where the labelled documents are among the unlabelled, and each has a vector of its own to learn by."""
    texts, labels = topical(150, seed=5, signal=0)
    result = fit_with_unlabelled(Classifier(), texts, labels, texts + others[:100], teacher=True, encoder=noise)
    assert result.accuracy_with < 0.62


def test_a_labelled_document_is_not_learnt_again_as_a_guess(topical, others):
    few, taught = topical(30, **TOPICS), Classifier()
    fit_with_unlabelled(taught, *few, few[0] + others, teacher=True, encoder=knowing)
    assert taught.summary()["documents"] == 30 + len(others)


def test_the_teacher_reads_a_bounded_sample_and_reports_progress(topical, others, unseen, monkeypatch):
    monkeypatch.setattr(teacher, "MOST_EMBEDDED", 600)
    few, taught, asked, told = topical(30, **TOPICS), Classifier(), [], []
    long = [text + " " * 3000 for text in others]
    options = {"encoder": lambda texts: asked.extend(texts) or knowing(texts), "progress": lambda *it: told.append(it)}
    fit_with_unlabelled(taught, *few, long, teacher=True, **options)
    assert len(asked) == 630 and max(map(len, asked)) == teacher.MOST_CHARACTERS
    assert taught.summary()["documents"] == 1530 and taught.score(*unseen) > 0.65
    assert [share for doing, share in told if doing == "encoding 630 documents"] == [0, 256 / 630, 512 / 630]


@pytest.mark.parametrize("as_document", [str, lambda text: {"subject": "", "body": text}])
def test_from_names_alone_it_claims_no_accuracy_until_it_is_calibrated(topical, others, unseen, tmp_path, as_document):
    taught, texts = Classifier(), list(map(as_document, unseen[0]))
    result = fit_with_unlabelled(
        taught, None, None, map(as_document, others), teacher=True, encoder=knowing, label_names=NAMES
    )
    taught.save(tmp_path / "m")
    taught = textnb.load(tmp_path / "m")
    assert taught.classes_.tolist() == NAMES and taught.score(texts, unseen[1]) > 0.75
    assert np.isnan(result.accuracy_with) and "%" not in str(result)
    assert textnb.evaluate(taught, texts, unseen[1]).ece < 0.1
    for more in 50, 3000:  # nor does learning make the teacher's labels into evidence
        assert taught.summary()["held_out_accuracy"] is None
        with pytest.raises(TextnbError):
            textnb.threshold_for(taught, 0.6)
        new, labels = topical(more, seed=more, **TOPICS)
        taught.partial_fit(list(map(as_document, new)), labels)
    assert taught.calibrate(texts, unseen[1]).summary()["held_out_accuracy"] > 0.75


def test_documents_that_were_learnt_under_a_guess_cannot_calibrate(topical):
    (texts, labels), taught = topical(300, **TOPICS), Classifier()
    fit_with_unlabelled(taught, None, None, texts, teacher=True, encoder=knowing, label_names=NAMES)
    with pytest.raises(TextnbError, match="that it was not trained on"):
        taught.calibrate(texts, labels)


def test_a_name_that_fits_no_document_is_still_a_label():
    taught = Classifier()
    fit_with_unlabelled(taught, [], [], ["one lone text"], teacher=True, encoder=noise, label_names=NAMES)
    assert taught.predict(["boats", "card games", "apples"]).tolist() == ["boats", "card_games", "apples"]


@pytest.mark.parametrize(
    ("arguments", "options", "said"),
    [
        (["few.csv"], {"data": "few.csv"}, "with the teacher"),
        (["few.csv", "--encoder", "mine"], {"data": "few.csv", "encoder": noise}, "cross-validation"),
        (["--label-names", "apples, boats，card_games"], {"label_names": NAMES}, "accuracy is unknown"),
    ],
)
def test_the_command_and_the_library_agree(files, textnb_command, tmp_path, arguments, options, said):
    (tmp_path / "many.csv").chmod(0o600)
    status, _, err = textnb_command("train", *arguments, "--unlabelled", "many.csv", "--teacher", "-o", "m")
    assert status == 0 and said in err
    assert textnb.load("m").digest() == textnb.train(unlabelled="many.csv", teacher=True, **options).digest()
    if "learnt from" in err:
        assert (tmp_path / "m").stat().st_mode & 0o077 == 0  # it has the private file's words


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "--label-names"),
        ("few.csv --teacher", "--unlabelled"),
        ("few.csv --unlabelled many.csv --encoder mine", "takes --teacher"),
        ("few.csv --unlabelled many.csv --teacher --label-names a,b", "leave out either"),
        ("few.csv --unlabelled many.csv --teacher --model hybrid", "use auto"),
        ("few.csv --unlabelled many.csv --teacher --model mixed", "model of text"),
        ("sets.jsonl --unlabelled many.csv --teacher", "one label a document"),
        ("--unlabelled many.csv --teacher --label-names a,b --multi-label", "one label a document"),
        ("--unlabelled many.csv --label-names a,b", "takes --teacher"),
        ("--unlabelled many.csv --teacher --label-names a", "two names"),
        ("--unlabelled many.csv --teacher --label-names a,b,A", "the same"),
        ("--unlabelled many.csv --teacher --label-names 0,1", "no word"),
    ],
)
def test_refusals_come_before_any_download(files, textnb_command, monkeypatch, arguments, message):
    monkeypatch.setattr(pretrained, "load_embedder", pytest.fail)
    status, _, err = textnb_command("train", *arguments.split(), "-o", "m")
    assert status != 0 and message in err and err.count("error") == 1


@pytest.mark.parametrize(
    "encoder",
    [
        lambda texts: noise(texts)[1:],
        lambda texts: noise(texts)[:, 0],
        lambda texts: noise(texts) * np.nan,
        lambda texts: np.ones((len(texts), len(texts))),
        lambda texts: texts,
        lambda texts: None,
    ],
)
def test_vectors_are_checked(topical, others, encoder):
    with pytest.raises(TextnbError, match="a row of finite numbers for each text"):
        fit_with_unlabelled(Classifier(), *topical(30), others[:300], teacher=True, encoder=encoder)


def test_lists_of_labels_are_refused(topical, others):
    texts, labels = topical(30)
    with pytest.raises(TextnbError, match="takes one label a document"):
        fit_with_unlabelled(Classifier(), texts, [[label, "c"] for label in labels], others)


def test_without_the_extra_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(TextnbError, match=r"pip install '\.\[teacher\]'"):
        pretrained.load_embedder(pretrained.DEFAULT)
