from collections import Counter

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from textnb import Classifier, Measures, evaluate
from textnb.examples import Examples, Targets
from textnb.labels import encode_labels
from textnb.models.outcomes import Outcomes


def measured(truth, probabilities):
    labels, codes = encode_labels(truth)
    return Measures.of(Outcomes.of(labels, np.log(probabilities), Targets.of(labels, codes)), len(codes))


def test_nine_ham_and_one_spam_all_called_ham():
    found = measured(["ham"] * 9 + ["spam"], [[0.8, 0.2]] * 10)
    assert (found.accuracy, found.macro_f1, found.ece) == pytest.approx((0.9, 9 / 19, 0.1))
    assert (found.labels["spam"].recall, found.labels["spam"].precision) == (0, None)
    assert (found.positive, found.roc_auc, found.caught) == ("spam", 0.5, 0)
    assert found.confusion.tolist() == [[9, 0], [1, 0]]


@pytest.mark.parametrize("label_count", [2, 5])
def test_agrees_with_scikit_learn(label_count):
    chance = np.random.default_rng(0)
    probabilities = chance.dirichlet(np.ones(label_count), 300)[chance.integers(300, size=1000)]  # with ties
    truth = np.array([chance.choice(label_count, p=row) for row in probabilities])
    found, predicted = measured(truth, probabilities), probabilities.argmax(axis=1)
    assert found.macro_f1 == pytest.approx(metrics.f1_score(truth, predicted, average="macro"))
    assert found.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(truth, predicted))
    assert {(int(true), int(given)): count for true, given, count in found.mistakes} == Counter(
        pair for pair in zip(truth.tolist(), predicted.tolist(), strict=True) if pair[0] != pair[1]
    )
    assert found.log_loss == pytest.approx(metrics.log_loss(truth, probabilities))
    assert np.array_equal(found.confusion, metrics.confusion_matrix(truth, predicted))
    interval = stats.binomtest(int((truth == predicted).sum()), 1000).proportion_ci(method="wilson")
    assert found.accuracy_interval == pytest.approx(tuple(interval))
    if label_count == 2:
        false_rates, recalls, _ = metrics.roc_curve(truth, probabilities[:, 1], drop_intermediate=False)
        assert found.roc_auc == pytest.approx(metrics.roc_auc_score(truth, probabilities[:, 1]))
        assert found.caught == pytest.approx(recalls[false_rates <= 0.01].max())


def test_a_label_that_was_never_learnt_is_a_mistake_in_any_batch():
    classifier = Classifier("multinomial").fit(["win cash", "team lunch"], [1, 2])
    whole = evaluate(classifier, ["win", "lunch", "lunch"], ["1", "2", "0"])
    parts = [classifier.outcomes(Examples(*part)) for part in ((["win", "lunch"], ["1", "2"]), (["lunch"], ["0"]))]
    assert Measures.of(Outcomes.joined(parts), 3).to_json().items() <= whole.to_json().items()
    assert (whole.accuracy, whole.labels["0"].recall, whole.roc_auc) == (pytest.approx(2 / 3), 0, None)
