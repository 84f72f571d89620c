"""Every model sets each label against the rest, on counts that add and subtract."""

import numpy as np
import pytest
from sklearn import metrics, naive_bayes
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer

import textnb
from textnb import Classifier, TextnbError

ORACLES = {
    "multinomial": naive_bayes.MultinomialNB,
    "binarized": naive_bayes.MultinomialNB,
    "bernoulli": naive_bayes.BernoulliNB,
    "complement": naive_bayes.ComplementNB,
}
COUNTED = ["auto", *ORACLES]


@pytest.mark.parametrize("alpha", [1.0, 0.05])
@pytest.mark.parametrize("model", ORACLES)
def test_an_event_model_agrees_with_scikit_learn(tagged, model, alpha):
    (texts, lists), others = tagged(200), [*tagged(50, seed=1)[0], ""]
    flags, words = (
        MultiLabelBinarizer().fit_transform(lists),
        CountVectorizer(analyzer=str.split, binary=model == "binarized"),
    )
    theirs = OneVsRestClassifier(ORACLES[model](alpha=alpha)).fit(words.fit_transform(texts), flags)
    ours = Classifier(model, alpha=alpha, tokenizer=str.split).fit(texts, flags)
    np.testing.assert_allclose(ours.predict_proba(others), theirs.predict_proba(words.transform(others)), atol=1e-9)
    assert np.array_equal(ours.predict(others), theirs.predict(words.transform(others)))


@pytest.mark.parametrize("alpha", [0, 1])
@pytest.mark.parametrize("model", ORACLES)
def test_it_is_the_two_label_model_with_weights_too(tagged, model, alpha):
    (texts, lists), others = tagged(60, labels="ab"), tagged(40, labels="ab", seed=1)[0]
    weights = np.random.default_rng(0).integers(1, 9, 60) / 4
    two = Classifier(model, alpha=alpha).fit(texts, ["b" in own for own in lists], weights)
    several = Classifier(model, alpha=alpha).fit(texts, lists, weights)
    np.testing.assert_allclose(several.predict_proba(others)[:, 1], two.predict_proba(others)[:, 1], atol=1e-9)


@pytest.mark.parametrize("model", [*COUNTED, "hybrid"])
def test_terms_sum_to_the_odds_and_a_saved_model_is_the_same(tagged, model, tmp_path):
    classifier = Classifier(model).fit(*tagged(400, labels="abcdefghijklmnop", share=0.1))
    texts, _ = tagged(200, labels="abcdefghijklmnop", share=0.1, seed=1)
    classifier.save(tmp_path / "model")
    opened, probabilities = textnb.load(tmp_path / "model"), classifier.predict_proba(texts)
    assert np.array_equal(opened.predict_proba(texts[:1]), probabilities[:1])
    assert np.array_equal(opened.predict_proba(texts), probabilities)
    assert classifier.predict(texts) == classifier.classify(texts, words=2).predicted
    assert list(map(sorted, classifier.predict(texts))) == [
        classifier.classes_[row > classifier.cut_offs_].tolist() for row in probabilities
    ]
    for place, label in enumerate(classifier.classes_):
        found = classifier.explain(texts[0], label=label)
        assert found.against is None and found.probability == pytest.approx(probabilities[0, place])
        total = found.prior + sum(word.weight for word in found.words) + (found.absent or 0)
        assert total == pytest.approx(found.score) and 1 / (1 + np.exp(-total)) == pytest.approx(found.probability)
    with pytest.raises(TextnbError, match="against the rest"):
        classifier.explain(texts[0], against="a")


@pytest.mark.parametrize("model", COUNTED)
def test_learning_merging_and_forgetting_are_exact(tagged, model):
    first, second, texts = tagged(300), tagged(500, labels="abcdef", seed=1), tagged(50, seed=2)[0]
    whole = Classifier(model).fit(first[0] + second[0], first[1] + second[1])
    learnt = Classifier(model).fit(*first)
    before = learnt.predict_proba(texts)
    for changed in learnt.partial_fit(*second), Classifier(model).fit(*first).merge(Classifier(model).fit(*second)):
        assert changed.summary()["labels"] == whole.summary()["labels"]
        assert np.abs(changed.predict_proba(texts) - whole.predict_proba(texts)).mean() < (model == "auto") / 20 + 1e-9
    np.testing.assert_allclose(learnt.forget(*second).predict_proba(texts), before, atol=1e-9)
    with pytest.raises(TextnbError, match="never learnt"):
        learnt.forget(first[0][:1], [[*first[1][0], "z"]])


