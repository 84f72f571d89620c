"""The models against scikit-learn, exact fractions, and their formulas written out plainly."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree
from sklearn import naive_bayes
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.preprocessing import OrdinalEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

import textnb
from textnb.examples import Targets
from textnb.labels import Labels
from textnb.models.counts import FIXED_POINT
from textnb.models.moments import FRACTION_BITS, Moments

EXCEPTIONS = {
    "check_classifiers_one_label": "a model of one label says that it needs a second, rather than claim certainty",
    "check_classifiers_regression_target": "a label may be any number, such as a rating of 4.5",
    "check_supervised_y_2d": "a column of labels is taken as it is meant, without a warning",
}
BINS = dict.fromkeys(
    ["check_fit_score_takes_y", "check_n_features_in_after_fitting"],
    "bins are cut to fit the training rows, so the check's partial_fit would not be exact, and is refused",
)
OWN_EXCEPTIONS = {
    "categorical": {
        "check_classifiers_train": "the category 0.1 in float32 is not 0.10000000149, as the check widens it"
    },
    "aode": BINS,
    "tan": BINS,
}


@parametrize_with_checks(
    [textnb.CategoricalNB(), textnb.GaussianNB(), textnb.MixedNB(), textnb.AODE(), textnb.TAN()],
    expected_failed_checks=lambda estimator: EXCEPTIONS | OWN_EXCEPTIONS.get(estimator.model, {}),
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def public(shared_data, name):
    table = pd.read_csv(shared_data / "tables" / f"{name}.csv", keep_default_na=False)
    return table.iloc[:, :-1], table.iloc[:, -1]


@pytest.mark.parametrize("name", ["car", "kr_vs_kp", "mushroom", "house_votes"])
def test_categorical_agrees_with_scikit_learn(shared_data, name):
    rows, labels = public(shared_data, name)
    rows = rows.replace("?", "unknown")  # scikit-learn cannot skip a value
    coded = OrdinalEncoder().fit_transform(rows)
    expected = naive_bayes.CategoricalNB(alpha=0.5).fit(coded, labels).predict_joint_log_proba(coded)
    assert np.allclose(textnb.CategoricalNB(0.5).fit(rows, labels).predict_joint_log_proba(rows), expected, 0, 1e-9)


def test_gaussian_agrees_with_scikit_learn(shared_data):
    rows, labels = public(shared_data, "iris")
    expected = naive_bayes.GaussianNB(var_smoothing=0).fit(rows, labels).predict_joint_log_proba(rows)
    assert np.allclose(textnb.GaussianNB().fit(rows, labels).predict_joint_log_proba(rows), expected, 0, 1e-9)


def test_mixed_is_the_product_of_scikit_learns_models(shared_data):
    rows, labels = public(shared_data, "credit_g")
    model = textnb.MixedNB().fit(rows, labels)
    numbers = rows[[name for name, kind in model.types_.items() if kind == "number"]]
    coded = OrdinalEncoder().fit_transform(rows.drop(columns=numbers.columns))
    categorical = naive_bayes.CategoricalNB().fit(coded, labels)
    gaussian = naive_bayes.GaussianNB(var_smoothing=0).fit(numbers, labels)
    expected = categorical.predict_joint_log_proba(coded) + gaussian.predict_joint_log_proba(numbers)
    assert np.allclose(model.predict_joint_log_proba(rows), expected - categorical.class_log_prior_, 0, 1e-9)


@pytest.mark.parametrize("name", ["car", "kr_vs_kp"])
def test_semi_naive_models_beat_categorical(shared_data, name):
    comparison = textnb.compare(*public(shared_data, name), alphas=[1])
    accuracy = {result.candidate.model: result.evaluation.accuracy for result in comparison.results}
    assert min(accuracy["aode"], accuracy["tan"]) > accuracy["categorical"] + 0.02
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    theirs = cross_val_score(textnb.TAN(), *public(shared_data, name), cv=folds).mean()
    assert accuracy["tan"] == pytest.approx(theirs, abs=0.01)


@pytest.fixture(scope="module")
def chained():
    """Each column mostly follows the one before."""
    random = np.random.default_rng(1)
    labels = random.integers(0, 3, 200)
    steps = random.random((200, 5)) < [0.5, 0.1, 0.4, 0.2, 0.3]
    return (labels[:, None] + steps.cumsum(axis=1)) % [2, 3, 4, 3, 2], labels


def likelihood(rows, row, child, parent=None):
    """Among one label's rows, with alpha 1."""
    rows = rows if parent is None else rows[rows[:, parent] == row[parent]]
    return ((rows[:, child] == row[child]).sum() + 1) / (len(rows) + [2, 3, 4, 3, 2][child])


