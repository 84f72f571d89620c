import logging
import sys

import click

from textnb.cli.data import Data, data_arguments
from textnb.cli.output import note, say
from textnb.cli.progress import progress


@click.command("review")
@data_arguments
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False),
    metavar="ANSWERS",
    help="A .csv, .tsv or .jsonl file for your answers. If it exists, the review goes on from there.",
)
@click.option(
    "--model", type=click.Path(dir_okay=False), metavar="MODEL", help="Start from this model. Its file is not changed."
)
@click.option(
    "--label-names", default="", metavar="A,B,C", help="The labels to offer at first. You can add more on the page."
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="The port to serve the page on. By default any free one is taken.",
)
def command(data: Data, output: str, model: str | None, label_names: str, port: int) -> None:
    """Label documents in a browser while the model learns.

    It prints the address to open, which works on this machine alone. Ctrl-C stops it.

    \b
    textnb review posts.csv -o answers.csv --label-names praise,complaint,question
    textnb review posts.csv -o answers.csv --model posts.textnb
    """
    from textnb.review.session import Session
    from textnb.review.web import Server

    corpus = data._replace(multi_label=None).corpus(labelled=False)
    names = [name for name in label_names.replace("，", ",").split(",") if name.strip()]
    with progress(corpus, "reading"):
        session = Session(
            corpus, output, model=model, label_names=names, multi_label=bool(data.multi_label), options=_reading(data)
        )
    with session:
        server = Server(session, port)
        logging.getLogger("textnb").setLevel(logging.ERROR)  # from here on, the page speaks
        sys.setswitchinterval(0.0005)  # so that a key press does not wait for the thread that learns
        note("open this address, and press Ctrl-C here to stop:")
        say(server.address)
        sys.stdout.flush()
        server.run()
    note(f"your answers are in {output}; the same command takes up where you left off")


def _reading(data: Data) -> list[str]:
    """The options for reading DATA, as they would be typed."""
    words = []
    for name, value in data._replace(paths=(), multi_label=None)._asdict().items():
        if isinstance(value, bool):
            words.append(f"--{name}" if value else f"--no-{name}")
        elif value is not None:
            words += [f"--{name}={each}" for each in (value if isinstance(value, tuple) else [value])]
    return words
