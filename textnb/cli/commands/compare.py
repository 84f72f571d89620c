import shlex
from typing import TYPE_CHECKING, Any

import click

from textnb.cli.data import Data, data_arguments
from textnb.cli.output import json_option, note, say, say_json
from textnb.cli.settings import (
    TEXT_MODELS,
    feature_options,
    given,
    priors_option,
    report_options,
    table_options,
    token_options,
)
from textnb.tables.catalogue import TABLE_MODELS

if TYPE_CHECKING:
    from textnb.evaluation.comparison import Comparison

METRICS = ("accuracy", "balanced-accuracy", "micro-f1", "macro-f1", "log-loss", "roc-auc")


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
    help="Try only this model; repeat it for several. By default all that suit the data are tried, except hybrid.",
)
@click.option(
    "--alpha",
    "alphas",
    multiple=True,
    type=float,
    metavar="A",
    help="Try only this amount of smoothing. Repeat it for several.",
)
@click.option(
    "--metric", type=click.Choice(METRICS, case_sensitive=False), help="Rank by this measure in place of accuracy."
)
@click.option(
    "--all",
    "everything",
    is_flag=True,
    help="Show every model that was tried, every measure, and more documents that they disagree on.",
)
@feature_options
@priors_option
@token_options
@table_options
@report_options
@json_option
def command(
    data: Data,
    test: tuple[str, ...],
    show: str | None,
    everything: bool,
    report: str | None,
    samples: bool | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Rank models, smoothing values and features on held-out documents, and recommend one.

    With --ngrams or --pieces, only those features are tried.

    \b
    textnb compare messages.csv --show "free free free lunch"
    textnb compare train.jsonl --test test.jsonl --report models.html
    textnb compare cars.csv --model categorical --model tan
    """
    from textnb.evaluation.comparison import compare
    from textnb.evaluation.tables import as_lines
    from textnb.report.markup import check_writable

    if report:
        check_writable(report)  # before the work rather than after it
    comparison = compare(data.corpus(), test=data._replace(paths=test).corpus() if test else None, **given(options))
    shown = None if show is None else comparison.show(show)
    train_command = _train_command(data, options, comparison)
    if as_json:
        say_json(comparison.to_json() | {"show": shown and shown.to_json(), "train_command": train_command})
    else:
        blocks = comparison.blocks(everything=everything)
        if everything and comparison.disagreements:
            blocks += ["", *comparison.disagreements.blocks()]
        if shown:
            blocks += ["", *shown.blocks()]
        elif not everything and comparison.disagreements:
            blocks += comparison.disagreements.clearest()
        for line in *as_lines(blocks), "", train_command:
            say(line)
    if report:
        comparison.report(report, samples=samples)
        note(f"wrote {report}")


def _train_command(data: Data, options: dict[str, Any], comparison: "Comparison") -> str:
    words = ["textnb", "train", *(f"./{path}" if path.startswith("-") and path != "-" else path for path in data.paths)]
    words += ["-o", "model.textnb", *["--no-header"] * (data.header is False)]
    if data.multi_label is False:
        words.append("--no-multi-label")
    recommended = comparison.untrained(comparison.recommended.candidate)
    features = {"ngrams": recommended.get_params()["ngrams"], "pieces": False}  # a blend has its own
    settings = data._asdict() | options | features | comparison.recommended.candidate.options
    for name, value in given(settings).items():
        option = "--type" if name == "types" else f"--{name.replace('_', '-')}"
        if name in ("paths", "models", "alphas", "metric") or (name, value) in (("ngrams", 1), ("model", "auto")):
            continue
        if isinstance(value, dict):
            pairs = [f"{key}={','.join(it) if name == 'values' else it}" for key, it in value.items()]
            value = ",".join(pairs) if name == "priors" else tuple(pairs)
        for each in value if isinstance(value, tuple) else [value]:
            words += [option] if each is True else [option, f"{each:g}" if isinstance(each, float) else str(each)]
    return shlex.join(words)
