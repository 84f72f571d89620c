"""Documents on which the multinomial and Bernoulli models part ways, and the repeated words that cause it."""

from dataclasses import dataclass

import numpy as np

from textnb.classifier.explanation import Contribution
from textnb.evaluation.ranking import Candidate
from textnb.evaluation.tables import Table
from textnb.evaluation.trial import TextTrial
from textnb.models.outcomes import Outcomes

# The textbook models. Where binarized sides with Bernoulli, repetition alone turned the multinomial model.
TEXTBOOK = tuple(Candidate(model, 1.0, 1) for model in ("multinomial", "binarized", "bernoulli"))

_EXAMPLES, _WORDS, _EXCERPT = 5, 3, 60


@dataclass(frozen=True)
class Disagreement:
    row: int  # from 0
    document: str | dict[str, str]
    label: str
    multinomial: str
    bernoulli: str
    # What each word's repeats alone add for the multinomial model's label against Bernoulli's.
    repeats: tuple[Contribution, ...]


@dataclass(frozen=True)
class Disagreements:
    count: int
    by_repetition: int
    multinomial_right: int
    bernoulli_right: int
    examples: tuple[Disagreement, ...]

    @classmethod
    def of(cls, texts: TextTrial, multinomial: Outcomes, binarized: Outcomes, bernoulli: Outcomes) -> "Disagreements":
        differ = multinomial.predicted != bernoulli.predicted
        trial = texts.words
        words = trial.judged.encoded.words[trial.rows]
        lengths = np.diff(words.indptr)
        repeated = differ & (binarized.predicted == bernoulli.predicted) & (words.sum(axis=1) > lengths)
        places = np.flatnonzero(differ)
        # Those that repetition caused come first, and among them the short ones, which can be read.
        order = np.lexsort((lengths[places], ~repeated[places]))
        first_copies = np.sort(np.unique(trial.families[places[order]], return_index=True)[1])
        chosen, names = places[order[first_copies[:_EXAMPLES]]], multinomial.labels.names
        verdicts = [
            [names[codes[place]] for codes in (multinomial.truth, multinomial.predicted, bernoulli.predicted)]
            for place in chosen
        ]
        return cls(
            int(differ.sum()),
            int(repeated.sum()),
            int((differ & multinomial.right).sum()),
            int((differ & bernoulli.right).sum()),
            tuple(_examples(texts, trial.rows[chosen].tolist(), verdicts)),
        )

    def summary(self) -> str:
        if not self.count:
            return "With words and alpha 1, multinomial and Bernoulli agree on every document."
        return (
            f"With words and alpha 1, multinomial and Bernoulli disagree on {self.count:,} of the documents; "
            f"multinomial is right on {self.multinomial_right:,} and Bernoulli on {self.bernoulli_right:,}. "
            f"Repeated words cause {self.by_repetition:,}; the main other cause is that Bernoulli weighs absent words."
        )

    def table(self) -> Table:
        rows = []
        for example in self.examples:
            document = example.document
            text = " ".join((document if isinstance(document, str) else " ".join(document.values())).split())
            repeats = ", ".join(f"{word.feature} x{word.occurrences} ({word.weight:+.1f})" for word in example.repeats)
            excerpt = text if len(text) <= _EXCERPT else text[: _EXCERPT - 3] + "..."
            rows.append([example.label, example.multinomial, example.bernoulli, repeats or "none", excerpt])
        return Table(["label", "multinomial", "bernoulli", "repeats that sway multinomial", "text"], rows, "<<<<<")


def _examples(texts: TextTrial, rows: list[int], verdicts: list[list[str]]) -> list[Disagreement]:
    trial, blank, examples = texts.words, texts.model(TEXTBOOK[0]), []
    for row, (label, multinomial, bernoulli) in zip(rows, verdicts, strict=True):
        model = trial.model_without(row, blank)
        document = trial.judged[np.array([row])].in_columns_of(model.memory.vocabulary).encoded
        _, features, times, weights = model.terms(
            document, *model.labels.places([multinomial, bernoulli])[:, None]
        ).terms
        by_repeats = weights * (times - 1) / times
        strongest = np.argsort(-by_repeats, kind="stable")[: min(_WORDS, (by_repeats > 0).sum())]
        names = model.memory.vocabulary.names(features[strongest])
        repeats = tuple(map(Contribution, names, times[strongest].tolist(), by_repeats[strongest].tolist()))
        examples.append(Disagreement(row, texts.documents[row], label, multinomial, bernoulli, repeats))
    return examples
