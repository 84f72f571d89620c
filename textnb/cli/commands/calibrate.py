import click

from textnb.cli.data import Data, data_arguments
from textnb.cli.output import note
from textnb.cli.progress import progress
from textnb.cli.settings import model_argument


@click.command("calibrate", short_help="Fit the blend and the precision thresholds again.")
@model_argument
@data_arguments
def command(model: str, data: Data) -> None:
    """Fit the blend of an auto or hybrid model again, after it has learnt much or the texts have drifted.

    The documents are not learnt. Those that the model has learnt already are fine: each is judged without itself.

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
