import sys
from typing import TYPE_CHECKING, Any

import click

from textnb.cli.documents import piped_lines
from textnb.cli.output import json_option, say_json
from textnb.cli.settings import model_argument
from textnb.support.terminal import printable

if TYPE_CHECKING:
    from textnb.classifier.predictions import Predictions


@click.command("classify", short_help="Give the label of each text.")
@model_argument
@click.argument("texts", metavar="[TEXT...]", nargs=-1)
@click.option(
    "--encoding", default="utf-8", metavar="NAME", help="The encoding of standard input. The default is utf-8."
)
@json_option
def command(model: str, texts: tuple[str, ...], encoding: str, as_json: bool) -> None:
    """Give the label and its probability for each text, or for each line of standard input.

    A text with no known word is marked unsure. For a table's row, or several text columns, give COLUMN=VALUE for each.

    \b
    textnb classify spam.textnb "Claim your free prize" "Lunch at noon?"
    textnb classify cars.textnb doors=4 safety=high
    """
    from textnb.classifier.loading import load
    from textnb.files.decoding import codec_name

    classifier = load(model)
    piped = (classifier.parse_lines(lines) for lines in piped_lines(codec_name(encoding)))
    for documents in [classifier.parse(texts)] if texts else piped:
        _say(classifier.classify(documents, probabilities=as_json), classifier.labels.names)
        sys.stdout.flush()


def _say(found: "Predictions", names: tuple[str, ...]) -> None:
    from textnb.label_sets import LABEL_JOINER, as_lists

    if found.probabilities is None:
        names = tuple(map(printable, names))
    predicted: list[Any] = [names[best] for best in found.best.tolist()]
    if found.chosen is not None:
        lists = as_lists(names, found.chosen)
        predicted = list(map(LABEL_JOINER.join, lists)) if found.probabilities is None else lists
    rows = zip(predicted, found.confidence.tolist(), found.unsure.tolist(), strict=True)
    if found.probabilities is None:
        endings = "\n", "\tunsure\n"
        sys.stdout.write("".join(f"{best}\t{confidence:.4f}{endings[unsure]}" for best, confidence, unsure in rows))
        return
    for (best, confidence, unsure), row in zip(rows, found.probabilities.tolist(), strict=True):
        probabilities = dict(zip(names, row, strict=True))
        say_json({"predicted": best, "confidence": confidence, "unsure": unsure, "probabilities": probabilities})
