"""Sample documents with their words coloured by the evidence that each gives."""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from textnb.classifier.explanation import Explanation
from textnb.classifier.text import Classifier
from textnb.evaluation.side_by_side import words_in_order
from textnb.labels import label_name
from textnb.report.markup import Html, joined, tag

_WORDS_SHOWN = 120
_FOR, _AGAINST = "0,114,178", "213,94,0"


def sample(document: Any, label: str, classifiers: Mapping[str, Classifier]) -> Html:
    """Every model weighs the true label against the same rival: the first wrong verdict, if there is one."""
    own = {name: classifier.explain(document) for name, classifier in classifiers.items()}
    guesses = [label_name(each.label) for each in own.values()] + [label_name(each.against) for each in own.values()]
    rival = next(guess for guess in guesses if guess != label)
    rows = []
    for name, classifier in classifiers.items():
        verdict, words = label_name(own[name].label), words_in_order(classifier, document)
        weights = _by_word(classifier.explain(document, label=label, against=rival), words)
        mark = tag("span", f"{verdict} {own[name].probability:.0%}", class_="right" if verdict == label else "wrong")
        rows.append(tag("tr", tag("th", tag("div", name), mark), tag("td", _coloured(words, weights))))
    key = ("for ", tag("span", label, style=_shade(1)), ", and for ", tag("span", rival, style=_shade(-1)))
    return tag(
        "section",
        tag("p", "True label: ", tag("b", label), ". Evidence ", key, "."),
        tag("table", rows),
        class_="sample",
    )


def _by_word(explanation: Explanation, words: list[str]) -> dict[str, float]:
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


def _coloured(words: list[str], weights: Mapping[str, float]) -> Html:
    strongest = max((abs(weight) for weight in weights.values() if math.isfinite(weight)), default=0) or 1
    spans = (
        (tag("span", word, style=_shade(weights[word] / strongest), title=f"{weights[word]:+.2f}"), " ")
        for word in words[:_WORDS_SHOWN]
    )
    return joined(spans, f"... and {len(words) - _WORDS_SHOWN:,} more" if len(words) > _WORDS_SHOWN else "")


def _shade(share: float) -> str:
    return f"background:rgba({_FOR if share > 0 else _AGAINST},{0.55 * min(abs(share), 1):.2f})"
