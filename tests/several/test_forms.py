"""Labels come as lists or as an indicator matrix, and go back in the form that they came in."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import textnb
from textnb import Classifier, TextnbError

TEXTS = ["red apple", "green apple", "red car", "green car", "plain words", "apple pie", "fast car"]
LISTS = [["red", "fruit"], ["fruit"], ["red", "car"], ["car"], [], ["fruit", "fruit"], ["car"]]
FLAGS = np.array([[name in labels for name in ("red", "never", "fruit", "car")] for labels in LISTS], int)


def fitted(labels):
    return Classifier("multinomial", alpha=0.1).fit(TEXTS, labels)


@pytest.mark.parametrize(
    "form", [list, iter, pa.array, pd.Series, pl.Series, lambda it: list(map(set, it)), lambda it: list(map(tuple, it))]
)
def test_lists_give_lists(form):
    classifier = fitted(form(LISTS))
    assert classifier.multi_label and classifier.classes_.tolist() == ["car", "fruit", "red"]
    assert classifier.class_count_.tolist() == [3, 3, 2]
    assert list(map(sorted, classifier.predict(["red apple", "plain words"]))) == [["fruit", "red"], []]
    assert classifier.predict([]) == []


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, sparse.csr_array, pd.DataFrame, lambda it: it > 0])
def test_a_matrix_gives_a_matrix_with_every_column(form, tmp_path):
    fitted(form(FLAGS)).save(tmp_path / "model")
    classifier = textnb.load(tmp_path / "model")
    predicted = classifier.predict(TEXTS)
    assert sparse.issparse(predicted) == (form is sparse.csr_array)
    assert np.array_equal(sparse.csr_array(predicted).toarray(), FLAGS)
    assert np.array_equal(classifier.predict_proba(TEXTS) > 0.5, FLAGS)
    assert classifier.classes_.tolist() == [0, 1, 2, 3] and classifier.score(TEXTS, form(FLAGS)) == 1


def test_a_frame_of_flags_names_the_labels():
    classifier = fitted(pd.DataFrame(FLAGS, columns=["red", "never", "fruit", "car"]))
    assert classifier.classes_.tolist() == ["red", "never", "fruit", "car"]
    assert np.array_equal(classifier.predict(TEXTS), FLAGS)
    assert classifier.classify(["fast car"])[0]["predicted"] == ["car"]


def test_it_works_in_scikit_learns_cross_validation(tagged):
    from sklearn.model_selection import cross_val_score

    texts, lists = tagged(300)
    flags = np.array([[label in own for label in "abcde"] for own in lists], int)
    assert cross_val_score(Classifier(), texts, flags, cv=2, scoring="f1_micro").min() > 0.7


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([["a"], None], "document 2 has no list"),
        ([["a"], ["b", None]], "holds a blank"),
        (["a", ["b"]], "give a list for each"),
        ([[], []], "no document has a label"),
        (np.array([[0, 2], [1, 0]]), "not of 0 and 1"),
    ],
)
def test_bad_labels_are_refused(labels, message):
    with pytest.raises(TextnbError, match=message):
        Classifier().fit(["one", "two"], labels)


def test_the_two_kinds_of_model_meet_each_others_labels():
    several, single = fitted(LISTS), fitted(list("aabbaab"))
    assert several.partial_fit(["old van"], ["van"]).forget(["old van"], [["van"]]).class_count_.tolist() == [3, 3, 2]
    assert single.partial_fit(["old van"], [["b"]]).class_count_.tolist() == [4, 4]
    for change in single.partial_fit, single.score, textnb.MultinomialNB().fit:
        with pytest.raises(TextnbError, match="one label a document"):
            change(np.ones((7, 2)) if change.__name__ == "fit" else TEXTS, LISTS)
    with pytest.raises(TextnbError, match="only one of the models"):
        single.merge(several)
    with pytest.raises(TextnbError, match="gives a row one label"):
        textnb.TableClassifier().fit({"size": list(range(7))}, LISTS)
