"""The arguments of every command that reads data."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import click

if TYPE_CHECKING:
    from textnb.files.corpus import Corpus
    from textnb.files.hints import Hints

FORMATS = ("csv", "tsv", "jsonl", "json", "parquet", "excel", "arff", "spacy", "fasttext", "lines", "documents", "mail")

_PARAMETERS = (
    click.option(
        "--text",
        multiple=True,
        metavar="COLUMN",
        help="The column that holds the text, by name or by number from 1. Repeat it for several columns.",
    ),
    click.option("--label", metavar="COLUMN", help="The column that holds the labels, by name or by number from 1."),
    click.option(
        "--encoding",
        metavar="NAME",
        help="The encoding of the files, such as gb18030, big5 or cp1252. By default it is guessed.",
    ),
    click.option(
        "--format",
        metavar="NAME",
        type=click.Choice(FORMATS, case_sensitive=False),
        help=f"The format of the files: {', '.join(FORMATS)}. By default it is detected.",
    ),
    click.option(
        "--header/--no-header", default=None, help="Say whether a row names the columns. By default that is detected."
    ),
    click.option(
        "--separator", metavar="TEXT", help="What stands between cells. A comma, semicolon, tab or | is detected."
    ),
    click.option(
        "--quote",
        metavar="SIGN",
        help='The sign that quotes a cell, if it is not ". Give none if quotes are plain text.',
    ),
    click.option(
        "--multi-label/--no-multi-label",
        default=None,
        help="Say whether a document may have several labels, as in a|b or columns of 0 and 1. Lists are detected.",
    ),
)


class Data(NamedTuple):
    paths: tuple[str, ...]
    text: tuple[str, ...] = ()
    label: str | None = None
    encoding: str | None = None
    format: str | None = None
    header: bool | None = None
    separator: str | None = None
    quote: str | None = None
    multi_label: bool | None = None

    def corpus(self, *, labelled: bool = True, hints: "Hints | None" = None) -> "Corpus":
        from textnb.files.corpus import Corpus

        return Corpus(**self._asdict(), labelled=labelled, hints=hints)


def data_arguments(command: Callable[..., Any], *, required: bool = True) -> Callable[..., Any]:
    """Adds DATA... and the options for reading it, which reach the command as one argument, `data`."""

    @functools.wraps(command)
    def with_data(*arguments: Any, **options: Any) -> Any:
        data = Data(*(options.pop(name) for name in Data._fields))
        return command(*arguments, data=data, **options)

    for parameter in reversed(_PARAMETERS):
        parameter(with_data)
    metavar = "DATA..." if required else "[DATA...]"
    click.argument("paths", metavar=metavar, nargs=-1, required=required, type=click.Path(allow_dash=True))(with_data)
    return with_data
