"""What scikit-learn's and pandas' users take for granted."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import exceptions, naive_bayes
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import textnb
from textnb import Classifier, MultinomialNB, TextnbError, Vectorizer

COUNTS = np.random.default_rng(0).poisson(1.0, (40, 6))
CODES = np.arange(40) % 3


@pytest.mark.parametrize("steps", [lambda: [Classifier("multinomial")], lambda: [Vectorizer(), MultinomialNB()]])
def test_metadata_routing(topical, steps):
    texts, labels = topical(120, signal=0.5)
    weights = np.where(np.array(labels) == "a", 50.0, 0.01)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(*steps())
        search = GridSearchCV(pipeline, {f"{pipeline.steps[-1][0]}__alpha": [0.1, 1]}, cv=2).fit(texts, labels)
        assert search.best_score_ > 0.8 and search.best_estimator_.score(texts, labels) > 0.8
        pipeline[-1].set_fit_request(sample_weight=True)
        weighted = clone(pipeline).fit(texts, labels, sample_weight=weights)
        assert weighted[-1].class_count_[0] == 50 * labels.count("a")


def test_reordered_columns_are_refused():
    frame = pd.DataFrame(COUNTS, columns=list("abcdef"))
    model = MultinomialNB().fit(frame, CODES)
    assert model.feature_names_in_.tolist() == list("abcdef")
    for use in model.predict, lambda rows: model.partial_fit(rows, CODES), lambda rows: model.forget(rows, CODES):
        with pytest.raises(TextnbError, match="column 1 is 'f', and was 'a'"):
            use(frame[list("fedcba")])
    assert not hasattr(model.fit(COUNTS, CODES), "feature_names_in_")


@pytest.mark.parametrize("name", ["MultinomialNB", "BernoulliNB", "ComplementNB"])
def test_learnt_attributes_are_scikit_learns(name):
    ours, theirs = (getattr(package, name)(alpha=0.5).fit(COUNTS, CODES) for package in (textnb, naive_bayes))
    for attribute in ["feature_log_prob_", "feature_count_", "class_count_"]:
        np.testing.assert_allclose(getattr(ours, attribute), getattr(theirs, attribute))
    if name != "ComplementNB":  # which scores with even priors
        np.testing.assert_allclose(ours.class_log_prior_, theirs.class_log_prior_)


def test_a_classifier_has_its_priors(topical):
    texts, labels = topical(50)
    for classifier in Classifier().fit(texts, labels), textnb.GaussianNB().fit(COUNTS, labels[:40]):
        np.testing.assert_allclose(
            np.exp(classifier.class_log_prior_) * classifier.class_count_.sum(), classifier.class_count_
        )


def test_a_pipeline_of_data_frames(topical):
    texts, labels = topical(60)
    plain, framed = make_pipeline(Vectorizer(), MultinomialNB()), make_pipeline(Vectorizer(), MultinomialNB())
    framed = clone(framed.set_output(transform="pandas")).fit(texts, labels)
    assert list(framed[0].transform(texts).columns) == list(framed[0].get_feature_names_out())
    np.testing.assert_allclose(framed.predict_proba(texts), plain.fit(texts, labels).predict_proba(texts))


def test_predictions_make_a_data_frame():
    classifier = Classifier("multinomial").fit(["win cash", "win prize", "team lunch"], ["spam", "spam", "ham"])
    frame = pd.DataFrame(classifier.classify(["win", "lunch", "zzz"], probabilities=True, words=1))
    assert frame.to_dict("records")[0] == pytest.approx(
        {"predicted": "spam", "confidence": 14 / 17, "unsure": False, "deciding_words": "win"}
        | {"probability_ham": 3 / 17, "probability_spam": 14 / 17}
    )
    assert frame["unsure"].tolist() == [False, False, True]


def test_the_error_for_an_untrained_model_can_cross_processes():
    with pytest.raises(exceptions.NotFittedError) as caught:
        Classifier().predict(["win"])
    again = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(again, exceptions.NotFittedError) and str(again) == str(caught.value)


@pytest.mark.parametrize("name", textnb.__all__)
def test_a_public_name_documents_each_parameter(name):
    """Result types are left out, since users do not make them, and their fields have comments."""
    public, docs = getattr(textnb, name), inspect.getdoc(getattr(textnb, name))
    assert docs
    if (inspect.isfunction(public) or hasattr(public, "get_params")) and "parameters are those of" not in docs:
        assert [parameter for parameter in inspect.signature(public).parameters if parameter not in docs] == []