def test_merged_shards_stay_accurate_and_promise_nothing_until_calibrated(tagged):
    shards, test = [tagged(1000, seed=seed) for seed in range(4)], tagged(1000, seed=9)
    merged, afresh = Classifier().fit(*shards[0]), Classifier().fit_batches(shards)
    for shard in shards[1:]:
        merged.merge(Classifier().fit(*shard))
    assert textnb.evaluate(merged, *test).micro_f1 > textnb.evaluate(afresh, *test).micro_f1 - 0.03
    with pytest.raises(TextnbError, match="calibrate"):
        textnb.threshold_for(merged, 0.9)
    assert textnb.threshold_for(merged.calibrate_batches(shards), 0.9).share > 0.5


@pytest.mark.parametrize("model", [*COUNTED, "hybrid"])
def test_the_smallest_corpora(model):
    classifier = Classifier(model).fit(["red apple", "blue car", "red car"], [["x", "fruit"], ["x"], ["x"]])
    probabilities = classifier.predict_proba(["apple", "car", "", "zzz"])
    assert np.isfinite(probabilities).all() and probabilities[0, 0] > probabilities[1, 0]
    assert classifier.predict(["car"]) == [["x"]] and classifier.classify([""]).unsure.all()
    assert Classifier(model).fit(["free cash", "team lunch"], [["spam"], []]).predict(["free cash"]) == [["spam"]]


@pytest.mark.parametrize("model", ["auto", "hybrid"])
def test_each_labels_probabilities_are_calibrated(tagged, model):
    classifier, (texts, lists) = Classifier(model).fit(*tagged(1500)), tagged(2000, seed=1)
    truth = MultiLabelBinarizer().fit_transform(lists)
    for probabilities, own in zip(classifier.predict_proba(texts).T, truth.T, strict=True):
        assert np.abs(np.bincount((probabilities * 5).astype(int), probabilities - own)).sum() / len(own) < 0.03
    unlabelled = [text for text, own in zip(texts, lists, strict=True) if not own]
    assert np.mean([not given for given in classifier.predict(unlabelled)]) > 0.7


@pytest.mark.parametrize("later", [False, True])
def test_a_document_may_get_dozens_of_labels(tmp_path, later):
    chance = np.random.default_rng(0)

    def documents(count, each):
        lists = [[f"tag{code}" for code in chance.choice(150, each, replace=False)] for _ in range(count)]
        return [" ".join(f"about{label}" for label in labels) for labels in lists], lists

    first, (texts, lists) = documents(200, 2 if later else 30), documents(50, 30)
    classifier = Classifier(pieces=False).fit(*first)
    if later:
        classifier.partial_fit(*documents(400, 30))
    classifier.save(tmp_path / "m")
    given = textnb.load(tmp_path / "m").predict(texts)
    assert np.mean([len(set(ours) & set(true)) for ours, true in zip(given, lists, strict=True)]) > 24
    assert np.mean([len(ours) for ours in given]) < 33


def test_the_measures_are_scikit_learns(tagged):
    classifier, (texts, lists) = Classifier().fit(*tagged(150)), tagged(300, labels="abcdef", seed=1)
    found, binarizer = textnb.evaluate(classifier, texts, lists), MultiLabelBinarizer().fit(lists)
    truth, given = binarizer.transform(lists), binarizer.transform(classifier.predict(texts))
    best = classifier.classes_[classifier.predict_proba(texts).argmax(axis=1)]
    assert found.micro_f1 == pytest.approx(metrics.f1_score(truth, given, average="micro"))
    assert found.macro_f1 == pytest.approx(metrics.f1_score(truth, given, average="macro"))
    assert found.accuracy == pytest.approx(metrics.accuracy_score(truth, given))
    assert found.precision_at_1 == pytest.approx(np.mean([one in own for one, own in zip(best, lists, strict=True)]))
    assert found.labels["f"].recall == 0 and "never learnt" in found.notes()[0]


@pytest.mark.parametrize("metric", [None, "macro-f1", "accuracy", "balanced-accuracy", "log-loss"])
def test_compare_foretells_new_documents(tagged, metric):
    comparison = textnb.compare(
        *tagged(400), models=["auto", "hybrid", "bernoulli"], alphas=[1], ngrams=1, metric=metric
    )
    name = comparison.ranking.metric.replace("-", "_")
    figures = [record[name] for record in comparison.records()]
    assert figures == sorted(figures, reverse=name != "log_loss") and comparison.ranking.beats_baseline
    found = textnb.evaluate(comparison.classifier(), *tagged(1000, seed=1))
    assert found.micro_f1 == pytest.approx(comparison.ranking.expected_accuracy, abs=0.05)
