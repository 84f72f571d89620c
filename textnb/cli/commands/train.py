import contextlib
import functools
import re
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
@functools.partial(data_arguments, required=False)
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
    help="Also learn from these documents, which have no labels. They are used only if they help.",
)
@click.option(
    "--teacher",
    is_flag=True,
    help="Let a pretrained language model guess the labels of the unlabelled documents. It is downloaded once.",
)
@click.option(
    "--encoder",
    metavar="NAME",
    help="Use this sentence encoder as the teacher: its name on huggingface.co, or a folder.",
)
@click.option(
    "--label-names",
    metavar="A,B,C",
    help="If you have no labelled DATA, let the teacher start from the names of the labels.",
)
@scheduler_option
def command(
    data: Data,
    output: str,
    force: bool,
    unlabelled: tuple[str, ...],
    teacher: bool,
    encoder: str | None,
    label_names: str | None,
    scheduler: str | None,
    **options: Any,
) -> None:
    """Learn a model from labelled documents, or from the rows of a table.

    \b
    textnb train messages.csv -o spam.textnb
    textnb train news/ -o news.textnb --model complement --ngrams 2
    textnb train cars.csv -o cars.textnb --model tan --type doors=category
    textnb train few.csv --unlabelled many.csv --teacher -o topics.textnb
    textnb train --label-names sport,food --unlabelled many.csv --teacher -o topics.textnb
    """
    from textnb.files.atomic import is_among
    from textnb.files.model_file import check_replaceable
    from textnb.training.train import train

    if not data.paths and label_names is None:
        raise click.UsageError("Missing argument 'DATA...'. With no labelled rows, give --label-names.")
    if is_among(output, data.paths + unlabelled):
        raise TextnbError(f"{output} is an input; give -o another file")
    check_replaceable(output, force=force)  # before the work, as well as after it
    corpus = data.corpus() if data.paths else None
    # The options for reading are about DATA, if there is any.
    reading = Data(unlabelled, encoding=data.encoding) if corpus else data._replace(paths=unlabelled)
    others = reading.corpus(labelled=False) if unlabelled else None
    names = None if label_names is None else [name.strip() for name in re.split("[,，]", label_names)]
    watched, doing = (others, "trying the unlabelled documents") if others else (corpus, "training")
    with progress(watched, doing) if watched and not scheduler else contextlib.nullcontext() as advance:
        classifier = train(
            corpus,
            unlabelled=others,
            teacher=teacher,
            encoder=encoder,
            label_names=names,
            progress=advance,
            scheduler=scheduler,
            **given(options),
        )
    classifier.save(output, force=force)
    note(f"wrote {output}: {classifier.describe()}")
