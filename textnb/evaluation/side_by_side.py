"""One text, word by word, under each event model."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from textnb.classifier.base import BaseClassifier
from textnb.classifier.explanation import Explanation
from textnb.evaluation.tables import Block, Table
from textnb.labels import label_name
from textnb.models.catalogue import EVENT_MODELS
from textnb.models.events.binarized import presence
from textnb.text.strings import Strings

_LESSONS = {
    "multinomial": "a repeated word counts each time",
    "binarized": "a repeated word counts once, and absent words say nothing",
    "bernoulli": "a repeated word counts once, and every absent word is evidence too",
    "complement": "as multinomial, but weighed by the other labels, with equal priors",
}


@dataclass(frozen=True)
class SideBySide:
    """Every model weighs the same two labels, so that their columns can be compared."""

    words: tuple[str, ...]  # in the text's order, with repeats
    explanations: dict[str, Explanation]
    verdicts: dict[str, tuple[str, float]]  # each model's best label and its probability

    @classmethod
    def of(cls, classifiers: Mapping[str, BaseClassifier], document: Any) -> "SideBySide":
        if isinstance(document, str):
            [document] = next(iter(classifiers.values())).parse_lines([document])
        own = {name: classifier.explain(document) for name, classifier in classifiers.items()}
        first = next(iter(own.values()))
        rivals = (other.label for other in own.values() if other.label != first.label)
        against = None if first.against is None else next(rivals, first.against)
        return cls(
            tuple(words_in_order(next(iter(classifiers.values())), document)),
            {name: each.explain(document, label=first.label, against=against) for name, each in classifiers.items()},
            {name: (label_name(explanation.label), explanation.probability) for name, explanation in own.items()},
        )

    def blocks(self) -> list[Block]:
        first = next(iter(self.explanations.values()))
        sides = "+ favours {}, - favours {}".format(*first.sides)
        lessons = [f"{name}: {_LESSONS[name]}." for name in self.explanations]
        return [f"The text word by word, in log odds with alpha 1 ({sides}):", self.table(), "", *lessons]

    def to_json(self) -> dict[str, Any]:
        return {
            name: explanation.to_json() | dict(zip(("predicted", "confidence"), self.verdicts[name], strict=True))
            for name, explanation in self.explanations.items()
        }

    def table(self) -> Table:
        explanations = self.explanations.values()
        weights = [{word.feature: word.weight for word in explanation.words} for explanation in explanations]
        rows = [["(prior)", "", *(f"{explanation.prior:+.2f}" for explanation in explanations)]]
        for word, times in Counter(self.words).items():
            cells = (_working(name, own.get(word), times) for name, own in zip(self.explanations, weights, strict=True))
            rows.append([word, str(times), *cells])
        rows += [
            ["(absent words)", "", *("" if each.absent is None else f"{each.absent:+.2f}" for each in explanations)],
            ["(sum)", "", *(f"{explanation.score:+.2f}" for explanation in explanations)],
            ["(verdict)", "", *(f"{label} {probability:.1%}" for label, probability in self.verdicts.values())],
        ]
        return Table(["word", "times", *self.explanations], rows)


def _working(model: str, weight: float | None, times: int) -> str:
    if weight is None:
        return "unknown"
    if times == 1:
        return f"{weight:+.2f}"
    counted = 1 if EVENT_MODELS[model].events is presence else times
    return f"{counted} x {weight / counted:+.2f} = {weight:+.2f}"


def words_in_order(classifier: BaseClassifier, document: Any) -> list[str]:
    """A document's tokens, named as the classifier's features are."""
    tokenizer, fields = classifier.reading(document)
    return [
        f"{field}:{token}" if field else token
        for field, text in fields.items()
        for token in tokenizer.cut(Strings.encode([text])).strings.decode()
    ]
