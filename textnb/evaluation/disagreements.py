"""Documents on which the multinomial and Bernoulli models part ways, and the repeated words that cause it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from textnb.classifier.explanation import Contribution
from textnb.evaluation.ranking import Candidate
from textnb.evaluation.tables import Block, Table, excerpt
from textnb.evaluation.trial import TextTrial
from textnb.models.outcomes import Outcomes

# The textbook models. Where binarized sides with Bernoulli, repetition alone turned the multinomial model.
TEXTBOOK = tuple(Candidate.textbook(model) for model in ("multinomial", "binarized", "bernoulli"))

_EXAMPLES, _WORDS = 5, 3


@dataclass(frozen=True)
class Disagreement:
    row: int  # from 0
    document: str | dict[str, str]
    label: str
    multinomial: str
    bernoulli: str
    # What each word's repeats alone add for the multinomial model's label against Bernoulli's.
    repeats: tuple[Contribution, ...]
    by_repetition: bool


@dataclass(frozen=True)
class Disagreements:
    count: int
    by_repetition: int
    multinomial_right: int
    bernoulli_right: int
    examples: tuple[Disagreement, ...]

    @classmethod
    def of(cls, trial: TextTrial, multinomial: Outcomes, binarized: Outcomes, bernoulli: Outcomes) -> "Disagreements":
        trial, differ = trial.with_features_of(TEXTBOOK[0]), multinomial.predicted != bernoulli.predicted
        words = trial.judged.encoded.words[trial.rows]
        lengths = np.diff(words.indptr)
        repeated = differ & (binarized.predicted == bernoulli.predicted) & (words.sum(axis=1) > lengths)
        # Those that repetition caused come first, and among them the short ones, which can be read.
        places = np.lexsort((lengths, ~repeated, ~differ))[: differ.sum()]
        first_copies = np.sort(np.unique(trial.families[places], return_index=True)[1])
        examples, names = [], multinomial.labels.names
        for place in places[first_copies[:_EXAMPLES]]:
            row, label = int(trial.rows[place]), names[multinomial.truth[place]]
            verdicts = names[multinomial.predicted[place]], names[bernoulli.predicted[place]]
            repeats = _repeats(trial, row, verdicts)
            examples.append(Disagreement(row, trial.documents[row], label, *verdicts, repeats, bool(repeated[place])))
        right = int(multinomial.right[differ].sum()), int(bernoulli.right[differ].sum())
        return cls(int(differ.sum()), int(repeated.sum()), *right, tuple(examples))

    def to_json(self) -> dict[str, Any]:
        examples = [vars(it) | {"repeats": [word._asdict() for word in it.repeats]} for it in self.examples]
        return vars(self) | {"examples": examples}

    def clearest(self) -> list[Block]:
        """The example in which the repeats of one word, rather than a sign, weigh most, if repetition causes any."""
        if not (caused := [example for example in self.examples if example.by_repetition and example.repeats]):
            return []
        example = max(caused, key=lambda it: (it.repeats[0].feature.isalpha(), it.repeats[0].weight))
        repeats = ", ".join(f'"{word.feature}" {word.occurrences} times' for word in example.repeats[:2])
        return [
            "",
            f"Repeated words split the textbook models on this document, labelled {example.label}:",
            f"  {excerpt(example.document, 76)}",
            f"  multinomial says {example.multinomial}: it counts {repeats}.",
            f"  bernoulli says {example.bernoulli}: it counts each word once.",
        ]

    def blocks(self, *, quoting: bool = True) -> list[Block]:
        return [self._summary(), self._table()] if quoting and self.examples else [self._summary()]

    def _summary(self) -> str:
        if not self.count:
            return "With words and alpha 1, multinomial and Bernoulli agree on every document."
        causes = "The main cause"
        if self.by_repetition:
            causes = f"Repeated words cause {self.by_repetition:,}; the main other cause"
        return (
            f"With words and alpha 1, multinomial and Bernoulli disagree on {self.count:,} of the documents; "
            f"multinomial is right on {self.multinomial_right:,} and Bernoulli on {self.bernoulli_right:,}. "
            f"{causes} is that Bernoulli weighs absent words."
        )

    def _table(self) -> Table:
        rows = []
        for it in self.examples:
            repeats = ", ".join(f"{word.feature} x{word.occurrences} ({word.weight:+.1f})" for word in it.repeats)
            rows.append([it.label, it.multinomial, it.bernoulli, repeats or "none", excerpt(it.document)])
        return Table(["label", "multinomial", "bernoulli", "repeats that sway multinomial", "text"], rows, "<<<<<")


def _repeats(trial: TextTrial, row: int, verdicts: tuple[str, str]) -> tuple[Contribution, ...]:
    model = trial.model_without(row, trial.model(TEXTBOOK[0]))
    document = trial.judged[np.array([row])].in_columns_of(model.memory.vocabulary).encoded
    _, features, times, weights = model.terms(document, *model.labels.places(verdicts)[:, None]).terms
    by_repeats = np.where(times > 1, weights, 0) * (times - 1) / times
    strongest = np.argsort(-by_repeats, kind="stable")[: min(_WORDS, (by_repeats > 0).sum())]
    names = model.memory.vocabulary.names(features[strongest])
    return tuple(map(Contribution, names, times[strongest].tolist(), by_repeats[strongest].tolist()))
