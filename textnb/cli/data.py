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
    click.option("--text", multiple=True, metavar="COLUMN", help="A text column, by name or number. Repeatable."),
    click.option("--label", metavar="COLUMN", help="The label column, by name or number."),
    click.option("--encoding", metavar="NAME", help="Such as gb18030, big5 or cp1252. Found if not given."),
    click.option(
        "--format",
        metavar="NAME",
        type=click.Choice(FORMATS, case_sensitive=False),
        help=f"One of {', '.join(FORMATS)}. Found if not given.",
    ),
    click.option("--header/--no-header", default=None, help="Whether a row names the columns. Found if not given."),
    click.option("--separator", metavar="TEXT", help="What stands between cells, if not a comma, semicolon, tab or |."),
    click.option("--quote", metavar="SIGN", help='The sign around cells, if not ", or none.'),
    click.option(
        "--multi-label/--no-multi-label",
        default=None,
        help="Whether a document may have several labels, such as a|b or columns of flags. Found if they are lists.",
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
