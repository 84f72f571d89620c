import click

from textnb.cli.output import note
from textnb.cli.settings import output_options


@click.command("merge", short_help="Join models into one.")
@click.argument("models", metavar="MODEL...", nargs=-1, required=True, type=click.Path(dir_okay=False))
@output_options
def command(models: tuple[str, ...], output: str, force: bool) -> None:
    """Join models into the one that training on all their documents would give.

    The counts are exact. An auto model fits its blend again if they have changed much.

    \b
    textnb merge january.textnb february.textnb -o winter.textnb
    """
    from textnb.classifier.loading import merge

    note(f"wrote {output}: {merge(models, output, force=force).describe()}")
