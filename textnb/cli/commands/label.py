import contextlib
import io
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
    from textnb.labelling.batch import Summary

_DECIDING_WORDS = 5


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
    help="The output's format, if its name does not tell.",
)
@click.option("--probabilities", is_flag=True, help="Add the probability of every label.")
@click.option("--words", is_flag=True, help="Add the words that decided.")
@click.option("--min-confidence", type=click.FloatRange(0, 1), default=0.0, metavar="P", help="Below it is unsure.")
@click.option("--precision", type=float, metavar="P", help="Mark rows unsure so that this share of the rest is right.")
@click.option(
    "--review",
    type=click.Path(),
    metavar="FILE",
    help="Also write the rows most worth checking, with a blank label column.",
)
@click.option("--review-rows", type=int, metavar="N", help="How many. The default is 300.")
@scheduler_option
@click.option("--prefix", default="", help="Put this before the names of the new columns.")
@click.option("--verbatim", is_flag=True, help="In CSV and TSV, do not guard cells that look like formulas.")
@click.option("--force", is_flag=True, help="Replace OUT if it exists.")
@json_option
def command(
    model: str, data: Data, output: str, words: bool, scheduler: str | None, as_json: bool, **options: Any
) -> None:
    """Write every row of DATA with its predicted label.

    \b
    textnb label spam.textnb inbox.csv -o labelled.csv
    textnb label news.textnb posts.parquet -o out.parquet --precision 0.98 --review check.xlsx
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
            say_json({"rows": summary.rows, **summary._asdict()})
        else:
            _say_summary(summary)


def _say_summary(summary: "Summary") -> None:
    assigned = sorted((item for item in summary.labels.items() if item[1]), key=lambda item: -item[1])
    say_table(
        ["label", "rows", "share"], [(name, f"{rows:,}", f"{rows / summary.rows:.1%}") for name, rows in assigned]
    )
    say(f"rows labelled: {summary.rows:,}, of which unsure: {summary.unsure:,}")
    if summary.for_review:
        say(f"rows for review: {summary.for_review:,}; fill in their labels, and give the sheet to `textnb learn`")
    if summary.guarded_cells:
        say(
            f"cells guarded with a leading ' so that a spreadsheet does not run them as formulas: "
            f"{summary.guarded_cells:,} (--verbatim leaves them)"
        )


def _standard_output() -> BinaryIO:
    """Not `sys.stdout.buffer`, which under `python -u` may write only a part of what it is given."""
    return cast(BinaryIO, _Terminal()) if sys.stdout.isatty() else os.fdopen(sys.stdout.fileno(), "wb", closefd=False)


class _Terminal(io.RawIOBase):
    """Shows rows without obeying any control characters in them."""

    def write(self, data: Any) -> int:
        lines = bytes(data).decode(errors="replace").split("\n")
        sys.stdout.write("\n".join("\t".join(map(printable, line.split("\t"))) for line in lines))
        return len(data)
