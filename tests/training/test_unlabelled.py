import numpy as np
import pytest

import textnb
from textnb import Classifier, TextnbError, fit_with_unlabelled
from textnb.training import pool

TOPICS = {"labels": "abcdef", "signal": 0.3}


@pytest.mark.parametrize("model", ["auto", "multinomial"])
def test_unlabelled_documents_help_where_words_cluster_by_label(topical, tmp_path, model):
    few, test, taught = topical(90, **TOPICS), topical(1000, seed=1, **TOPICS), Classifier(model)
    verdict = fit_with_unlabelled(taught, *few, iter(topical(2000, seed=2, **TOPICS)[0]))
    taught.save(tmp_path / "m")
    found = textnb.evaluate(textnb.load(tmp_path / "m"), *test)
    assert verdict.used and found.accuracy > Classifier(model).fit(*few).score(*test) + 0.1
    assert found.accuracy == pytest.approx(verdict.accuracy_with, abs=0.1)
    if model == "auto":
        assert found.ece < 0.08 and taught.summary()["held_out_documents"] == 90
        with pytest.raises(TextnbError, match="machine's labels"):
            taught.calibrate(*few)


def test_they_are_turned_down_where_words_cluster_by_something_else(topical):
    def reviews(count, seed):
        opinions, labels = topical(count, signal=0.5, length=6, seed=seed)
        subjects = topical(count, signal=0.9, length=40, seed=seed + 10)[0]
        return [
            f"{opinion} {' '.join('s' + word for word in subject.split())}"
            for opinion, subject in zip(opinions, subjects, strict=True)
        ], labels

    few, taught = reviews(200, 0), Classifier()
    verdict = fit_with_unlabelled(taught, *few, others := reviews(1000, 1)[0])
    assert not verdict.used and "turned down" in str(verdict)
    assert np.array_equal(taught.predict_proba(others), Classifier().fit(*few).predict_proba(others))


def test_the_sample_is_bounded_whatever_the_order(monkeypatch):
    monkeypatch.setattr(pool, "MOST_DOCUMENTS", 20)
    texts = [f"text {number}" for number in range(500)]
    sample = pool.sampled([texts], {""})
    assert len(sample) == 20 and sample == pool.sampled([[text, text, ""] for text in reversed(texts)], {""})


def test_a_label_with_one_document_and_named_fields(topical):
    texts, labels = topical(30)
    documents = [{"subject": text[:9], "body": text} for text in texts]
    classifier = Classifier()
    fit_with_unlabelled(classifier, documents, ["rare", *labels[1:]], documents[::-1])
    assert classifier.classes_.tolist() == ["a", "b", "rare"]


@pytest.mark.parametrize(
    ("model", "count", "others", "message"),
    [("hybrid", 30, ["x"], "use auto"), ("auto", 6, ["x"], "at least 10"), ("auto", 30, [""], "no unlabelled")],
)
def test_refusals(topical, model, count, others, message):
    with pytest.raises(TextnbError, match=message):
        fit_with_unlabelled(Classifier(model), *topical(count), others)
