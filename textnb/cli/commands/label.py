import contextlib
import io
import math
import os
import sys
from typing import TYPE_CHECKING, Any, BinaryIO, cast

import click

from textnb.cli.data import Data, data_arguments
from textnb.cli.output import json_option, say, say_json, say_table
from textnb.cli.progress import progress
from textnb.cli.settings import given, model_argument, scheduler_option
from textnb.errors import TextnbError
from textnb.support.terminal import printable

if TYPE_CHECKING:
    from textnb.labelling.statistics import Interval
    from textnb.labelling.summary import Summary

_DECIDING_WORDS = 5


def _recall(context: click.Context, option: click.Parameter, typed: tuple[str, ...]) -> dict[str, float] | None:
    try:
        return {label.strip(): float(share) for label, share in (pair.rsplit("=", 1) for pair in typed)} or None
    except ValueError:
        raise click.BadParameter("give a label and a share, as in fraud=0.9.") from None


@click.command("label")
@model_argument
@data_arguments
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(),
    metavar="OUT",
    help="The file to write, or - for standard output.",
)
@click.option(
    "--to",
    type=click.Choice(["csv", "tsv", "jsonl", "parquet", "xlsx"], case_sensitive=False),
    help="The format of the output, if its name does not show it.",
)
@click.option("--probabilities", is_flag=True, help="Add a column for the probability of each label.")
@click.option("--words", is_flag=True, help="Add a column with the words that spoke most for the label.")
@click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    default=0.0,
    metavar="P",
    help="Mark a row as unsure if its confidence is below P.",
)
@click.option(
    "--precision",
    type=float,
    metavar="P",
    help="Mark enough rows as unsure that a share P of the rest, such as 0.95, is right.",
)
@click.option(
    "--recall",
    multiple=True,
    callback=_recall,
    metavar="LABEL=R",
    help="Give LABEL to enough rows to find a share R of those that truly have it, as in fraud=0.9.",
)
@click.option(
    "--checked",
    multiple=True,
    type=click.Path(),
    metavar="SHEET",
    help="A sheet from `textnb sample` that you filled in. It sets the thresholds and measures the result.",
)
@click.option(
    "--known",
    multiple=True,
    type=click.Path(),
    metavar="DATA",
    help="Rows that a person has labelled, which keep those labels. Repeat it for several files.",
)
@click.option(
    "--priors",
    type=click.Choice(["corpus"]),
    help="Estimate how common each label is in DATA, and use that in predicting.",
)
@click.option("--top", type=click.IntRange(1), metavar="K", help="Add the K likeliest labels of each row.")
@click.option(
    "--review",
    type=click.Path(),
    metavar="FILE",
    help="Also write a sheet of the rows that would teach the model most, for you to label.",
)
@click.option("--review-rows", type=int, metavar="N", help="How many rows the sheet gets. The default is 300.")
@scheduler_option
@click.option("--prefix", default="", help="Put this before the names of the new columns.")
@click.option(
    "--verbatim",
    is_flag=True,
    help="In CSV and TSV, do not put a ' before cells that a spreadsheet would run as formulas.",
)
@click.option("--force", is_flag=True, help="Replace OUT if it exists.")
@json_option
def command(
    model: str, data: Data, output: str, words: bool, scheduler: str | None, as_json: bool, **options: Any
) -> None:
    """Write every row of DATA with its predicted label.

    \b
    textnb label spam.textnb inbox.csv -o labelled.csv
    textnb label news.textnb posts.parquet -o out.parquet --precision 0.98 --review check.xlsx
    textnb label news.textnb posts.csv -o out.csv --precision 0.95 --checked check.xlsx --known first.xlsx
    zcat posts.jsonl.gz | textnb label news.textnb - -o - --to jsonl
    """
    from textnb.classifier.loading import load
    from textnb.files.atomic import is_among
    from textnb.labelling.batch import label

    piped, options = output in ("-", "/dev/stdout"), given(options) | {"words": _DECIDING_WORDS * words}
    if "review_rows" in options and "review" not in options:
        raise click.UsageError("--review-rows needs --review.")
    if scheduler and (piped or "review" in options):
        raise click.UsageError("--scheduler writes a folder of shards, so it takes neither -o - nor --review.")
    for path in [output] * (not piped) + [options.get("review")]:
        if path and is_among(path, [model]):
            raise TextnbError(f"{path} is the model, and is never replaced; give the output another name")
    classifier = load(model)
    corpus = data.corpus(labelled=False, hints=classifier.hints)
    if scheduler:
        from textnb.labelling.cluster import label_on_cluster

        summary = label_on_cluster(classifier, corpus, output, scheduler, **options)
    else:
        with _standard_output() if piped else contextlib.nullcontext(output) as target, progress(corpus, "labelling"):
            summary = label(classifier, corpus, target, **options)
    with contextlib.redirect_stdout(sys.stderr if piped else sys.stdout):
        if as_json:
            say_json(summary.to_json())
        else:
            can_learn = not summary.for_review or not classifier.summary()["machine_taught"]
            _say_summary(summary, can_check=not classifier.multi_label, can_learn=can_learn)


