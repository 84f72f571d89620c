import click

from textnb.cli.output import note
from textnb.cli.settings import output_options


@click.command("merge", short_help="Join models into one.")
@click.argument("models", metavar="MODEL...", nargs=-1, required=True, type=click.Path(dir_okay=False))
@output_options
def command(models: tuple[str, ...], output: str, force: bool) -> None:
    """Join models that were trained with the same settings into one.

    The counts are exactly those of training on all their documents. An auto model may then be a little less accurate
    than one trained on them at once; `textnb calibrate` makes up for that.

    \b
    textnb merge january.textnb february.textnb -o winter.textnb
    """
    from textnb.classifier.loading import merge

    note(f"wrote {output}: {merge(models, output, force=force).describe()}")
