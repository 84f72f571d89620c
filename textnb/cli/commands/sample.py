from typing import Any

import click

from textnb.cli.data import Data, data_arguments
from textnb.cli.output import note
from textnb.cli.progress import progress
from textnb.cli.settings import given


@click.command("sample")
@data_arguments
@click.option(
    "-o", "--output", required=True, type=click.Path(dir_okay=False), metavar="SHEET", help="The file to write."
)
@click.option("--rows", type=int, metavar="N", help="How many rows the sheet gets. The default is 300.")
@click.option(
    "--known",
    multiple=True,
    type=click.Path(),
    metavar="DATA",
    help="Do not draw the texts in this file, which have labels already. Repeat it for several files.",
)
@click.option("--seed", type=click.IntRange(0), metavar="N", help="Draw the same rows whenever this number is given.")
@click.option(
    "--verbatim",
    is_flag=True,
    help="In CSV and TSV, do not put a ' before cells that a spreadsheet would run as formulas.",
)
@click.option("--force", is_flag=True, help="Replace SHEET if it exists and has no answers.")
def command(data: Data, output: str, **options: Any) -> None:
    """Draw random rows for a person to label.

    Give the filled sheet to `train`, or to `label --checked` to measure a model that has not learnt it.

    \b
    textnb sample posts.csv -o first.xlsx --rows 400
    textnb sample posts.csv -o check.xlsx --known first.xlsx
    """
    from textnb.labelling.sheet import sample

    corpus = data.corpus(labelled=False)
    with progress(corpus, "sampling"):
        rows = sample(corpus, output, **given(options))
    note(f"wrote {output}: {rows:,} of {corpus.rows_read:,} rows; fill in its label column from the top, skipping none")
