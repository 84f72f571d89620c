"""Sample documents with their words coloured by the evidence that each gives."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from textnb.classifier.base import BaseClassifier
from textnb.classifier.explanation import Explanation
from textnb.evaluation.side_by_side import words_in_order
from textnb.labels import label_name
from textnb.report.markup import Html, tag
from textnb.text.spans import spans

_CHARACTERS_SHOWN = 700
_FOR, _AGAINST = "0,114,178", "213,94,0"


def sample(document: Any, truth: Sequence[str], classifiers: Mapping[str, BaseClassifier]) -> Html:
    """Every model weighs the same label against the same rival. `truth` has the names of the document's labels."""
    found = {name: classifier.classify([document]) for name, classifier in classifiers.items()}
    verdicts = {name: [own.labels.names[code] for code in own.given] for name, own in found.items()}
    label, rival = _at_issue(document, truth, list(verdicts.values()), classifiers)
    rows = []
    for name, classifier in classifiers.items():
        explanation = classifier.explain(document, label=label, against=rival)
        weights = weights_by_word(explanation, words_in_order(classifier, document))
        verdict, is_right = (
            f"{_listed(verdicts[name])} {found[name].confidence[0]:.0%}",
            set(verdicts[name]) == set(truth),
        )
        mark = tag("span", verdict, class_="right" if is_right else "wrong")
        rows.append(tag("tr", tag("th", tag("div", name), mark), tag("td", _coloured(classifier, document, weights))))
    ours, theirs = explanation.sides
    key = ("for ", tag("span", ours, style=_shade(1)), ", and for ", tag("span", theirs, style=_shade(-1)))
    opening = "True labels: " if len(truth) > 1 else "True label: "
    return tag(
        "section",
        tag("p", opening, tag("b", _listed(truth)), ". Evidence ", key, "."),
        tag("table", rows),
        class_="sample",
    )


def _at_issue(
    document: Any, truth: Sequence[str], verdicts: Sequence[Sequence[str]], classifiers: Mapping[str, BaseClassifier]
) -> tuple[str, str | None]:
    """The true label and the first wrong verdict; with several labels, the first that a model got wrong, and None."""
    own = [classifier.explain(document) for classifier in classifiers.values()]
    if own[0].against is None:
        disputed = [name for given in verdicts for name in sorted({*given} ^ {*truth})]
        known = (name for name in (*disputed, *truth) if all(name in each.labels for each in classifiers.values()))
        return next(known, label_name(own[0].label)), None
    guesses = [label_name(each.label) for each in own] + [label_name(each.against) for each in own]
    return truth[0], next(guess for guess in guesses if guess != truth[0])


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names) or "(none)"


def weights_by_word(explanation: Explanation, words: list[str]) -> dict[str, float]:
    """What one occurrence of each word adds. An n-gram or a piece is shared among the words that it came from."""
    times, totals = Counter(words), dict.fromkeys(words, 0.0)
    for feature, _, weight in explanation.words:
        parts = [feature] if feature in times else _holding(feature, times)
        for part in parts:
            totals[part] += weight / len(parts)
    return {word: total / times[word] for word, total in totals.items()}


def _holding(feature: str, words: Collection[str]) -> list[str]:
    if not feature.startswith("~") or " " in feature:
        return [part for part in feature.split(" ") if part in words]
    field, _, piece = feature[1:].rpartition(":")
    return [word for word in words if word.startswith(field) and piece in f"<{word.rpartition(':')[2]}>"]


def _coloured(classifier: BaseClassifier, document: Any, weights: Mapping[str, float]) -> Iterator[Html]:
    """Each field as it was written. Where tokens overlap, as pairs of kana do, a character has their mean weight."""
    strongest = max((abs(weight) for weight in weights.values() if math.isfinite(weight)), default=0) or 1

    def coloured(written: str, words: list[str]) -> str:
        known = [word for word in words if word in weights]  # the last word may have been cut short
        if not known:
            return written
        share = sum(weights[word] for word in known) / len(known) / strongest
        title = ", ".join(f"{word} {weights[word]:+.2f}" for word in known)
        return tag("span", written, style=_shade(share), title=title)

    tokenizer, fields = classifier.reading(document)
    for field, text in fields.items():
        prefix = f"{field}:" if field else ""
        shown = spans(text[:_CHARACTERS_SHOWN], tokenizer)
        parts = [coloured(written, [prefix + token for token in tokens]) for written, tokens in shown]
        if len(text) > _CHARACTERS_SHOWN:
            parts.append(f" ... and {len(text) - _CHARACTERS_SHOWN:,} more characters")
        yield tag("div", [tag("b", prefix), " "] if field else [], tag("bdi", parts))


def _shade(share: float) -> str:
    return f"background:rgba({_FOR if share > 0 else _AGAINST},{0.55 * min(abs(share), 1):.2f})"
