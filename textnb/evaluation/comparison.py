"""Which model suits these documents?"""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from textnb.classifier.base import BaseClassifier
from textnb.classifier.choosing import table_options
from textnb.classifier.table import TableClassifier
from textnb.classifier.text import Classifier
from textnb.errors import TextnbError
from textnb.evaluation.disagreements import TEXTBOOK, Disagreements
from textnb.evaluation.luck import CREDITS
from textnb.evaluation.ranking import Candidate, Ranking, Result
from textnb.evaluation.side_by_side import SideBySide
from textnb.evaluation.table_trial import table_attempts
from textnb.evaluation.tables import Block, as_lines, grid_table, listed, ranking_table
from textnb.evaluation.trial import TextTrial, text_attempts
from textnb.examples import Examples
from textnb.files.atomic import StrPath
from textnb.files.corpus import Corpus, as_corpus, names_files
from textnb.models.catalogue import EVENT_MODELS
from textnb.report import markup
from textnb.support.frames import Column, Documents, named_columns
from textnb.support.threads import cached
from textnb.tables.catalogue import TABLE_MODELS
from textnb.tables.frames import frame_of
from textnb.tables.inference import text_columns

_TABLE_OPTIONS = {"types", "values", "bins", "decimal"}


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `compare` found. `pandas.DataFrame(comparison.records())` is a table of it.

    Attributes
    ----------
    recommended : the `Result` of the default model, unless another is ahead of it by more than luck
    results : a `Result` for each candidate, the best by the metric first
    best : the first of them
    documents : how many there were to learn from
    labels : their labels' names
    too_small : those of them that have one document, or only copies of one, which are learnt but not judged
    method : "test", or such as "10-fold cross-validation"
    disagreements : where multinomial and Bernoulli differ, if both were tried
    """

    ranking: Ranking
    method: str
    documents: int
    labels: tuple[str, ...]
    too_small: tuple[str, ...]
    untrained: Callable[[Candidate], BaseClassifier]  # with the options that were given
    _examples: Sequence[Examples]
    _has_mail: bool
    trial: TextTrial | None  # the tokenized texts, for the report

    @property
    def recommended(self) -> Result:
        return self.ranking.recommended

    @property
    def results(self) -> tuple[Result, ...]:
        return self.ranking.results

    @property
    def best(self) -> Result:
        return self.results[0]

    @cached
    def disagreements(self) -> Disagreements | None:
        outcomes = {result.candidate: result.outcomes for result in self.results}
        if self.trial is None or self.best.evaluation.multi_label or not outcomes.keys() >= set(TEXTBOOK):
            return None
        return Disagreements.of(self.trial, *(outcomes[candidate] for candidate in TEXTBOOK))

    def classifier(self, candidate: Candidate | None = None) -> BaseClassifier:
        """Train `candidate`, by default the recommended one, on all the documents."""
        return self.untrained(candidate or self.recommended.candidate).fit_batches(self._examples)

    def show(self, document: object) -> SideBySide:
        """How each event model, with single words and alpha 1, reads the text `document`."""
        if self.trial is None:
            raise TextnbError("the option --show is for texts; for a table's row, use `textnb explain --steps`")
        return SideBySide.of({name: self.classifier(Candidate.textbook(name)) for name in EVENT_MODELS}, document)

    def summary(self) -> str:
        judged, unit = self.best.evaluation.documents, "documents" if self.trial else "rows"
        method = "Tested" if self.method == "test" else f"Measured by {self.method}"
        if judged != self.documents or self.method == "test":
            method += f" on {judged:,} {unit}"
        small = f" Too small to judge: {listed(self.too_small)}." if self.too_small else ""
        return f"{self.documents:,} {unit} with {len(self.labels):,} labels. {method}.{small}"

    def blocks(self, *, everything: bool = False) -> list[Block]:
        """The answer, and each model at its best or else every candidate, for printing."""
        answer: list[Block] = [self.summary(), self.ranking.verdict(), ""]
        if not everything:
            return [*answer, ranking_table(self.ranking, self.ranking.leaders().values(), brief=True)]
        answer.append(ranking_table(self.ranking, self.results))
        return [*answer, "", grid] if (grid := grid_table(self.ranking)).rows else answer

    def records(self) -> list[dict[str, Any]]:
        """A dict of figures for each candidate, which `pandas.DataFrame` makes into a table."""
        return [result.to_json() for result in self.results]

    def to_json(self) -> dict[str, Any]:
        """The same facts in plain dicts and lists, as in the output of `--json`."""
        return {
            "documents": self.documents,
            "labels": self.labels,
            "too_small": self.too_small,
            "method": self.method,
            "metric": self.ranking.metric,
            "baseline": self.ranking.baseline,
            "beats_baseline": self.ranking.beats_baseline,
            "expected_accuracy": self.ranking.expected_accuracy,
            "recommended": self.recommended.to_json(),
            "results": self.records(),
            "disagreements": self.disagreements and self.disagreements.to_json(),
        }

    def report(self, path: StrPath, *, samples: bool | None = None) -> None:
        """Write the result as one self-contained HTML page. This needs the `report` extra.

        Parameters
        ----------
        path : the file to write
        samples : whether to quote documents; by default they are quoted unless they are mail
        """
        from textnb.report.pages import comparison_page

        markup.write_page(path, comparison_page(self, samples=not self._has_mail if samples is None else samples))

    def __repr__(self) -> str:
        return "\n".join(as_lines(self.blocks()))

    def _repr_html_(self) -> str:
        return markup.blocks(self.blocks())


def compare(
    documents: Documents | Corpus | StrPath,
    labels: Column | None = None,
    *,
    test: tuple[Documents, Column] | Corpus | None = None,
    models: Sequence[str] | None = None,
    alphas: Sequence[float] = (1.0, 0.1, 0.01),
    metric: str | None = None,
    **options: Any,
) -> Comparison:
    """Rank models, smoothing values and features on held-out documents, and recommend one.

    The table models are compared if one of them or of their options is named, or the rows have no column of text.
    Otherwise a data frame is compared by its columns of text alone.

    Parameters
    ----------
    documents : texts, dicts of fields, a data frame or a 2-D array; or a `Corpus` or a path, which bring their labels
    labels : one for each document
    test : (documents, labels) or a `Corpus` to measure on, in place of cross-validation
    models : the names of those to try; by default all that suit the documents, but "hybrid"
    alphas : the smoothing values to try
    metric : "accuracy", "balanced-accuracy", "micro-f1", "macro-f1", "log-loss" or, with two labels, "roc-auc". The
        default is accuracy or, with several labels a document, micro-F1.
    **options : those of `Classifier` or of `TableClassifier`. Words, words with pairs and words with pieces are all
        tried, unless `ngrams` or `pieces` is given.

    Examples
    --------
    >>> compare("corpora/emails_en.csv").recommended.candidate.model
    'auto'
    """
    models = [models] if isinstance(models, str) else models
    if not len(alphas) or (models is not None and not len(models)):
        raise TextnbError("there is nothing to compare; give at least one model and one alpha")
    if len({model in TABLE_MODELS for model in models or ()}) > 1:
        raise TextnbError("models of text and of tables read different columns; compare one kind at a time")
    if metric is not None and metric not in CREDITS:
        raise TextnbError(f"there is no metric {metric!r}; choose from {', '.join(CREDITS)}")
    corpus = as_corpus(documents) if labels is None and names_files(documents) else None
    if corpus:
        as_table = table_options(corpus, options | {"model": models and models[0]})
        is_table, train = as_table is not None, list(corpus.learning_batches())
        options = {name: value for name, value in (as_table or options).items() if name != "model"}
    else:
        train = [Examples.held(documents, labels)]
        is_table = bool(options.keys() & _TABLE_OPTIONS) or (
            models[0] in TABLE_MODELS if models else _is_table(train[0].documents)
        )
    if isinstance(test, Corpus):
        tested = list((test.matching(corpus.hints) if corpus else test).learning_batches())
    else:
        tested = [Examples.held(*test)] if test else []
    if not (corpus or is_table) and (names := _text_columns_among_others(train[0].documents)):
        train, tested = ([_only(names, examples) for examples in part] for part in (train, tested))
    has_mail = any(isinstance(given, Corpus) and given.has_mail for given in (corpus, test))

    texts = None
    if is_table:
        attempts, trial = table_attempts(train, tested, models, alphas, options)
        default = None if models else replace(attempts[0].candidate, alpha=attempts[0].candidate.alpha and 1.0)
    else:
        attempts, texts = text_attempts(train, tested, models, alphas, options)
        default, trial = Candidate("auto"), texts
        options = {name: value for name, value in options.items() if name not in ("ngrams", "pieces")}

    def untrained(candidate: Candidate) -> BaseClassifier:
        return (TableClassifier if is_table else Classifier)(**candidate.options, **options)

    metric = metric or ("micro-f1" if trial.train.targets.multi_label else "accuracy")
    ranking = Ranking.of(attempts, trial.families, metric, default)
    if not tested:  # new documents will bring unknown labels about as often as these brought lone ones
        ranking = replace(
            ranking, expected_accuracy=ranking.expected_accuracy * len(trial.rows) / len(trial.folds.judged)
        )
    known = trial.train.targets.labels
    described = attempts[0].method, len(trial.train), known.names, known.take(trial.too_small).names
    return Comparison(ranking, *described, untrained, train, has_mail, texts)


def _is_table(documents: Any) -> bool:
    if named_columns(documents) is not None:
        return not text_columns(frame_of(documents))
    if getattr(documents, "ndim", 0) == 2:
        return bool(documents.shape[1] > 1 or documents.dtype.kind in "biuf")
    first = next(iter(documents), None) if isinstance(documents, Iterable) else None
    return isinstance(first, Mapping | list | tuple) and not text_columns(frame_of(documents))


def _text_columns_among_others(documents: Documents) -> list[str]:
    """As in a file, a frame's other columns are not read as text."""
    columns = named_columns(documents)
    if not columns or len(names := text_columns(frame_of(documents))) in (0, len(columns)):
        return []
    logging.getLogger(__name__).info("text from %s", ", ".join(map(repr, names)))
    return names


def _only(names: Sequence[str], examples: Examples) -> Examples:
    columns = named_columns(examples.documents) or {}
    if not columns.keys() >= set(names):
        return examples
    return replace(examples, documents={name: columns[name] for name in names})
