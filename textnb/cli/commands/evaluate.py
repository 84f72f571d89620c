from typing import TYPE_CHECKING

import click

from textnb.cli.data import Data, data_arguments
from textnb.cli.output import json_option, note, say, say_json, say_table
from textnb.cli.progress import progress
from textnb.cli.reports import check_report_path, wants_samples
from textnb.cli.settings import model_argument, report_options

if TYPE_CHECKING:
    from textnb.evaluation.metrics import Evaluation


@click.command("evaluate")
@model_argument
@data_arguments
@report_options
@json_option
def command(model: str, data: Data, report: str | None, samples: bool | None, as_json: bool) -> None:
    """Measure a model on labelled documents that it did not learn.

    \b
    textnb evaluate spam.textnb held_out.csv --report spam.html
    """
    from textnb.classifier.loading import load
    from textnb.evaluation.metrics import Evaluation, joined

    check_report_path(report)
    classifier = load(model)
    corpus, parts, first = data.corpus(hints=classifier.hints), [], None
    with progress(corpus, "evaluating"):
        for examples in corpus.learning_batches():
            parts.append(classifier.outcomes(examples))
            first = first or (examples.documents, parts[0])
    evaluation = Evaluation.of(joined(parts))
    if unknown := [name for name in evaluation.labels if name not in classifier.labels]:
        note(f"warning: the model never learnt these labels, so they count as mistakes: {', '.join(unknown[:20])}")
    if as_json:
        say_json(evaluation.to_json())
    else:
        _say(evaluation)
    if report:
        from textnb.report.markup import write_page
        from textnb.report.pages import evaluation_page

        write_page(report, evaluation_page(classifier, evaluation, first if wants_samples(samples, corpus) else None))
        note(f"wrote {report}")


def _say(evaluation: "Evaluation") -> None:
    from textnb.evaluation.tables import confusion_table, headline_table, label_table

    for name, figure in headline_table(evaluation).rows:
        say(f"{name}: {figure}")
    for table in label_table(evaluation), confusion_table(evaluation):
        say()
        say_table(*table)
