import json
import shlex

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len
from scipy import stats

import textnb
from textnb import Classifier, TextnbError
from textnb.evaluation import trial


@pytest.fixture(scope="module")
def spam(corpora):
    return textnb.read(corpora / "spam_en.csv")


@pytest.fixture(scope="module")
def comparison(spam):
    return textnb.compare(*spam)


def test_each_result_on_test_data_is_what_training_that_candidate_gives(spam):
    train, test = ([part[rows] for part in spam] for rows in (slice(150), slice(150, None)))
    comparison = textnb.compare(*train, test=test, alphas=[0.5], stop_words="english")
    for result in comparison.results:
        classifier = Classifier(**result.candidate.options, stop_words="english").fit(*train)
        expected = textnb.evaluate(classifier, *test)
        assert result.evaluation.accuracy == expected.accuracy
        assert result.evaluation.log_loss == pytest.approx(expected.log_loss, rel=1e-4)


def test_results_are_ranked_and_tested_against_the_best(comparison):
    accuracies = [result.evaluation.accuracy for result in comparison.results]
    assert accuracies == sorted(accuracies, reverse=True)
    assert comparison.ranking.beats_baseline
    best, worst = comparison.best.outcomes.right, comparison.results[-1].outcomes.right
    expected = stats.binomtest(int((best & ~worst).sum()), int((best ^ worst).sum())).pvalue
    assert comparison.results[-1].p_value == pytest.approx(expected)
    assert (comparison.best.worse, comparison.results[-1].worse) == (False, True)


@pytest.mark.parametrize(("size", "seeds"), [(60, 12), (6000, 1)])
def test_shuffled_labels_earn_no_more_than_chance(spam, size, seeds):
    words = " ".join(spam[0]).split()
    for seed in range(seeds):
        chance = np.random.default_rng(seed)
        texts = [" ".join(words[index] for index in chance.integers(len(words), size=15)) for _ in range(size)]
        ranking = textnb.compare(texts, chance.permutation(size) % 2).ranking
        assert not ranking.beats_baseline
        assert ranking.expected_accuracy <= 0.5
        assert "No model is clearly more accurate" in ranking.verdict()


def test_copies_do_not_vouch_for_each_other():
    texts = [f"word{number} other{number}" for number in range(40)] * 5
    comparison = textnb.compare(texts, [number % 2 for number in range(40)] * 5)
    low, high = comparison.best.evaluation.accuracy_interval
    assert not comparison.ranking.beats_baseline
    assert high - low > 0.08


def test_a_large_corpus_is_judged_on_the_same_sample_in_any_order(spam, monkeypatch):
    monkeypatch.setattr(trial, "MOST_JUDGED", 80)
    forward, backward = (
        textnb.compare(spam[0][::step], spam[1][::step], models=["multinomial"]).best.evaluation for step in (1, -1)
    )
    assert (forward.documents, forward.accuracy) == (80, backward.accuracy)


def test_the_repeated_word_behind_a_disagreement_is_named():
    train = ["win cash", "win prize", "team lunch"], ["spam", "spam", "ham"]
    found = textnb.compare(*train, test=(["win lunch lunch lunch", "win"], ["spam", "spam"])).disagreements
    assert (found.count, found.by_repetition, found.bernoulli_right) == (1, 1, 1)
    (example,) = found.examples
    assert (example.document, example.multinomial, example.bernoulli) == ("win lunch lunch lunch", "ham", "spam")
    assert example.repeats == (("lunch", 3, pytest.approx(2 * 0.9445, abs=1e-3)),)


def test_a_notebook_gets_a_table_with_markup_escaped():
    comparison = textnb.compare(iter(["a b", "a c", "d e", "d f", "g"]), iter(["<b>", "<b>", "y", "y", "lone"]))
    assert "<table>" in comparison._repr_html_()
    assert "<b>" not in comparison._repr_html_()
    assert {"model", "accuracy", "ece", "seconds"} <= set(pd.DataFrame(comparison.records()))


@pytest.mark.parametrize(
    ("texts", "labels", "options"),
    [("abc", "xxx", {}), ("aab", "xyx", {}), ("abc", "xyx", {"models": ["svm"]}), ("abc", "xyx", {"alphas": [-1]})],
)
def test_what_cannot_be_compared_is_refused(texts, labels, options):
    with pytest.raises(TextnbError):
        textnb.compare(list(texts), list(labels), **options)


def test_the_printed_command_trains_the_winner(textnb_command, corpora, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "it's; here.csv").write_bytes((corpora / "spam_en.csv").read_bytes())
    arguments = "it's; here.csv", "--model", "bernoulli", "--stop-words", "english", "--priors", "spam=0.3,ham=0.7"
    best = json.loads(textnb_command("compare", *arguments, "--json").out)["results"][0]
    command = shlex.split(textnb_command("compare", *arguments).out.splitlines()[-1])
    assert textnb_command(*command[1:]).status == 0
    settings = textnb.load("model.textnb").get_params()
    assert all(settings[name] == best[name] for name in ("model", "alpha", "ngrams", "pieces"))
    assert (settings["priors"], "the" in settings["stop_words"]) == ({"spam": 0.3, "ham": 0.7}, True)


def test_show_lines_up_chinese_and_counts_a_repeated_word_each_models_way(textnb_command, corpora):
    lines = textnb_command(
        "compare", corpora / "topics_zh.jsonl", "--show", "比赛比赛比赛之后股价上涨"
    ).out.splitlines()
    start = next(number for number, line in enumerate(lines) if line.startswith("word "))
    table = lines[start : lines.index("", start)]
    assert len({cell_len(line) for line in table if not line.startswith("(absent")}) == 1
    row = table[3].split()
    assert (row[:2], row[2::5]) == (["比赛", "3"], ["3", "1", "1", "3"])
