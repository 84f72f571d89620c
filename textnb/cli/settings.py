"""The options that several commands share. They reach a command under the names that the library uses."""

import re
from collections.abc import Callable
from typing import Any

import click

from textnb.tables.catalogue import TABLE_MODELS, TYPES

Command = Callable[..., Any]

EVENT_MODELS = ("multinomial", "binarized", "bernoulli", "complement")
TEXT_MODELS = ("auto", "hybrid", *EVENT_MODELS)


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Those that the user set, so that each default stands only in the library."""
    return {name: value for name, value in options.items() if value is not None and value is not False and value != ()}


def _priors(context: click.Context, option: click.Parameter, typed: str | None) -> Any:
    if typed is None or typed == "uniform":
        return typed
    try:
        return {label.strip(): float(share) for label, _, share in (pair.rpartition("=") for pair in typed.split(","))}
    except ValueError:
        raise click.BadParameter("give 'uniform', or a probability for each label, as in spam=0.2,ham=0.8.") from None


def _types(context: click.Context, option: click.Parameter, typed: tuple[str, ...]) -> dict[str, str] | None:
    types = {column: kind.strip().lower() for column, _, kind in (pair.rpartition("=") for pair in typed)}
    if "" in types or not set(types.values()) <= set(TYPES):
        raise click.BadParameter(f"give COLUMN=TYPE, where TYPE is one of {', '.join(TYPES)}.")
    return types or None


def _values(context: click.Context, option: click.Parameter, typed: tuple[str, ...]) -> dict[str, list[str]] | None:
    values: dict[str, list[str]] = {}
    for column, _, listed in (pair.partition("=") for pair in typed):
        if not listed:
            raise click.BadParameter("give a column and its values, as in size=small,medium,large.")
        values.setdefault(column, []).extend(re.split("[,，、]", listed))
    return values or None


model_argument = click.argument("model", type=click.Path(dir_okay=False))
model_options = _together(
    click.option(
        "--model",
        type=click.Choice(TEXT_MODELS + TABLE_MODELS, case_sensitive=False),
        metavar="NAME",
        help=f"For text: {', '.join(TEXT_MODELS)}. For tables: {', '.join(TABLE_MODELS)}. The first is the default.",
    ),
    click.option(
        "--alpha",
        type=float,
        metavar="A",
        help="Smooth by adding this to every count. The default is 1. It is not for auto or hybrid.",
    ),
)

table_options = _together(
    click.option(
        "--type",
        "types",
        multiple=True,
        callback=_types,
        metavar="COLUMN=TYPE",
        help=f"Set the type of a table's column: {', '.join(TYPES)}. Repeat it for several columns.",
    ),
    click.option(
        "--values",
        multiple=True,
        callback=_values,
        metavar="COLUMN=A,B",
        help="Declare values that a column can have, even if no row has them. Repeat it for several columns.",
    ),
    click.option(
        "--bins",
        type=int,
        metavar="N",
        help="Cut each column of numbers into at most N ranges, for aode and tan. The default is 5.",
    ),
    click.option(
        "--decimal",
        type=click.Choice([".", ","]),
        help="The decimal mark, for numbers such as 1,234 that can be read in two ways.",
    ),
)

token_options = _together(
    click.option("--simplify", is_flag=True, help="Read Traditional Chinese as Simplified."),
    click.option(
        "--user-words",
        type=click.Path(),
        metavar="FILE",
        help="A file of words to keep whole, one a line, in the format of jieba's dictionaries.",
    ),
    click.option(
        "--stop-words",
        type=click.Path(),
        metavar="FILE",
        help="A file of words to ignore, one a line. Give english or chinese for a built-in list.",
    ),
    click.option("--token-pattern", metavar="REGEX", help="Take the matches of this regular expression as the words."),
)

feature_options = _together(
    click.option("--ngrams", type=int, metavar="N", help="Also count runs of up to N words."),
    click.option(
        "--pieces", is_flag=True, help="Also count pieces of words, which helps with misspellings and word endings."
    ),
    click.option(
        "--min-count", type=int, metavar="N", help="Ignore words and other features that occur fewer than N times."
    ),
    click.option(
        "--max-features", type=int, metavar="N", help="Keep only the N most frequent words and other features."
    ),
)

priors_option = click.option(
    "--priors",
    metavar="SHARES",
    callback=_priors,
    help="How common each label is, as in spam=0.2,ham=0.8, or uniform. By default it is learnt.",
)

scheduler_option = click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Run on the Dask cluster at this address. Its workers must see the same files.",
)

output_options = _together(
    click.option(
        "-o", "--output", required=True, type=click.Path(dir_okay=False), metavar="MODEL", help="The file to write."
    ),
    click.option(
        "--force",
        is_flag=True,
        help="Replace the file even if it is not a model, or is a model that has learnt more since its training.",
    ),
)

report_options = _together(
    click.option(
        "--report",
        type=click.Path(dir_okay=False),
        metavar="FILE.html",
        help="Also write an HTML page of charts to this file.",
    ),
    click.option(
        "--samples/--no-samples",
        default=None,
        help="Say whether the report quotes documents. By default it does, unless they are mail.",
    ),
)