def _say_summary(summary: "Summary", *, can_check: bool, can_learn: bool) -> None:
    """A model that has learnt its own guesses cannot usefully learn a sheet, as they would outweigh it."""
    _say_labels(summary)
    say(f"rows labelled: {summary.rows:,}, of which unsure: {summary.unsure:,}")
    if summary.by_person:
        say(f"rows that keep a person's label: {summary.by_person:,}")
    if summary.checked and summary.overall_precision:
        say(f"precision of the accepted rows: {_percent(summary.overall_precision)}")
        say(f"estimates and 95% intervals are from {summary.checked:,} checked rows")
    elif summary.shares:
        say("estimates and ranges assume that each label's documents are like those that the model learnt")
        say("for 95% intervals that hold whatever has changed, give --checked a `textnb sample`")
    elif summary.rows > summary.by_person and can_check:
        say("these are counts of predictions, not the labels' shares; for shares, give --checked a `textnb sample`")
    if summary.for_review:
        step = "give the sheet to `textnb learn`" if can_learn else "train again with the sheet and the same files"
        say(f"rows for review: {summary.for_review:,}; fill in their labels, and {step}")
    if summary.guarded_cells:
        say(
            f"cells guarded with a leading ' so that a spreadsheet does not run them as formulas: "
            f"{summary.guarded_cells:,} (--verbatim leaves them)"
        )


def _say_labels(summary: "Summary") -> None:
    shares, accepted = summary.shares or {}, max(summary.rows - summary.unsure, 1)
    names = [name for name, rows in summary.labels.items() if rows]
    names += [name for name, share in shares.items() if name not in names and share.estimate >= 0.0005]
    names.sort(key=lambda name: -summary.labels.get(name, 0))
    columns = {"label": names, "rows": [f"{summary.labels.get(name, 0):,}" for name in names]}
    if shares:
        columns["estimated share"] = [_percent(shares.get(name)) for name in names]
    if shares or summary.unsure:
        columns["of accepted"] = [f"{summary.accepted.get(name, 0) / accepted:.1%}" for name in names]
    for title, figures in ("precision", summary.precision), ("recall", summary.recall):
        if figures:
            columns[title if summary.checked else f"expected {title}"] = [_percent(figures.get(name)) for name in names]
    say_table(list(columns), zip(*columns.values(), strict=True))


def _percent(figure: "Interval | None") -> str:
    if figure is None or math.isnan(figure.estimate):
        return "-"
    bounds = "" if math.isnan(figure.low) else f" ({100 * figure.low:.1f}-{100 * figure.high:.1f})"
    return f"{figure.estimate:.1%}{bounds}"


def _standard_output() -> BinaryIO:
    """Not `sys.stdout.buffer`, which under `python -u` may write only a part of what it is given."""
    return cast(BinaryIO, _Terminal()) if sys.stdout.isatty() else os.fdopen(sys.stdout.fileno(), "wb", closefd=False)


class _Terminal(io.RawIOBase):
    """Shows rows without obeying any control characters in them."""

    def write(self, data: Any) -> int:
        lines = bytes(data).decode(errors="replace").split("\n")
        sys.stdout.write("\n".join("\t".join(map(printable, line.split("\t"))) for line in lines))
        return len(data)