def test_aode_follows_its_formula(chained):
    rows, labels = chained
    found = np.exp(textnb.AODE().fit(rows, labels).predict_joint_log_proba(rows[:10]))
    for (place, row), label in itertools.product(enumerate(rows[:10]), range(3)):
        own = rows[labels == label]
        products = [math.prod(likelihood(own, row, c, None if c == p else p) for c in range(5)) for p in range(5)]
        assert found[place, label] == pytest.approx(len(own) / len(rows) * np.mean(products))


def test_tan_follows_its_formula(chained):
    rows, labels = chained
    model, information = textnb.TAN().fit(rows, labels), np.zeros((5, 5))
    for (one, other), label in itertools.product(itertools.combinations(range(5), 2), range(3)):
        own = rows[labels == label]
        information[one, other] += len(own) * mutual_info_score(own[:, one], own[:, other])
    parents = [about.get("parent") and int(about["parent"]) for about in model.summary()["columns"].values()]
    links = {tuple(sorted(link)) for link in enumerate(parents) if link[1] is not None}
    assert links == set(zip(*minimum_spanning_tree(-information).nonzero(), strict=True))
    found = np.exp(model.predict_joint_log_proba(rows[:10]))
    for (place, row), label in itertools.product(enumerate(rows[:10]), range(3)):
        own = rows[labels == label]
        product = math.prod(likelihood(own, row, child, parent) for child, parent in enumerate(parents))
        assert found[place, label] == pytest.approx(len(own) / len(rows) * product)


@given(st.lists(st.tuples(st.floats(allow_infinity=False), st.integers(0, 1), st.integers(0, 2**26)), min_size=1))
def test_the_sums_of_any_floats_are_exact(cells):
    cells = cells[:15]
    numbers, codes, weights = map(np.array, zip(*cells, strict=True))
    moments = Moments.tally(np.array([numbers, -numbers]), "ab", Targets.of(Labels([0, 1]), codes, weights))
    for label, (column, sign) in itertools.product((0, 1), enumerate((1, -1))):
        own = [(sign * Fraction(x) * 2**FRACTION_BITS, w) for x, code, w in cells if code == label and x == x]
        expected = [sum(weight * FIXED_POINT * x**power for x, weight in own) for power in range(3)]
        assert moments.by_label[str(label)][:, column].tolist() == expected


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1, 2.0**40), (-1000, 32)])
def test_a_columns_unit_does_not_matter(scale, offset):
    random = np.random.default_rng(0)
    labels = random.integers(0, 2, 50)
    rows = np.column_stack([random.integers(0, 64, 50) / 8 + labels, labels * random.integers(0, 2, 50)])
    other = rows * scale + offset
    expected = textnb.GaussianNB().fit(rows, labels).predict_proba(rows)
    assert np.allclose(textnb.GaussianNB().fit(other, labels).predict_proba(other), expected, 0, 1e-3)


def test_sparse_and_dense_rows_give_one_model():
    random = np.random.default_rng(0)
    rows, labels = random.normal(size=(60, 30)) * (random.random((60, 30)) < 0.2), random.integers(0, 3, 60)
    rows[0, 0], rows[:, 1], rows[:, 2] = np.nan, 0, labels == 1
    dense, thin = (textnb.GaussianNB().fit(form(rows), labels) for form in (np.array, sparse.csr_array))
    assert (dense.theta_ == thin.theta_).all() and (dense.var_ == thin.var_).all()
    assert np.allclose(thin.predict_joint_log_proba(sparse.csc_matrix(rows)), dense.predict_joint_log_proba(rows))
    assert thin.forget(rows[:20], labels[:20]).theta_ == pytest.approx(
        textnb.GaussianNB().fit(rows[20:], labels[20:]).theta_
    )
    assert textnb.compare(sparse.csr_array(rows), labels).best.candidate.model == "gaussian"
