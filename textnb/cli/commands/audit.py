from typing import TYPE_CHECKING, Any

import click

from textnb.cli.data import Data, data_arguments
from textnb.cli.output import json_option, say, say_json, say_table
from textnb.cli.settings import given, token_options

if TYPE_CHECKING:
    from textnb.evaluation.audit import Audit, Copies
    from textnb.files.held import Held

_EXCERPT = 60


@click.command("audit", short_help="List rows that are probably mislabelled.")
@data_arguments
@click.option(
    "--test", multiple=True, type=click.Path(), metavar="DATA", help="List the documents that are in this test set too."
)
@click.option("--top", type=click.IntRange(0), metavar="N", help="List N of each finding: 20, or with --json all.")
@token_options
@json_option
def command(data: Data, test: tuple[str, ...], top: int | None, as_json: bool, **options: Any) -> None:
    """List the rows that are probably mislabelled, and copies with different labels.

    \b
    textnb audit train.csv --test test.csv
    """
    from textnb.evaluation.audit import audit
    from textnb.files.held import Held

    corpus = data.corpus()
    ours = Held(corpus)
    theirs = Held(data._replace(paths=test).corpus(labelled=False, hints=corpus.hints)) if test else None
    most = top if top is not None else len(ours.labels) if as_json else 20
    found = audit(ours.documents, ours.labels, test=theirs.documents if theirs else None, top=most, **given(options))
    if as_json:
        say_json(
            found.to_json() | {"suspects": [it._asdict() | {"place": ours.place(it.row)} for it in found.suspects]}
        )
        return
    _say_suspects(found, ours)
    _say_copies("Texts with more than one label", found.conflicts, most, ours, None)
    if theirs:
        _say_copies("Texts that are in the test set too", found.overlaps, most, ours, theirs)


def _say_suspects(found: "Audit", ours: "Held") -> None:
    say(f"Another label is likelier for {found.doubted:,} of {found.documents:,} documents.")
    rows = [
        [ours.place(row), label, f"{probability:.3f}", suggested, f"{confidence:.3f}", words, _excerpt(ours, row)]
        for row, label, suggested, probability, confidence, words in found.suspects
    ]
    if rows:
        say_table(["place", "label", "P", "suggested", "P", "words", "text"], rows, align="<<><><<")


def _say_copies(title: str, groups: tuple["Copies", ...], most: int, ours: "Held", theirs: "Held | None") -> None:
    say()
    say(f"{title}: {len(groups):,}.")
    for copies in groups[:most]:
        say(_excerpt(ours, copies.rows[0]))
        for label, row in dict(zip(reversed(copies.labels), reversed(copies.rows), strict=True)).items():
            more = copies.labels.count(label) - 1
            say(f"  {label}: {ours.place(row)}" + f" and {more:,} more" * (more > 0))
        if theirs:
            say(f"  test: {theirs.place(copies.test_rows[0])}")


def _excerpt(held: "Held", row: int) -> str:
    [document] = held.documents[row : row + 1].to_pylist()
    whole = " ".join(filter(None, document.values())) if isinstance(document, dict) else document or ""
    text = " ".join(whole[: 20 * _EXCERPT].split())
    return text[:_EXCERPT] + "…" * (len(text) > _EXCERPT)
