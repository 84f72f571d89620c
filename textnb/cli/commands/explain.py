from typing import TYPE_CHECKING, Any

import click

from textnb.cli.output import json_option, say, say_json, say_table
from textnb.cli.settings import given, model_options, table_options
from textnb.cli.steps import say_derivation
from textnb.errors import TextnbError

if TYPE_CHECKING:
    from textnb.classifier.base import BaseClassifier
    from textnb.classifier.explanation import Explanation


@click.command("explain", short_help="Show what each word adds to a decision.")
@click.argument("source", metavar="MODEL", type=click.Path(dir_okay=False))
@click.argument("text", nargs=-1, required=True)
@click.option("--steps", is_flag=True, help="Work through Bayes' rule step by step, with the counts.")
@click.option("--for", "label", metavar="LABEL", help="The label to explain. The default is the best.")
@click.option("--against", metavar="LABEL", help="The label to weigh it against. The default is the next best.")
@click.option(
    "--top", default=20, type=click.IntRange(1), metavar="N", help="List the N strongest words, and add up the rest."
)
@json_option
@model_options
@table_options
def command(
    source: str,
    text: tuple[str, ...],
    steps: bool,
    label: str | None,
    against: str | None,
    top: int,
    as_json: bool,
    **options: Any,
) -> None:
    """Show the prior and what each word or cell adds, which sum to the decision.

    Give a table's row as COLUMN=VALUE for each column. In place of MODEL you may give a small labelled file, which is
    learnt on the spot with the options from --model on.

    \b
    textnb explain spam.textnb "Claim your free prize"
    textnb explain cars.csv doors=4 safety=high --steps --alpha 0
    """
    if steps and (label or against):
        raise click.UsageError("--steps shows every label, so it takes neither --for nor --against.")
    classifier = _opened(source, given(options), steps=steps)
    documents = classifier.parse(text)
    if len(documents) > 1:
        documents = classifier.parse([" ".join(text)])
    if steps:
        derivation = classifier.steps(documents[0], most=top)
        say_json(derivation.to_json()) if as_json else say_derivation(derivation)
    elif as_json:
        say_json(classifier.explain(documents[0], label=label, against=against).to_json())
    else:
        given_labels = classifier.classify(documents).predicted[0] if classifier.multi_label and not label else []
        for number, each in enumerate(given_labels or [label]):
            if number:
                say()
            _say(classifier.explain(documents[0], label=each, against=against), top)


def _opened(source: str, options: dict[str, Any], *, steps: bool) -> "BaseClassifier":
    from textnb.classifier.loading import load
    from textnb.files.model_file import NotAModelError

    try:
        classifier = load(source)
    except NotAModelError:
        if source.endswith(".textnb"):
            raise
        from textnb.classifier.choosing import classifier_for
        from textnb.files.corpus import Corpus

        corpus, text_model = Corpus(source), "multinomial" if steps or "alpha" in options else "auto"
        return classifier_for(corpus, options, text_model=text_model).fit(corpus)
    if options:
        raise TextnbError(
            f"{source} is already trained, so its {min(options)} cannot be set; give the data in its place"
        )
    return classifier


def _say(explanation: "Explanation", top: int) -> None:
    (label, against), words = explanation.sides, explanation.words
    terms: list[tuple[str, object, float]] = [("(prior)", "", explanation.prior)]
    terms += [(word.feature, word.occurrences, word.weight) for word in words[:top]]
    if rest := words[top:]:
        terms.append((f"({len(rest)} more)", "", sum(word.weight for word in rest)))
    if explanation.absent is not None:
        terms.append(("(absent words)", "", explanation.absent))
    terms.append(("(sum)", "", explanation.score))
    say(f"{label}: probability {explanation.probability:.4f}{', unsure' * explanation.unsure}")
    say()
    say_table(
        ["evidence", "times", f"log odds against {against}", "favours"],
        [
            [name, times, f"{weight:+.4f}", label if weight > 0 else against if weight < 0 else ""]
            for name, times, weight in terms
        ],
        align="<>><",
    )
    if unknown := explanation.unknown:
        say()
        say(f"Never seen in training: {' '.join(unknown[:top])}{' ...' * (len(unknown) > top)}")
