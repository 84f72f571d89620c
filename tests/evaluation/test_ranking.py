import numpy as np
import pytest
from scipy import special, stats
from sklearn import metrics

from textnb import TextnbError
from textnb.evaluation import luck
from textnb.evaluation.ranking import Attempt, Candidate, Ranking
from textnb.examples import Targets
from textnb.labels import Labels
from textnb.models.outcomes import Outcomes

AUTO = Candidate("auto")


def simulated(truth, skill, chance, sharpness=1):
    size = truth.max() + 1
    logs = special.log_softmax(sharpness * (skill * np.eye(size)[truth] + chance.normal(size=(len(truth), size))), 1)
    labels = Labels("abcdef"[:size])
    return Outcomes.of(labels, logs, Targets.of(labels, truth)), logs


def ranked(outcomes, metric="accuracy", groups=None):
    """The first outcomes are those of `auto`."""
    candidates = [AUTO, *(Candidate("multinomial", alpha) for alpha in range(1, len(outcomes)))]
    attempts = [Attempt(candidate, own, 0, "test") for candidate, own in zip(candidates, outcomes, strict=True)]
    return Ranking.of(attempts, np.arange(len(outcomes[0].truth)) if groups is None else groups, metric, AUTO)


@pytest.mark.parametrize("shares", [(0.8, 0.2), (0.6, 0.3, 0.07, 0.03)])
def test_the_mean_credit_is_the_metric(shares):
    chance = np.random.default_rng(0)
    truth = chance.choice(len(shares), 300, p=shares)
    outcomes, logs = simulated(truth, 1, chance)
    expected = {
        "accuracy": metrics.accuracy_score(truth, outcomes.predicted),
        "balanced-accuracy": metrics.balanced_accuracy_score(truth, outcomes.predicted),
        "macro-f1": metrics.f1_score(truth, outcomes.predicted, average="macro"),
        "log-loss": -metrics.log_loss(truth, np.exp(logs)),
    }
    if len(shares) == 2:
        expected["roc-auc"] = metrics.roc_auc_score(truth, logs[:, 1])
    else:
        with pytest.raises(TextnbError, match="two labels"):
            luck.CREDITS["roc-auc"](outcomes)
    assert {name: luck.CREDITS[name](outcomes).mean() for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(("wins", "losses"), [(1, 0), (6, 0), (3, 3), (4, 15), (130, 100)])
def test_equal_gaps_give_mcnemars_exact_test(wins, losses):
    gaps = np.repeat([0.3, -0.3, 0], [wins, losses, 50])
    assert luck.p_value(gaps) == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)


@pytest.mark.parametrize("metric", luck.CREDITS)
def test_equally_good_models_differ_about_one_time_in_twenty(metric):
    chance, alarms = np.random.default_rng(0), []
    for _ in range(600):
        truth = chance.choice(2, 300, p=(0.8, 0.2))
        one, other = (luck.CREDITS[metric](simulated(truth, 1, chance)[0]) for _ in range(2))
        alarms.append(luck.p_value(one - other) < 0.05)
    assert 0.015 < np.mean(alarms) < 0.07


@pytest.mark.parametrize("metric", luck.CREDITS)
def test_the_default_gives_way_to_a_better_model_but_not_to_a_lucky_one(metric):
    chance = np.random.default_rng(1)
    truth = chance.integers(2, size=200)
    equals = [simulated(truth, 1, chance)[0] for _ in range(30)]
    ranking = ranked(equals, metric)
    assert ranking.results[0].candidate != AUTO == ranking.recommended.candidate
    assert ranking.expected_accuracy == equals[0].right.mean()
    better = simulated(truth, 3, chance)[0]
    assert ranked([*equals, better], metric).recommended.outcomes is better


def test_the_metric_decides_the_order():
    truth = np.arange(2000) % 2
    modest, brash = (
        simulated(truth, *how)[0] for how in [(1, np.random.default_rng(0)), (1.5, np.random.default_rng(1), 20)]
    )
    assert ranked([modest, brash]).recommended.outcomes is brash
    assert ranked([brash, modest], "log-loss").recommended.outcomes is modest


def test_copies_are_one_piece_of_evidence():
    chance, groups = np.random.default_rng(0), np.arange(1000) % 10
    few = [simulated(np.arange(10) % 2, skill, chance)[0] for skill in (0, 5)]
    copied = [outcomes.take(groups) for outcomes in few]
    assert ranked(copied).recommended.candidate != AUTO == ranked(copied, groups=groups).recommended.candidate
