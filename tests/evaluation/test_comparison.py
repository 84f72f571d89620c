import json
import shlex

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len
from scipy import stats

import textnb
from textnb import Classifier, TextnbError
from textnb.cli.commands.compare import METRICS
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
    [
        ("abc", "xxx", {}),
        ("aab", "xyx", {}),
        *(
            ("abcd", "xyxy", wrong)
            for wrong in ({"models": ["svm"]}, {"alphas": [-1]}, {"ngrams": 0}, {"metric": "speed"})
        ),
    ],
)
def test_what_cannot_be_compared_is_refused(texts, labels, options):
    with pytest.raises(TextnbError):
        textnb.compare(list(texts), list(labels), **options)


def test_the_printed_command_trains_the_recommended_model(textnb_command, corpora, tmp_path, monkeypatch):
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


def test_the_answer_fits_one_screen_with_a_disagreement_that_repetition_causes(textnb_command, corpora, monkeypatch):
    monkeypatch.chdir(corpora.parent)
    lines = textnb_command("compare", "corpora/emails_en.csv").out.splitlines()
    assert len(lines) <= 21 and max(map(cell_len, lines)) <= 80
    assert lines[1].startswith("Use auto") and lines[-1] == "textnb train corpora/emails_en.csv -o model.textnb"
    assert sum("multinomial says" in line or "bernoulli says" in line for line in lines) == 2
    assert len(textnb_command("compare", "corpora/emails_en.csv", "--all").out.splitlines()) > 45


def test_repetition_is_not_mentioned_where_it_causes_nothing(topical):
    texts, labels = topical(80, labels="abc", shares=(0.7, 0.2, 0.1), signal=0.6, length=30)
    found = textnb.compare([" ".join(dict.fromkeys(text.split())) for text in texts], labels).disagreements
    assert found.count > found.by_repetition == 0
    assert found.clearest() == [] and "Repeated" not in found.blocks()[0]


def test_auto_is_recommended_on_a_hundred_german_texts(shared_data):
    texts, labels = textnb.read(shared_data / "text/de_germeval/train.jsonl.gz")
    comparisons = [textnb.compare(texts[start:][:100], labels[start:][:100]) for start in range(0, 500, 100)]
    assert any(comparison.best.candidate.model != "auto" for comparison in comparisons)
    assert {comparison.classifier().model for comparison in comparisons} == {"auto"}


def test_a_model_that_is_really_ahead_is_recommended():
    """Only how often a word occurs tells these labels apart, which auto does not count."""
    chance, labels = np.random.default_rng(0), np.arange(200) % 2
    texts = []
    for label in labels:
        answers = chance.choice(["yes", "no"], 40, p=(0.7, 0.3) if label else (0.3, 0.7))
        texts.append(" ".join(f"{answer} {''.join(chance.choice(list('abcdefgh'), 9))}" for answer in answers))
    comparison = textnb.compare(texts, labels)
    assert comparison.classifier().model in ("multinomial", "complement")
    assert "ahead of auto" in comparison.ranking.verdict()


@pytest.mark.parametrize("metric", METRICS)
def test_each_metric_orders_the_results(textnb_command, corpora, metric):
    found = json.loads(textnb_command("compare", corpora / "spam_en.csv", "--metric", metric, "--json").out)
    figures = [round(result[metric.replace("-", "_")], 9) for result in found["results"]]
    assert figures == sorted(figures, reverse=metric != "log-loss")
    assert "metric" not in found["train_command"]


def test_near_copies_do_not_vouch_for_each_other(topical):
    texts, labels = topical(100, signal=0, length=25)
    comparison = textnb.compare(texts + [f"Re: {text}" for text in texts], labels * 2)
    assert comparison.best.evaluation.accuracy < 0.7 and not comparison.ranking.beats_baseline


def test_a_few_texts_repeated_are_too_few_to_judge():
    with pytest.raises(TextnbError, match="too few different"):
        textnb.compare(["win cash", "team lunch", "rain today"] * 200, ["a", "b", "b"] * 200)


def test_a_label_with_one_row_is_learnt_but_not_judged(spam):
    comparison = textnb.compare([*spam[0], "the fern needs water"], [*spam[1], "plants"], alphas=[1])
    assert comparison.best.evaluation.labels["plants"].documents == 0
    assert comparison.summary().endswith("on 200 documents. Too small to judge: plants.")
    assert comparison.ranking.expected_accuracy == pytest.approx(comparison.recommended.evaluation.accuracy * 200 / 201)
    assert "plants" in comparison.classifier().classes_


def test_a_frame_is_compared_as_its_file_is(textnb_command, spam, tmp_path):
    frame = pd.DataFrame({"sentence": spam[0], "region": ["north", "south", "west", "east"] * 50, "label": spam[1]})
    frame.to_csv(tmp_path / "d.csv", index=False)
    printed = json.loads(textnb_command("compare", tmp_path / "d.csv", "--json").out)["results"]
    rows = frame.drop(columns="label")
    comparison = textnb.compare(rows, frame["label"])
    by_command, by_library = (pd.DataFrame(found).drop(columns="seconds") for found in (printed, comparison.records()))
    pd.testing.assert_frame_equal(
        by_command.drop(columns="accuracy_interval"), by_library.drop(columns="accuracy_interval")
    )
    tested = textnb.compare(rows[:150], frame["label"][:150], test=(rows[150:], frame["label"][150:]), models="auto")
    assert tested.best.evaluation.accuracy > 0.8
    assert comparison.classifier().score(rows, frame["label"]) == comparison.classifier().score(*spam) > 0.95


def test_auto_alone_names_its_method(spam):
    assert "Measured by 10-fold cross-validation" in textnb.compare(*spam, models=["auto"]).summary()


@pytest.mark.parametrize("pruning", [{"min_count": 2}, {"max_features": 50}])
def test_pruned_models_score_as_retraining_without_each_fold(spam, pruning, tmp_path):
    texts, labels = map(np.array, spam)
    comparison = textnb.compare(*spam, alphas=[1], ngrams=2, **pruning)
    for result in comparison.results[::2]:
        expected = np.empty(len(texts))
        for fold in comparison.trial.folds.parts:
            classifier = Classifier(**result.candidate.options, **pruning)
            classifier.fit(np.delete(texts, fold), np.delete(labels, fold))
            expected[fold] = classifier.predict_proba(texts[fold]).max(axis=1)
        np.testing.assert_allclose(result.outcomes.confidence, expected, atol=1e-4)
    assert comparison.classifier().get_params().items() >= pruning.items()
    comparison.report(tmp_path / "r.html")
