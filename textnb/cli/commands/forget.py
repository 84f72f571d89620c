import click

from textnb.cli.data import Data, data_arguments
from textnb.cli.output import note
from textnb.cli.progress import progress
from textnb.cli.settings import model_argument


@click.command("forget")
@model_argument
@data_arguments
def command(model: str, data: Data) -> None:
    """Take labelled documents back out of a model, exactly.

    If any of them was never learnt with its label, nothing changes.

    \b
    textnb forget spam.textnb mislabelled.csv
    """

    from textnb.classifier.loading import updating

    with updating(model) as classifier:
        corpus = data.corpus()
        with progress(corpus, "forgetting"):
            classifier.forget(corpus)
    note(f"updated {model}: {classifier.describe()}")
