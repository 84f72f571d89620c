import shlex
import textwrap
from typing import TYPE_CHECKING, Any

import click

from textnb.cli.data import Data, data_arguments
from textnb.cli.output import json_option, note, say, say_json, say_table
from textnb.cli.reports import check_report_path, wants_samples
from textnb.cli.settings import TEXT_MODELS, given, priors_option, report_options, table_options, token_options
from textnb.errors import TextnbError
from textnb.tables.catalogue import TABLE_MODELS

if TYPE_CHECKING:
    from textnb.evaluation.comparison import Comparison
    from textnb.evaluation.side_by_side import SideBySide
    from textnb.files.corpus import Corpus


@click.command("compare", short_help="Rank models on held-out documents.")
@data_arguments
@click.option(
    "--test", multiple=True, type=click.Path(), metavar="DATA", help="Measure on these documents, not on parts of DATA."
)
@click.option("--show", metavar="TEXT", help="Show how each event model reads this text, word by word.")
@click.option(
    "--model",
    "models",
    multiple=True,
    type=click.Choice(TEXT_MODELS + TABLE_MODELS, case_sensitive=False),
    metavar="NAME",
    help="Try only this model. Repeatable. The default is all that suit the data, but hybrid.",
)
@click.option("--alpha", "alphas", multiple=True, type=float, metavar="A", help="Try only this smoothing. Repeatable.")
@click.option("--ngrams", type=int, metavar="N", help="Try only runs of up to N words.")
@click.option("--pieces", is_flag=True, help="Try only with pieces of words.")
@click.option("--all", "every", is_flag=True, help="Rank every alpha, not just each model's best.")
@priors_option
@token_options
@table_options
@report_options
@json_option
def command(
    data: Data,
    test: tuple[str, ...],
    show: str | None,
    every: bool,
    report: str | None,
    samples: bool | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Rank models, smoothing values and features on held-out documents.

    \b
    textnb compare messages.csv --show "free free free lunch"
    textnb compare train.jsonl --test test.jsonl --report models.html
    textnb compare cars.csv --model categorical --model tan
    """
    from textnb.evaluation.comparison import compare, compare_tables

    check_report_path(report)
    corpora = [data.corpus()]
    as_table = _table_settings(corpora[0], given(options))
    if as_table is not None and show is not None:
        raise TextnbError("--show is for texts; for a table's row, use `textnb explain --steps`")
    training, held_out = corpora[0].whole(), None
    if test:
        corpora.append(data._replace(paths=test).corpus(hints=corpora[0].hints))
        held_out = corpora[1].whole()
    if as_table is None:
        comparison = compare(*training, test=held_out, **given(options))
    else:
        comparison = compare_tables(*training, test=held_out, **as_table)
    shown = None if show is None else comparison.show(show)
    train_command = _train_command(data, options, comparison)
    if as_json:
        say_json(comparison.to_json() | {"show": shown and shown.to_json(), "train_command": train_command})
    else:
        _say_results(comparison, every=every)
        if shown:
            _say_side_by_side(shown)
        _say_paragraph(comparison.ranking.verdict())
        say(train_command)
    if report:
        comparison.report(report, samples=wants_samples(samples, *corpora))
        note(f"wrote {report}")


def _table_settings(corpus: "Corpus", options: dict[str, Any]) -> dict[str, Any] | None:
    from textnb.classifier.choosing import table_options

    models = options.get("models", ())
    if len({model in TABLE_MODELS for model in models}) > 1:
        raise TextnbError("models of text and of tables are measured differently; compare one kind at a time")
    settings = table_options(corpus, options | {"model": models[0] if models else None})
    return None if settings is None else {name: value for name, value in settings.items() if name != "model"}


def _say_results(comparison: "Comparison", *, every: bool) -> None:
    ranking = comparison.ranking
    say(comparison.summary())
    if grid := ranking.grid():
        _say_paragraph("Accuracy, side by side:")
        say_table(*grid)
    _say_paragraph("Ranking:" if every else "Ranking, each at its best alpha:")
    say_table(*ranking.table(ranking.results if every else ranking.shortlist()))
    if disagreements := comparison.disagreements:
        _say_paragraph(disagreements.summary())
        if disagreements.examples:
            say_table(*disagreements.table())


def _say_side_by_side(shown: "SideBySide") -> None:
    _say_paragraph(shown.heading())
    say_table(*shown.table())
    say()
    for line in shown.lessons():
        say(line)


def _say_paragraph(text: str) -> None:
    for line in "", *textwrap.wrap(text, 110):
        say(line)


def _train_command(data: Data, options: dict[str, Any], comparison: "Comparison") -> str:
    words = ["textnb", "train", *(f"./{path}" if path.startswith("-") and path != "-" else path for path in data.paths)]
    words += ["-o", "model.textnb", *["--no-header"] * (data.header is False)]
    tried = {"ngrams": None, "pieces": False} if comparison.trial else {}
    settings = {**data._asdict(), **options, **tried, **comparison.best.candidate.options}
    for name, value in given(settings).items():
        option = "--type" if name == "types" else f"--{name.replace('_', '-')}"
        if name in ("paths", "models", "alphas") or (name, value) == ("ngrams", 1):
            continue
        if isinstance(value, dict):
            pairs = [f"{key}={','.join(it) if name == 'values' else it}" for key, it in value.items()]
            value = ",".join(pairs) if name == "priors" else tuple(pairs)
        for each in value if isinstance(value, tuple) else [value]:
            words += [option] if each is True else [option, f"{each:g}" if isinstance(each, float) else str(each)]
    return shlex.join(words)
