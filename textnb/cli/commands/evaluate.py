import click

from textnb.cli.data import Data, data_arguments
from textnb.cli.output import json_option, note, say, say_json, say_table
from textnb.cli.progress import progress
from textnb.cli.settings import model_argument, report_options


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
    from textnb.evaluation.evaluate import evaluate
    from textnb.evaluation.tables import confusion_table, headline_table, label_table
    from textnb.report.markup import check_writable

    if report:
        check_writable(report)  # before the work rather than after it
    classifier, corpus = load(model), data.corpus()
    with progress(corpus, "evaluating"):
        evaluation = evaluate(classifier, corpus)
    for line in evaluation.notes():
        note(line) if as_json else say(line)
    if as_json:
        say_json(evaluation.to_json())
    else:
        for name, figure in headline_table(evaluation).rows:
            say(f"{name}: {figure}")
        for table in label_table(evaluation), confusion_table(evaluation):
            say()
            say_table(*table)
    if report:
        evaluation.report(report, samples=samples)
        note(f"wrote {report}")
