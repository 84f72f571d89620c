"""The table classifier."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, TypeVar

import numpy as np

from textnb.classifier.explanation import Explanation
from textnb.classifier.learner import Learner
from textnb.classifier.predictions import Predictions
from textnb.classifier.tables import explanation
from textnb.classifier.tables.knowledge import TableKnowledge
from textnb.classifier.tables.scorer import Evidence, Scorer
from textnb.classifier.tables.working import working
from textnb.classifier.working import Working
from textnb.errors import TextnbError
from textnb.models.base import require_two_labels
from textnb.models.probability import Priors
from textnb.support.arrays import Array, Floats
from textnb.tables.binning import bin_names
from textnb.tables.frames import Frame, frame_of
from textnb.tables.settings import Settings
from textnb.text.features import Extractor
from textnb.text.tokenizer import Cut, WordList

Result = TypeVar("Result")


class TableClassifier(Learner[TableKnowledge]):
    """Learns labels from rows of categories, numbers and text. docs/tables.md has the options.

    Rows come in a frame of pandas, Polars or Arrow, a list of dicts, or a 2-D array. Train on the feature columns
    alone; afterwards columns are matched by name, and others are ignored. Any number of threads may use one classifier.

    >>> rows = [{"sky": "sun", "wind": 5}, {"sky": "sun", "wind": 9}, {"sky": "rain", "wind": 30}]
    >>> classifier = TableClassifier().fit(rows, ["walk", "walk", "stay"])
    >>> classifier.types_
    {'sky': 'category', 'wind': 'number'}
    >>> classifier.predict([{"sky": "sun", "wind": 7}]).tolist()
    ['walk']
    """

    kind = "table"

    def __init__(
        self,
        model: str = "mixed",
        *,
        alpha: float | None = None,
        priors: Priors = None,
        types: Mapping[Any, str] | None = None,
        values: Mapping[Any, Sequence[Any]] | None = None,
        bins: int = 5,
        decimal: str | None = None,
        ngrams: int = 1,
        simplify: bool = False,
        user_words: WordList = None,
        stop_words: WordList = None,
        token_pattern: str | None = None,
        tokenizer: Cut | None = None,
    ) -> None:
        self.model = model
        self.alpha = alpha
        self.priors = priors
        self.types = types
        self.values = values
        self.bins = bins
        self.decimal = decimal
        self.ngrams = ngrams
        self.simplify = simplify
        self.user_words = user_words
        self.stop_words = stop_words
        self.token_pattern = token_pattern
        self.tokenizer = tokenizer

    @property
    def types_(self) -> dict[str, str]:
        """Each column of the training table, as `category`, `number`, `text` or `ignore`."""
        return dict(self._knowledge().schema.types)

    @property
    def n_features_in_(self) -> int:
        return len(self._knowledge().schema.types)

    def predict(self, X: Any) -> Array:
        def best(scorer: Scorer, rows: Evidence) -> Array:
            labels: Array = scorer.labels.array.take(scorer.joint(rows)[0].argmax(axis=1))
            return labels

        return np.concatenate(self._each(X, best))

    def predict_log_proba(self, X: Any) -> Floats:
        return np.concatenate(self._each(X, lambda scorer, rows: scorer.posterior(rows)[0]))

    def predict_joint_log_proba(self, X: Any) -> Floats:
        """log P(label) + log P(row | label)."""
        return np.concatenate(self._each(X, lambda scorer, rows: scorer.log_priors + scorer.log_likelihoods(rows)))

    def classify(self, X: Any, *, probabilities: bool = False, words: int = 0) -> Predictions:
        """The best label with its confidence; on request all probabilities, or that many deciding cells and words."""

        def decide(scorer: Scorer, rows: Evidence) -> Predictions:
            logs, unsure = scorer.posterior(rows)
            found = Predictions.of(scorer.labels.array, logs, unsure, probabilities=probabilities)
            return found._replace(words=explanation.deciding_cells(scorer, rows, logs, words)) if words else found

        return Predictions.join(self._each(X, decide, by_column=words > 0))

    def explain(self, row: Any, *, label: Any = None, against: Any = None) -> Explanation:
        """The terms that sum to the log odds of `label` (the best) against another (the next best)."""
        return self._each(_only(row), lambda scorer, rows: explanation.explain(scorer, rows, label, against))[0]

    def steps(self, row: Any, *, most: int = 20) -> Working:
        """Bayes' rule for a row, worked step by step. The words past the `most` telling share one step."""
        return self._each(_only(row), lambda scorer, rows: working(scorer, rows, most))[0]

    def telling_words(self, most: int = 10) -> dict[str, list[str]]:
        """For each label's name, the values and words that most set it apart."""
        return explanation.telling_values(self._knowledge().scorer, most)

    def summary(self) -> dict[str, Any]:
        """Plain facts about each column: its type, and its values, its bins or the column that it depends on."""
        knowledge = self._knowledge()
        schema = knowledge.schema
        columns: dict[str, dict[str, Any]] = {name: {"type": kind} for name, kind in schema.types.items()}
        for name, values in zip(schema.categories, knowledge.scorer.values, strict=True):
            columns[name] |= {"bins": bin_names(schema.edges[name])} if name in schema.edges else {"values": values}
        for family in knowledge.scorer.categories.families:
            for child in family.children if family.parent is not None else ():
                columns[schema.categories[child]]["parent"] = schema.categories[family.parent or 0]
        return {"columns": columns}

    def settings(self) -> Settings:
        """The options, checked. A named model has the defaults of those that it does not take."""
        options = TableClassifier._defaults() | {"model": self.model, "pieces": False} | self.get_params()
        return Settings.checked(options, Extractor.from_options(options))

    @classmethod
    def from_saved(cls, header: Mapping[str, Any], arrays: Mapping[str, Array], tokenizer: Cut | None) -> Self:
        knowledge = TableKnowledge.from_saved(header, arrays, tokenizer)
        settings = knowledge.settings()
        settings["types"], settings["decimal"] = dict(knowledge.schema.types), knowledge.options.decimal
        settings["user_words"] = [entry.line() for entry in knowledge.options.extractor.tokenizer.user_words] or None
        settings["stop_words"] = list(settings["stop_words"]) or None
        classifier = cls(
            tokenizer=tokenizer, **{name: settings[name] for name in settings.keys() & cls._defaults().keys()}
        )
        classifier.knowledge_, classifier.columns = knowledge, dict(header["columns"])
        return classifier

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.input_tags.sparse = self.model == "gaussian"
        return tags

    def _blank(self) -> TableKnowledge:
        return TableKnowledge(self.settings())

    def _each(self, rows: Any, work: Callable[[Scorer, Evidence], Result], *, by_column: bool = False) -> list[Result]:
        knowledge = self._knowledge()
        require_two_labels(knowledge.counts.labels)

        def noting(evidence: Evidence) -> Result:
            knowledge.scorer.note_unknown_columns(evidence)
            return work(knowledge.scorer, evidence)

        return list(knowledge.scorer.each(rows, noting, by_column=by_column))


def _only(row: Any) -> Frame:
    """A row is a dict, a row of a pandas frame, the cells in order, or a frame of one row."""
    frame = frame_of(row if hasattr(row, "columns") else [row.to_dict() if hasattr(row, "to_dict") else row])
    if frame.length != 1:
        raise TextnbError(f"there are {frame.length:,} rows; give one at a time")
    return frame
