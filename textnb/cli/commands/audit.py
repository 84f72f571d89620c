from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from textnb.cli.data import Data, data_arguments
from textnb.cli.output import json_option, say, say_json, say_table
from textnb.cli.settings import given, token_options

if TYPE_CHECKING:
    from textnb.evaluation.audit import Audit, Copies


@click.command("audit", short_help="List rows that are probably mislabelled.")
@data_arguments
@click.option(
    "--test",
    multiple=True,
    type=click.Path(),
    metavar="DATA",
    help="Also list the documents that occur in this test set as well.",
)
@click.option(
    "--top",
    type=click.IntRange(0),
    metavar="N",
    help="List at most N findings of each kind. The default is 20, or all with --json.",
)
@token_options
@json_option
def command(data: Data, test: tuple[str, ...], top: int | None, as_json: bool, **options: Any) -> None:
    """List the rows that are probably mislabelled, and copies with different labels.

    \b
    textnb audit train.csv --test test.csv
    """
    from textnb.evaluation.audit import audit

    most = 20 if top is None and not as_json else top
    test_corpus = data._replace(paths=test).corpus(labelled=False) if test else None
    found = audit(data.corpus(), test=test_corpus, top=most, **given(options))
    if as_json:
        say_json(found.to_json())
        return
    _say_suspects(found)
    _say_copies("Texts with more than one label", found, found.conflicts, most)
    if test:
        _say_copies("Texts that are in the test set too", found, found.overlaps, most)


def _say_suspects(found: "Audit") -> None:
    from textnb.evaluation.audit import shown
    from textnb.evaluation.tables import excerpt

    say(found.summary())
    rows = [
        [
            found.place(row),
            shown(label),
            f"{own:.3f}",
            shown(suggested),
            f"{confidence:.3f}",
            words,
            excerpt(found.texts[row]),
        ]
        for row, label, suggested, own, confidence, words in found.suspects
    ]
    if rows:
        say_table(["place", "label", "P", "suggested", "P", "words", "text"], rows, align="<<><><<")


def _say_copies(title: str, found: "Audit", groups: tuple["Copies", ...], most: int | None) -> None:
    from textnb.evaluation.audit import shown
    from textnb.evaluation.tables import excerpt

    say()
    say(f"{title}: {len(groups):,}.")
    for rows, own_labels, test_rows in groups[:most]:
        labels = list(map(shown, own_labels))
        say(excerpt(found.texts[rows[0]]))
        for label, count in Counter(labels).items():
            more = f" and {count - 1:,} more" if count > 1 else ""
            say(f"  {label}: {found.place(rows[labels.index(label)])}{more}")
        if test_rows:
            say(f"  test: {found.place(test_rows[0], test=True)}")
