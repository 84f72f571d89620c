"""Which model suits these documents?"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from textnb.classifier.base import BaseClassifier
from textnb.classifier.table import TableClassifier
from textnb.classifier.text import Classifier
from textnb.errors import TextnbError
from textnb.evaluation.disagreements import TEXTBOOK, Disagreements
from textnb.evaluation.ranking import Candidate, Ranking, Result
from textnb.evaluation.side_by_side import SideBySide
from textnb.evaluation.table_trial import table_attempts
from textnb.evaluation.trial import TextTrial, Trial
from textnb.examples import Examples
from textnb.files.atomic import StrPath
from textnb.labels import encode_labels
from textnb.models.catalogue import BLENDS, EVENT_MODELS
from textnb.models.counting import EncodedExamples
from textnb.models.predictor import require_two_labels
from textnb.models.probability import Priors, by_label
from textnb.report import markup
from textnb.support.terminal import aligned
from textnb.tables.catalogue import TABLE_MODELS
from textnb.tables.frames import frame_of
from textnb.tables.inference import has_text
from textnb.text.documents import Shelf, chunks
from textnb.text.encoder import TextEncoder
from textnb.text.features import Extractor
from textnb.text.tokenizer import Tokenizer

ALPHAS = (1.0, 0.1, 0.01)
_FEATURES = ((1, False), (2, False), (1, True))  # ngrams and pieces
_TABLE_OPTIONS = {"types", "values", "bins", "decimal"}


@dataclass(frozen=True, eq=False)
class Comparison:
    """`results` has every candidate, the best first. `pandas.DataFrame(comparison.records())` is a table of them."""

    ranking: Ranking
    documents: int  # to learn from
    labels: tuple[str, ...]
    method: str
    disagreements: Disagreements | None = field(repr=False)
    trial: TextTrial | None = field(repr=False)
    _train: Callable[[Candidate], BaseClassifier] = field(repr=False)
    types: dict[str, str] = field(default_factory=dict)  # of a table's columns, as the first model took them

    @property
    def results(self) -> tuple[Result, ...]:
        return self.ranking.results

    @property
    def best(self) -> Result:
        return self.results[0]

    def classifier(self, candidate: Candidate | None = None) -> BaseClassifier:
        """Train a candidate, by default the best, on all the documents."""
        return self._train(candidate or self.best.candidate)

    def show(self, document: Any) -> SideBySide:
        """How each event model, with single words and alpha 1, reads one text."""
        if self.trial is None:
            raise TextnbError("only models of text can be shown word by word; for a row, use explain --steps")
        return SideBySide.of({name: self.classifier(Candidate(name, 1.0, 1)) for name in EVENT_MODELS}, document)

    def summary(self) -> str:
        judged = self.best.evaluation.documents
        unit = "documents" if self.trial else "rows"
        sample = f" on {judged:,} {unit}" * (judged != self.documents or self.method == "test")
        method = "Tested" if self.method == "test" else f"Measured by {self.method}"
        return f"{self.documents:,} {unit} with {len(self.labels):,} labels. {method}{sample}."

    def records(self) -> list[dict[str, Any]]:
        return [result.to_json() for result in self.results]

    def to_json(self) -> dict[str, Any]:
        disagreements = self.disagreements and asdict(self.disagreements)
        for example in disagreements["examples"] if disagreements else ():
            example["repeats"] = [word._asdict() for word in example["repeats"]]
        return {
            "documents": self.documents,
            "labels": self.labels,
            "method": self.method,
            "baseline": self.ranking.baseline,
            "beats_baseline": self.ranking.beats_baseline,
            "expected_accuracy": self.ranking.expected_accuracy,
            "results": self.records(),
            "disagreements": disagreements,
        }

    def report(self, path: StrPath, *, samples: bool = True) -> None:
        """Write one self-contained page. With `samples`, it quotes some of the documents."""
        from textnb.report.pages import comparison_page

        markup.write_page(path, comparison_page(self, samples=samples))

    def __repr__(self) -> str:
        table = aligned(*self.ranking.table(self.ranking.shortlist()))
        return "\n".join([self.summary(), *table, self.ranking.verdict()])

    def _repr_html_(self) -> str:
        table = markup.table(self.ranking.table(self.ranking.shortlist()))
        return markup.joined(markup.tag("p", self.summary()), table, markup.tag("p", self.ranking.verdict()))


def compare(
    documents: Any,
    labels: Any,
    *,
    test: tuple[Any, Any] | None = None,
    models: Sequence[str] | None = None,
    alphas: Sequence[float] = ALPHAS,
    **options: Any,
) -> Comparison:
    """Rank models, smoothing values and features, on held-out documents or on `test`: (documents, labels).

    The options are those of `Classifier`. Words, words with pairs and words with pieces are all tried, unless `ngrams`
    or `pieces` is given. The table models are compared instead, with the options of `TableClassifier`, if one of those
    models or options is named, or the documents are rows with no column of text.

    >>> comparison = compare(["win cash", "win now", "team lunch", "lunch now"], ["spam", "spam", "ham", "ham"])
    >>> comparison.best.evaluation.accuracy
    1.0
    """
    documents, labels = (list(given) if isinstance(given, Iterator) else given for given in (documents, labels))
    models = [models] if isinstance(models, str) else models
    if not len(alphas) or (models is not None and not len(models)):
        raise TextnbError("there is nothing to compare; give at least one model and one alpha")
    if options.keys() & _TABLE_OPTIONS or (set(models) & set(TABLE_MODELS) if models else _is_table(documents)):
        return compare_tables(documents, labels, test, models, alphas, **options)
    return _compare_texts(documents, labels, test, models or ("auto", *EVENT_MODELS), alphas, **options)


def compare_tables(
    rows: Any,
    labels: Any,
    test: tuple[Any, Any] | None = None,
    models: Sequence[str] | None = None,
    alphas: Sequence[float] = ALPHAS,
    **options: Any,
) -> Comparison:
    """`compare` for what is known to be a table."""
    attempts, types = table_attempts(Examples(rows, labels), test and Examples(*test), models, alphas, options)
    distinct, codes = encode_labels(labels)
    return Comparison(
        Ranking.of(attempts, np.arange(len(attempts[0].outcomes.truth))),  # equal rows are separate observations
        len(codes),
        distinct.names,
        attempts[0].method,
        None,
        None,
        lambda candidate: TableClassifier(**candidate.options, **options).fit(rows, labels),
        dict(types),
    )


def _is_table(documents: Any) -> bool:
    if isinstance(documents, Mapping) or hasattr(documents, "columns"):
        return not has_text(frame_of(documents))
    if getattr(documents, "ndim", 0) == 2:
        return bool(documents.shape[1] > 1 or documents.dtype.kind in "biuf")
    first = next(iter(documents), None) if isinstance(documents, Iterable) else None
    return isinstance(first, Mapping | list | tuple) and not has_text(frame_of(documents))


def _compare_texts(
    documents: Any,
    labels: Any,
    test: tuple[Any, Any] | None,
    models: Sequence[str],
    alphas: Sequence[float],
    *,
    ngrams: int | None = None,
    pieces: bool = False,
    priors: Priors = None,
    **token_options: Any,
) -> Comparison:
    features = [(ngrams or 1, pieces)] if ngrams is not None or pieces else _FEATURES
    candidates = _candidates(models, alphas, features)
    longest, any_pieces = max(runs for runs, _ in features), any(cut for _, cut in features)
    blends = any(candidate.model in BLENDS for candidate in candidates)
    extractor = Extractor(Tokenizer.from_options(**token_options), longest, pieces=any_pieces or blends, pairs=blends)
    encoder, shelf = TextEncoder(extractor, likeness=True), Shelf(list(chunks(documents)))
    train, tested = EncodedExamples.of([Examples(shelf, labels)], encoder), None
    require_two_labels(train.targets.labels)
    if test is not None:
        shelf = Shelf(list(chunks(test[0])))
        tested = EncodedExamples.of([Examples(shelf, test[1])], encoder, train.known.fields)
    trial = Trial.of(train, tested)
    if test is None and len(trial.folds.parts) < 3:
        raise TextnbError("leaving documents out needs at least three different ones; add more, or give test data")
    texts = TextTrial(trial, shelf, by_label(priors, train.targets.labels))
    attempts = texts.attempts(candidates)
    outcomes = {attempt.candidate: attempt.outcomes for attempt in attempts}
    textbook = [outcomes[candidate] for candidate in TEXTBOOK if candidate in outcomes]
    return Comparison(
        Ranking.of(attempts, trial.families),
        len(train),
        train.targets.labels.names,
        attempts[0].method,
        Disagreements.of(texts, *textbook) if len(textbook) == len(TEXTBOOK) else None,
        texts,
        lambda candidate: Classifier(**candidate.options, priors=priors, **token_options).fit(documents, labels),
    )


def _candidates(
    models: Sequence[str], alphas: Sequence[float], features: Sequence[tuple[int, bool]]
) -> list[Candidate]:
    if unknown := [name for name in models if name not in (*BLENDS, *EVENT_MODELS)]:
        raise TextnbError(f"there is no text model {unknown[0]!r}; choose from {', '.join([*BLENDS, *EVENT_MODELS])}")
    candidates = [Candidate(name) for name in models if name in BLENDS]
    named = [name for name in models if name in EVENT_MODELS]
    candidates += [Candidate(name, alpha, *each) for name in named for each in features for alpha in alphas]
    return list(dict.fromkeys(candidates))
