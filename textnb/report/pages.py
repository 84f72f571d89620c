"""A comparison or an evaluation as one self-contained page."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from textnb.classifier.base import BaseClassifier
from textnb.evaluation import curves
from textnb.evaluation.metrics import Measures
from textnb.evaluation.tables import MAX_MATRIX_LABELS, confusion_table, headline_table, label_table, ranking_table
from textnb.evaluation.trial import TextTrial
from textnb.examples import Examples
from textnb.models.catalogue import EVENT_MODELS
from textnb.report.charts import accuracy_chart, reliability_chart
from textnb.report.markup import Content, Html, blocks, page, table, tag
from textnb.report.samples import sample
from textnb.text.documents import Shelf, chunks

if TYPE_CHECKING:
    from textnb.evaluation.comparison import Comparison
    from textnb.evaluation.evaluate import Evaluation

_SAMPLES = 6
_RANKING_NOTE = (
    "The recommended model, then each other at its best. ECE is the gap between confidence and accuracy. "
    "A gap to the best is real if a paired test gives p < 0.05."
)


def comparison_page(comparison: "Comparison", *, samples: bool) -> str:
    ranking, trial, disagreements = comparison.ranking, comparison.trial, comparison.disagreements
    leaders = ranking.leaders()
    panels = list(_curve_panels(trial, list(leaders), ranking.headline)) if trial else []
    panels.append(_reliability_panel({result.candidate.model: result.evaluation for result in leaders.values()}))
    parts: list[Content] = [
        blocks([comparison.summary(), ranking.verdict(), ranking_table(ranking, leaders.values())]),
        tag("p", _RANKING_NOTE, class_="aside"),
        tag("div", panels, class_="panels"),
        _confusions({str(result.candidate): result.evaluation for result in leaders.values()}),
    ]
    if disagreements:
        parts += [tag("h2", "Multinomial against Bernoulli"), blocks(disagreements.blocks(quoting=samples))]
    if samples and trial:
        parts += [tag("h2", "Sample documents"), _compared_samples(comparison, trial)]
    parts += [tag("h2", "Every candidate"), blocks([ranking_table(ranking, ranking.results)])]
    return page("Models compared", parts)


def evaluation_page(classifier: BaseClassifier, evaluation: "Evaluation", quotable: Examples | None) -> str:
    headline = tag("div", tag("h3", "Measures"), table(headline_table(evaluation)))
    parts: list[Content] = [
        blocks(evaluation.notes()),
        tag("div", headline, _reliability_panel({classifier.model: evaluation}), class_="panels"),
        tag("h2", "Labels"),
        blocks([label_table(evaluation)]),
        _confusions({classifier.model: evaluation}),
    ]
    if quotable and classifier.hints.text:
        shelf, outcomes = Shelf(list(chunks(quotable.documents))), classifier.outcomes(quotable)
        truth = quotable.targets()
        known = ~(truth.matrix @ np.array([name not in classifier.labels for name in truth.labels.names], np.bool_))
        # The most confident mistakes teach most; after them, the closest right answers.
        order = np.argsort(np.where(outcomes.right, outcomes.confidence, -outcomes.confidence), kind="stable")
        rows = order[known[order]][:_SAMPLES]
        parts.append(tag("h2", "Sample documents"))
        parts += [sample(shelf[row], truth.names_of(row), {classifier.model: classifier}) for row in rows]
    return page(f"Evaluation of the {classifier.model} model", parts)


def _panel(title: str, note: str, chart: Html) -> Html:
    return tag("div", tag("h3", title), tag("p", note), chart)


def _curve_panels(trial: TextTrial, tried: list[str], measure: str) -> Iterator[Html]:
    title = measure[0].upper() + measure[1:]
    held_out = "On the test documents." if trial.test else "On held-out fifths."
    if events := [name for name in EVENT_MODELS if name in tried]:
        yield _panel(
            f"{title} against vocabulary size",
            f"The words with most mutual information, alpha 1. {held_out}",
            accuracy_chart(curves.by_vocabulary_size(trial, events), "words kept", measure),
        )
        yield _panel(
            f"{title} against smoothing",
            "Single words, measured as in the ranking.",
            accuracy_chart(curves.by_smoothing(trial, events), "alpha", measure),
        )
    yield _panel(
        f"{title} against training size",
        f"The event models have single words and alpha 1. {held_out}",
        accuracy_chart(
            curves.by_training_size(trial, [*sorted(set(tried) - set(events)), *events]), "documents learnt", measure
        ),
    )


def _reliability_panel(evaluations: Mapping[str, Measures]) -> Html:
    note = "Equal groups of documents, with 95% bars. Below the line, a model is too sure."
    return _panel("Reliability", note, reliability_chart(evaluations))


def _confusions(evaluations: Mapping[str, Measures]) -> Content:
    panels = []
    for title, evaluation in evaluations.items():
        shades = list(_shades(evaluation)) if len(evaluation.outcomes.labels) <= MAX_MATRIX_LABELS else None
        panels.append(tag("div", tag("h3", title), table(confusion_table(evaluation), shades=shades), class_="wide"))
    return tag("h2", "Confusion"), tag("div", panels, class_="matrices")


def _shades(evaluation: Measures) -> Iterator[list[str]]:
    for true, counts in enumerate(evaluation.confusion):
        colours = ["0,158,115" if given == true else "213,94,0" for given in range(len(counts))]
        strengths = 0.6 * np.sqrt(counts / max(counts.sum(), 1))
        yield ["", *(f"rgba({colour},{strength:.2f})" for colour, strength in zip(colours, strengths, strict=True))]


def _compared_samples(comparison: "Comparison", trial: TextTrial) -> Iterator[Html]:
    """Fairly short documents on which the models differ, explained by models that saw none of them."""
    leaders, targets = comparison.ranking.leaders(), trial.judged.targets
    right = np.sum([result.outcomes.right for result in leaders.values()], axis=0)
    lengths = np.diff(trial.judged.encoded.words.indptr)[trial.rows]
    order = np.lexsort((np.abs(lengths - np.quantile(lengths, 0.3)), (right == 0) | (right == len(leaders))))
    first_copies = np.sort(np.unique(trial.families[order], return_index=True)[1])
    places = order[first_copies[: min(_SAMPLES, 1 + len(first_copies) // 10)]]
    classifiers = {name: comparison.untrained(result.candidate) for name, result in leaders.items()}
    for name, result in leaders.items():
        if trial.test:
            classifiers[name] = comparison.classifier(result.candidate)
        else:
            weights = ~np.isin(trial.folds.families, trial.families[places])
            classifiers[name].fit(trial.documents, targets.as_given(), weights)
    for row in trial.rows[places]:
        labels = targets.names_of(row)
        if all(set(labels) <= set(each.labels.names) and len(each.labels) > 1 for each in classifiers.values()):
            yield sample(trial.documents[row], labels, classifiers)
