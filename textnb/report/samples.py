"""Sample documents with their words coloured by the evidence that each gives."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from textnb.classifier.base import BaseClassifier
from textnb.classifier.explanation import Explanation
from textnb.evaluation.side_by_side import words_in_order
from textnb.labels import label_name
from textnb.report.markup import Html, tag
from textnb.text.spans import spans

_CHARACTERS_SHOWN = 700
_FOR, _AGAINST = "0,114,178", "213,94,0"


def sample(document: Any, label: str, classifiers: Mapping[str, BaseClassifier]) -> Html:
    """Every model weighs the true label against the same rival: the first wrong verdict, if there is one."""
    own = {name: classifier.explain(document) for name, classifier in classifiers.items()}
    guesses = [label_name(each.label) for each in own.values()] + [label_name(each.against) for each in own.values()]
    rival = next(guess for guess in guesses if guess != label)
    rows = []
    for name, classifier in classifiers.items():
        verdict, words = label_name(own[name].label), words_in_order(classifier, document)
        weights = _by_word(classifier.explain(document, label=label, against=rival), words)
        mark = tag("span", f"{verdict} {own[name].probability:.0%}", class_="right" if verdict == label else "wrong")
        rows.append(tag("tr", tag("th", tag("div", name), mark), tag("td", _coloured(classifier, document, weights))))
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
