"""Documents on which the multinomial and Bernoulli models part ways, and the repeated words that cause it."""

from dataclasses import dataclass

import numpy as np

from textnb.classifier.explanation import Contribution
from textnb.evaluation.metrics import Outcomes
from textnb.evaluation.ranking import Candidate
from textnb.evaluation.tables import Table
from textnb.evaluation.trial import Trial
from textnb.text.vocabulary import WORD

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
    def of(cls, trial: Trial, multinomial: Outcomes, binarized: Outcomes, bernoulli: Outcomes) -> "Disagreements":
        differ = multinomial.predicted != bernoulli.predicted
        words = trial.judged.only([WORD])[0][trial.rows]
        lengths = np.diff(words.indptr)
        repeated = differ & (binarized.predicted == bernoulli.predicted) & (words.sum(axis=1) > lengths)
        places = np.flatnonzero(differ)
        rows = trial.rows[places]
        # Those that repetition caused come first, and among them the short ones, which can be read.
        order = np.lexsort((lengths[places], ~repeated[places]))
        first_copies = np.sort(np.unique(trial.judged.fingerprints[rows[order]], return_index=True)[1])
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
            tuple(_examples(trial, trial.rows[chosen].tolist(), verdicts)),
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


def _examples(trial: Trial, rows: list[int], verdicts: list[list[str]]) -> list[Disagreement]:
    train, blank = trial.train, trial.model(TEXTBOOK[0])
    words, columns = train.only([WORD])
    judged = trial.test.only([WORD])[0] if trial.test else words
    counts = blank.tally(words, train.labels, train.codes, None)
    examples = []
    for row, (label, multinomial, bernoulli) in zip(rows, verdicts, strict=True):
        left_out = np.flatnonzero((train.fingerprints == train.fingerprints[row]) if trial.test is None else [])
        rest = counts - blank.tally(words[left_out], train.labels, train.codes[left_out], None)
        document = judged[[row]]
        repeated = (document.data > 1) & rest.used_features()[document.indices]
        features, times, model = document.indices[repeated], document.data[repeated], blank.with_counts(rest)
        one, other = (
            model.evidence(features, np.full(len(features), place))
            for place in train.labels.places([multinomial, bernoulli])
        )
        weights = (times - 1) * (one - other)
        strongest = np.argsort(-weights, kind="stable")[: min(_WORDS, (weights > 0).sum())]
        names = train.vocabulary.names(columns[features[strongest]])
        repeats = tuple(map(Contribution, names, times[strongest].tolist(), weights[strongest].tolist()))
        examples.append(Disagreement(row, trial.judged.documents[row], label, multinomial, bernoulli, repeats))
    return examples
