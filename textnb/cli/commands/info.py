from typing import Any

import click

from textnb.cli.output import json_option, say, say_json, say_table
from textnb.cli.settings import given, model_argument


@click.command("info", short_help="Show a model's settings, labels and telling words.")
@model_argument
@click.option("--top", default=10, type=click.IntRange(0), metavar="N", help="List N words for each label.")
@json_option
def command(model: str, top: int, as_json: bool) -> None:
    """Show a model's settings, its labels and their most telling words.

    \b
    textnb info spam.textnb
    """
    from textnb.classifier.loading import load

    classifier = load(model)
    facts, words = classifier.summary(), classifier.telling_words(top)
    if as_json:
        say_json(facts | {"telling_words": words})
        return
    say(classifier.describe())
    sizes = facts.pop("labels")
    if columns := facts.pop("columns", None):
        facts = {name: fact for name, fact in facts.items() if _bears_on(name, columns)}
    for name, fact in given(facts).items():
        if name not in ("model", "documents", "features") and fact not in ([], {}):
            shown = len(fact) if name.endswith("_words") else ", ".join(fact) if isinstance(fact, list) else fact
            say(f"{name.replace('_', ' ')}: {shown}")
    if columns:
        say()
        say_table(
            ["column", "type", "values"], (_column(name, **about) for name, about in columns.items()), align="<<<"
        )
    say()
    gap, *header = (", ", "rows", "most telling values") if columns else (" ", "documents", "most telling words")
    if any(size % 1 for size in sizes.values()):
        header[0] = "weight"
    rows = ([label, f"{size:,}", gap.join(words[label])] for label, size in sizes.items())
    say_table(["label", *header], rows, align="<><")


def _bears_on(setting: str, columns: dict[str, dict[str, Any]]) -> bool:
    """The table of columns shows their values and bins."""
    has_text = any(about["type"] == "text" for about in columns.values())
    counts = has_text or any(about.keys() & {"values", "bins"} for about in columns.values())
    return {"values": False, "bins": False, "ngrams": has_text, "alpha": counts}.get(setting, True)


def _column(name: str, **about: Any) -> list[str]:
    values = about.get("values") or about.get("bins") or []
    listed = ", ".join(values[:8]) + f" and {len(values) - 8:,} more" * (len(values) > 8)
    return [name, about["type"] + f", given {about.get('parent')}" * ("parent" in about), listed]
