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
    click.option("--alpha", type=float, metavar="A", help="Added to every count of a named model. The default is 1."),
)

table_options = _together(
    click.option(
        "--type",
        "types",
        multiple=True,
        callback=_types,
        metavar="COLUMN=TYPE",
        help=f"A table column's type: {', '.join(TYPES)}. Found if not given. Repeatable.",
    ),
    click.option(
        "--values",
        multiple=True,
        callback=_values,
        metavar="COLUMN=A,B",
        help="Values that a column can have, even if no row does. Repeatable.",
    ),
    click.option("--bins", type=int, metavar="N", help="For numbers in aode and tan. The default is 5."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if the numbers leave it open."),
)

token_options = _together(
    click.option("--simplify", is_flag=True, help="Read Traditional Chinese as Simplified."),
    click.option(
        "--user-words",
        type=click.Path(),
        metavar="FILE",
        help="Words to keep whole, in the format of jieba's dictionaries.",
    ),
    click.option(
        "--stop-words", type=click.Path(), metavar="FILE", help="Words to drop, one a line; or 'english' or 'chinese'."
    ),
    click.option("--token-pattern", metavar="REGEX", help="Take the matches of this as the tokens."),
)

feature_options = _together(
    click.option("--ngrams", type=int, metavar="N", help="Also count runs of up to N words."),
    click.option("--pieces", is_flag=True, help="Also count pieces of words."),
    click.option("--min-count", type=int, metavar="N", help="Drop features that occur fewer times."),
    click.option("--max-features", type=int, metavar="N", help="Keep only the most frequent features."),
)

priors_option = click.option(
    "--priors", metavar="SHARES", callback=_priors, help="'uniform', or as in spam=0.2,ham=0.8. Learnt if not given."
)

scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, whose workers can read the same files."
)

output_options = _together(
    click.option(
        "-o", "--output", required=True, type=click.Path(dir_okay=False), metavar="MODEL", help="The file to write."
    ),
    click.option("--force", is_flag=True, help="Replace a file that is not a model, or a model that has learnt more."),
)

report_options = _together(
    click.option("--report", type=click.Path(dir_okay=False), metavar="FILE.html", help="Also write a page of charts."),
    click.option(
        "--samples/--no-samples", default=None, help="Show documents on that page. Mail is left out unless asked for."
    ),
)
