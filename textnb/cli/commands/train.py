import contextlib
from typing import Any

import click

from textnb.cli.data import Data, data_arguments
from textnb.cli.output import note
from textnb.cli.progress import progress
from textnb.cli.settings import (
    feature_options,
    given,
    model_options,
    output_options,
    priors_option,
    scheduler_option,
    table_options,
    token_options,
)
from textnb.errors import TextnbError


@click.command("train", short_help="Learn a model from labelled documents or rows.")
@data_arguments
@output_options
@model_options
@priors_option
@feature_options
@token_options
@table_options
@click.option(
    "--unlabelled",
    multiple=True,
    type=click.Path(),
    metavar="DATA",
    help="Learn from these documents too, if that helps.",
)
@scheduler_option
def command(
    data: Data, output: str, force: bool, unlabelled: tuple[str, ...], scheduler: str | None, **options: Any
) -> None:
    """Learn a model from labelled documents, or from the rows of a table.

    \b
    textnb train messages.csv -o spam.textnb
    textnb train news/ -o news.textnb --model complement --ngrams 2
    textnb train cars.csv -o cars.textnb --model tan --type doors=category
    """
    from textnb.files.atomic import is_among
    from textnb.files.model_file import check_replaceable
    from textnb.training.train import train

    if is_among(output, data.paths + unlabelled):
        raise TextnbError(f"{output} is an input; give -o another file")
    check_replaceable(output, force=force)  # before the work, as well as after it
    corpus = data.corpus()
    others = Data(unlabelled, (), None, data.encoding, None, None).corpus(labelled=False) if unlabelled else None
    doing = "trying the unlabelled documents" if others else "training"
    with contextlib.nullcontext() if scheduler else progress(others or corpus, doing):
        classifier = train(corpus, unlabelled=others, scheduler=scheduler, **given(options))
    classifier.save(output, force=force)
    note(f"wrote {output}: {classifier.describe()}")
