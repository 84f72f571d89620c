import click

from textnb.cli.data import Data, data_arguments
from textnb.cli.output import note
from textnb.cli.progress import progress
from textnb.cli.settings import model_argument


@click.command("calibrate", short_help="Tune a model to labelled documents, without learning them.")
@model_argument
@data_arguments
def command(model: str, data: Data) -> None:
    """Tune an auto or hybrid model to labelled documents, without learning them.

    Use it when your texts have changed, or when `label --precision` asks for it. Give at least 100 documents, drawn at
    random. They may be ones that the model has learnt, unless it is a hybrid or was trained with --unlabelled.

    \b
    textnb calibrate spam.textnb january.csv february.csv
    """

    from textnb.classifier.loading import updating

    with updating(model) as classifier:
        corpus = data.corpus()
        with progress(corpus, "calibrating"):
            classifier.calibrate(corpus)
    facts = classifier.summary()
    if classifier.multi_label:
        note(f"updated {model}: its cut-off is {facts['cut_off']}")
        return
    judged, accuracy = facts["held_out_documents"], facts["held_out_accuracy"] or 0
    note(f"updated {model}" + f": {accuracy:.1%} right on {judged:,} held-out documents" * (judged > 0))
