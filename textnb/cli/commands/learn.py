import click

from textnb.cli.data import Data, data_arguments
from textnb.cli.output import note
from textnb.cli.progress import progress
from textnb.cli.settings import model_argument


@click.command("learn")
@model_argument
@data_arguments
def command(model: str, data: Data) -> None:
    """Add labelled documents to a model. New words and labels are welcome.

    \b
    textnb learn spam.textnb today.csv
    """

    from textnb.classifier.loading import updating

    with updating(model) as classifier:
        corpus, known = data.corpus(), classifier.labels
        with progress(corpus, "learning"):
            classifier.partial_fit(corpus)
    if new := [name for name in classifier.labels.names if name not in known]:
        note(f"new labels: {', '.join(new)}")
    note(f"updated {model}: {classifier.describe()}")
