"""A comparison or an evaluation as one self-contained page."""

import copy
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from textnb.classifier.base import BaseClassifier
from textnb.evaluation import curves
from textnb.evaluation.metrics import Evaluation
from textnb.evaluation.tables import MAX_MATRIX_LABELS, Table, confusion_table, headline_table, label_table
from textnb.evaluation.trial import TextTrial
from textnb.models.catalogue import EVENT_MODELS
from textnb.models.outcomes import Outcomes
from textnb.report.charts import accuracy_chart, reliability_chart
from textnb.report.markup import Content, Html, page, table, tag
from textnb.report.samples import sample
from textnb.text.documents import Shelf, chunks

if TYPE_CHECKING:
    from textnb.evaluation.comparison import Comparison

_SAMPLES = 6
_RANKING_NOTE = (
    "Each model and set of features is shown at its best alpha. ECE is the mean gap between confidence and accuracy. "
    "A gap to the best is real if McNemar's exact test gives p < 0.05."
)


def comparison_page(comparison: "Comparison", *, samples: bool) -> str:
    ranking, trial, disagreements = comparison.ranking, comparison.trial, comparison.disagreements
    leaders = {result.candidate.model: result for result in reversed(ranking.results)}
    best_of_each = [result for result in ranking.results if leaders[result.candidate.model] is result]
    panels = [*_curve_panels(trial, [name for name in EVENT_MODELS if name in leaders])] if trial else []
    panels.append(_reliability_panel({result.candidate.model: result.evaluation for result in best_of_each}))
    parts: list[Content] = [
        tag("p", comparison.summary(), " ", ranking.verdict()),
        tag("h2", "Ranking"),
        _wide(ranking.table(ranking.shortlist())),
        tag("p", _RANKING_NOTE, class_="aside"),
        tag("div", panels, class_="panels"),
        _confusions({str(result.candidate): result.evaluation for result in best_of_each}),
    ]
    if disagreements:
        parts += [tag("h2", "Multinomial against Bernoulli"), tag("p", disagreements.summary())]
        if samples and disagreements.examples:
            parts.append(_wide(disagreements.table()))
    if samples and trial:
        parts += [tag("h2", "Sample documents"), _compared_samples(comparison, trial, leaders)]
    return page("Models compared", parts)


def evaluation_page(classifier: BaseClassifier, evaluation: Evaluation, shown: tuple[Any, Outcomes] | None) -> str:
    """`shown` is some of the documents with their outcomes, from which samples are picked."""
    headline = tag("div", tag("h3", "Measures"), table(headline_table(evaluation)))
    parts: list[Content] = [
        tag("div", headline, _reliability_panel({classifier.model: evaluation}), class_="panels"),
        tag("h2", "Labels"),
        _wide(label_table(evaluation)),
        _confusions({classifier.model: evaluation}),
    ]
    if shown and classifier.kind == "text":
        shelf, outcomes = Shelf(list(chunks(shown[0]))), shown[1]
        known = np.array([name in classifier.labels for name in outcomes.labels.names])[outcomes.truth]
        # The most confident mistakes teach most; after them, the closest right answers.
        order = np.argsort(np.where(outcomes.right, outcomes.confidence, -outcomes.confidence), kind="stable")
        rows, names = order[known[order]][:_SAMPLES], outcomes.labels.names
        parts.append(tag("h2", "Sample documents"))
        parts += [sample(shelf[row], names[outcomes.truth[row]], {classifier.model: classifier}) for row in rows]
    return page(f"Evaluation of the {classifier.model} model", parts)


def _wide(content: Table) -> Html:
    return tag("div", table(content), class_="wide")


def _panel(title: str, note: str, chart: Html) -> Html:
    return tag("div", tag("h3", title), tag("p", note), chart)


def _curve_panels(trial: TextTrial, models: list[str]) -> Iterator[Html]:
    if not models:
        return
    held_out = "On the test documents." if trial.trial.test else "On held-out fifths."
    yield _panel(
        "Accuracy against vocabulary size",
        f"The words with most mutual information, alpha 1. {held_out}",
        accuracy_chart(curves.by_vocabulary_size(trial, models), "words kept"),
    )
    yield _panel(
        "Accuracy against smoothing",
        "Single words, measured as in the ranking.",
        accuracy_chart(curves.by_smoothing(trial, models), "alpha"),
    )
    yield _panel(
        "Accuracy against training size",
        f"Single words, alpha 1. {held_out}",
        accuracy_chart(curves.by_training_size(trial, models), "training documents"),
    )


def _reliability_panel(evaluations: Mapping[str, Evaluation]) -> Html:
    note = "Below the diagonal, a model is surer than it should be. Larger dots hold more documents."
    return _panel("Reliability", note, reliability_chart(evaluations))


def _confusions(evaluations: Mapping[str, Evaluation]) -> Content:
    panels = []
    for title, evaluation in evaluations.items():
        shades = None
        if len(evaluation.labels) <= MAX_MATRIX_LABELS:
            shares = np.sqrt(evaluation.confusion / np.maximum(evaluation.confusion.sum(axis=1, keepdims=True), 1))
            shades = [
                [
                    "",
                    *(
                        f"rgba({'0,158,115' if given == true else '213,94,0'},{0.6 * share:.2f})"
                        for given, share in enumerate(row)
                    ),
                ]
                for true, row in enumerate(shares)
            ]
        panels.append(tag("div", tag("h3", title), table(confusion_table(evaluation), shades=shades), class_="wide"))
    return tag("h2", "Confusion"), tag("div", panels, class_="matrices")


def _compared_samples(comparison: "Comparison", texts: TextTrial, leaders: Mapping[str, Any]) -> Iterator[Html]:
    """Fairly short documents on which the models differ, each explained by models that never saw it."""
    trial = texts.trial
    judged, truth = trial.judged, comparison.best.outcomes.truth
    names = [name for name in ("auto", *EVENT_MODELS) if name in leaders]
    right = np.sum([leaders[name].outcomes.right for name in names], axis=0)
    lengths = np.diff(judged.encoded.words.indptr)[trial.rows]
    order = np.lexsort((np.abs(lengths - np.quantile(lengths, 0.3)), (right == 0) | (right == len(names))))
    classifiers = {name: comparison.classifier(leaders[name].candidate) for name in names}
    seen: set[int] = set()
    for place in order[: 20 * _SAMPLES]:
        row, label = trial.rows[place], comparison.best.outcomes.labels.names[truth[place]]
        copies = trial.rows[trial.families == trial.families[place]]
        blind = classifiers
        if trial.test is None:
            taken = [texts.documents[it] for it in copies], judged.targets.labels.array[judged.targets.codes[copies]]
            blind = {name: copy.copy(classifier).forget(*taken) for name, classifier in classifiers.items()}
        if copies[0] not in seen and all(label in each.labels and len(each.labels) > 1 for each in blind.values()):
            seen.add(copies[0])
            yield sample(texts.documents[row], label, blind)
        if len(seen) == _SAMPLES:
            return
