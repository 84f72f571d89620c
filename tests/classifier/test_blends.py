import pickle

import numpy as np
import pytest

import textnb
from textnb import Classifier, TextnbError
from textnb.models.blend import crossfit, scoring
from textnb.models.blend.sample import Budget

BOTH = pytest.mark.parametrize("model", ["auto", "hybrid"])


@BOTH
def test_three_documents_are_enough(model):
    classifier = Classifier(model).fit(["win cash", "win prize", "team lunch"], ["spam", "spam", "ham"])
    found = classifier.classify(["win", "team lunch", "", "zzz"])
    assert found.predicted.tolist() == ["spam", "ham", "spam", "spam"]
    assert found.unsure.tolist() == [False, False, True, True] and found.confidence[2:] == pytest.approx(2 / 3)


@BOTH
@pytest.mark.parametrize(("count", "seeds"), [(60, 10), (6000, 1)])
def test_shuffled_labels_earn_no_confidence(topical, model, count, seeds):
    sureness = []
    for seed in range(seeds):
        labels = np.random.default_rng(seed).permutation(count) % 2
        classifier = Classifier(model).fit(topical(count, seed=seed)[0], labels)
        sureness.append(
            [classifier.classify(topical(300, seed=99)[0]).confidence.mean(), classifier.summary()["held_out_accuracy"]]
        )
    assert np.all(np.mean(sureness, axis=0) < 0.56)


@BOTH
@pytest.mark.parametrize(
    "shape", [{"labels": "abcd"}, {"labels": "abc", "shares": [0.97, 0.025, 0.005]}, {"labels": range(120)}]
)
def test_confidence_is_honest_and_accuracy_is_near_the_true_models(topical, model, shape):
    """These texts come from a multinomial model, which is so the one to match."""
    train, test = topical(3000, signal=0.2, **shape), topical(3000, signal=0.2, seed=1, **shape)
    classifier = Classifier(model).fit(*train)
    found = textnb.evaluate(classifier, *test)
    assert found.ece < 0.05 and found.accuracy > Classifier("multinomial", alpha=0.1).fit(*train).score(*test) - 0.02
    assert classifier.summary()["held_out_accuracy"] == pytest.approx(found.accuracy, abs=0.05)


@BOTH
@pytest.mark.parametrize("name", ["topics_en.jsonl", "spam_zh.csv"])
def test_an_explanation_sums_to_the_score_in_words_of_the_text(corpora, tmp_path, model, name):
    texts, labels = textnb.read(corpora / name)
    Classifier(model).fit(texts[20:], labels[20:]).save(tmp_path / "m")
    classifier = textnb.load(tmp_path / "m")
    for text, logs in zip(texts[:20], classifier.predict_log_proba(texts[:20]), strict=True):
        why = classifier.explain(text)
        assert why.prior + sum(word.weight for word in why.words) == pytest.approx(why.score)
        assert why.score == pytest.approx(np.ptp(np.sort(logs)[-2:]))
        assert {part for word in why.words for part in word.feature.split()} <= set(textnb.tokenize(text))


def test_order_batching_and_threads_change_nothing_even_when_the_blend_sees_only_a_sample(topical, monkeypatch):
    monkeypatch.setattr(crossfit, "BLEND_BUDGET", Budget(documents=150, entries=10**6))
    (texts, labels), test = topical(1000, labels="abc"), topical(50, seed=1)[0]
    whole = Classifier().fit(texts, labels)
    monkeypatch.setenv("TEXTNB_THREADS", "1")
    parts = Classifier().fit_batches((texts[start::7][::-1], labels[start::7][::-1]) for start in range(7))
    assert whole.summary()["held_out_documents"] == 150
    np.testing.assert_allclose(parts.predict_proba(test), whole.predict_proba(test), atol=1e-6)


@pytest.mark.parametrize("model", ["auto", "hybrid"])
@pytest.mark.parametrize("several", [False, True])
def test_one_text_scores_the_same_alone_as_in_bulk_however_the_weights_are_derived(
    topical, monkeypatch, model, several
):
    (texts, labels), test = topical(300, labels="abc"), [*topical(20, seed=1)[0], "", "unheard of"]
    classifier = Classifier(model).fit(texts, [[label] for label in labels] if several else labels)
    unasked = pickle.loads(pickle.dumps(classifier))
    in_bulk = classifier.predict_log_proba(test)
    monkeypatch.setattr(scoring, "_CELLS_UNNOTICED", -100_000)  # as a large model, it waits for some texts
    assert np.array_equal(np.vstack([unasked.predict_log_proba([text]) for text in test]), in_bulk)
    assert unasked.explain(test[0]) == classifier.explain(test[0])


@pytest.mark.parametrize("model", ["auto", "hybrid", "multinomial"])
def test_the_packed_table_of_a_very_large_model_changes_nothing(topical, monkeypatch, tmp_path, model):
    old, new, test = topical(300, labels="abc"), topical(300, labels="abcd", seed=1), topical(200, seed=2)[0]

    def answers(name):
        Classifier(model).fit(*old).save(tmp_path / name)
        classifier = textnb.load(tmp_path / name)
        found = [
            (tmp_path / name).read_bytes(),
            classifier.predict_proba(test).tolist(),
            classifier.explain(test[0]).words,
        ]
        return found if model == "hybrid" else [*found, classifier.partial_fit(*new).predict_proba(test).tolist()]

    expected = answers("plain")
    monkeypatch.setattr("textnb.models.packed.LEAST_CELLS", 500)
    monkeypatch.setattr("textnb.models.blend.model.LEAST_CELLS", 500)
    assert answers("packed") == expected
    assert textnb.load(tmp_path / "packed").trained_.memory.counts.stored.indices.itemsize == 1


def test_copies_do_not_vouch_for_each_other(topical):
    classifier = Classifier().fit(topical(100)[0] * 5, [row % 2 for row in range(100)] * 5)
    assert classifier.summary()["held_out_accuracy"] < 0.65


def test_learning_and_merging_then_calibrating_is_training_once(topical):
    old, new, test = topical(300), topical(300, labels="abc", seed=1), topical(50, labels="abc", seed=2)[0]
    everything = old[0] + new[0], old[1] + new[1]
    expected = Classifier().fit(*everything).predict_proba(test)
    for changed in Classifier().fit(*old).partial_fit(*new), Classifier().fit(*old).merge(Classifier().fit(*new)):
        assert changed.score(*topical(300, labels="abc", seed=3)) > 0.7
        np.testing.assert_allclose(changed.calibrate(*everything).predict_proba(test), expected, atol=1e-6)


def test_learning_then_forgetting_leaves_the_same_answers(topical):
    classifier, new, test = Classifier().fit(*topical(300)), topical(99, labels="abc", seed=1), topical(50, seed=2)[0]
    before = classifier.predict_proba(test)
    assert np.array_equal(classifier.partial_fit(*new).forget(*new).predict_proba(test), before)


def test_hybrid_refuses_to_change(topical):
    data = topical(50)
    classifier = Classifier("hybrid").fit(*data)
    for change in (
        lambda: classifier.partial_fit(*data),
        lambda: classifier.forget(*data),
        lambda: classifier.merge(classifier),
    ):
        with pytest.raises(TextnbError, match="cannot learn, forget or merge"):
            change()


def test_given_priors_move_the_odds_by_bayes_rule(topical):
    (texts, labels), test = topical(300), topical(20, seed=1)[0]
    learnt, given = (Classifier(priors=priors).fit(texts, labels) for priors in (None, {"a": 0.9, "b": 0.1}))
    shift = np.diff(given.predict_log_proba(test)) - np.diff(learnt.predict_log_proba(test))
    assert shift == pytest.approx(np.log(0.1 / 0.9) - np.log(labels.count("b") / labels.count("a")))
