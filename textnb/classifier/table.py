"""The table classifier."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from textnb.classifier.base import BaseClassifier
from textnb.classifier.trained import Trained
from textnb.encoded import Encoder
from textnb.errors import TextnbError
from textnb.examples import Examples
from textnb.models.columns.model import TableModel
from textnb.models.probability import Priors, checked_alpha
from textnb.models.protocol import Model
from textnb.support.arrays import Flags, Floats
from textnb.support.frames import Documents
from textnb.tables.catalogue import TEXT
from textnb.tables.encoder import TableEncoder
from textnb.tables.frames import frame_of
from textnb.tables.schema import Schema, find, listed
from textnb.tables.settings import Settings
from textnb.text.features import Extractor
from textnb.text.tokenizer import Cut, WordList

if TYPE_CHECKING:
    from sklearn.utils import Tags


class TableClassifier(BaseClassifier):
    """Learns labels from rows of categories, numbers and text.

    Rows come in a frame of pandas, Polars or Arrow, a list of dicts, or a 2-D array. Train on the feature columns
    alone; afterwards columns are matched by name, and others are ignored.

    Parameters
    ----------
    model : "mixed", "categorical", "gaussian", "aode" or "tan"
    alpha : added to every count; by default 1
    priors : "uniform", or a share for each label; by default they are learnt
    types : "category", "number", "text" or "ignore" for any columns; the others' are found
    values : for any columns of categories, values that they can have besides those in the rows
    bins : the most bins for each column of numbers, in the models that bin them
    decimal : "." or ",", where the cells leave the decimal mark open
    ngrams, simplify, user_words, stop_words, token_pattern, tokenizer : for columns of text, as for `Classifier`

    Examples
    --------
    >>> rows = [{"sky": "sun", "wind": 5}, {"sky": "sun", "wind": 9}, {"sky": "rain", "wind": 30}]
    >>> classifier = TableClassifier().fit(rows, ["walk", "walk", "stay"])
    >>> classifier.types_
    {'sky': 'category', 'wind': 'number'}
    >>> classifier.predict([{"sky": "sun", "wind": 7}]).tolist()
    ['walk']
    """

    kind = "table"
    units = "row", "column"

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
        """The type of each column of the training table: `category`, `number`, `text` or `ignore`."""
        return dict(self._model().schema.types)

    @property
    def n_features_in_(self) -> int:
        return len(self.types_)

    def predict_joint_log_proba(self, X: Documents) -> Floats:
        """log P(label) + log P(row | label), with a row for each row of `X` and a column for each of `classes_`."""
        trained = self._trained()
        return np.concatenate(list(trained.each(X, trained.model.scores)))

    def settings(self) -> Settings:
        """The options for reading, checked. A named model has the defaults of those that it does not take."""
        return Settings.checked(options := self._options(), Extractor.from_options(options))

    def model_of(self, encoder: TableEncoder) -> Model:
        return _blank_model(self._options(), encoder.schema)

    def has_learnt(self, examples: Examples) -> Flags:
        """Equal rows recur by chance, so they are marked only if all were learnt: most just once, or no others."""
        copies = (trained := self._trained()).has_learnt(examples)
        is_all = len(copies) == len(trained.memory.fingerprints)
        return np.full(len(copies), copies.all() and (is_all or (copies == 1).sum() > len(copies) / 2))

    def blank(self) -> Trained:
        raise TextnbError("a table's column types depend on its rows, so it trains on one machine, from labelled rows")

    def parse(self, arguments: Sequence[str]) -> list[object]:
        """COLUMN=VALUE arguments make one row. Any other is the text, if the model has one column of text."""
        types, row = self.types_, dict[str, str]()
        texts = [name for name, kind in types.items() if kind == TEXT]
        for argument in arguments:
            column, *value = re.split("[=＝]", argument, maxsplit=1)
            if value and (column in types or len(texts) != 1 or " " not in column):
                name, cell = find(column, types), value[0]
            elif len(texts) == 1:
                name, cell = texts[0], argument
            else:
                remedy = f"the columns are {listed(types)} (for a file, use `textnb label`)"
                raise TextnbError(f"{argument[:60]!r} is not COLUMN=VALUE; {remedy}")
            if name in row and name not in texts:
                raise TextnbError(f"{name!r} is given twice; give one row, or pipe in one row a line")
            row[name] = f"{row[name]} {cell}" if name in row else cell
        return [row]

    def parse_lines(self, lines: Sequence[str]) -> list[object]:
        return [row for line in lines for row in self.parse(_arguments(line))]

    @classmethod
    def _restored(cls, header: Mapping[str, Any], tokenizer: Cut | None) -> tuple[Encoder, Model, dict[str, Any]]:
        saved, schema = header["settings"], Schema.from_json(header["schema"])
        own = {"types": dict(schema.types), "decimal": schema.decimal if schema.decimal_is_given else None}
        settings = Settings.checked(saved | own, Extractor.from_json(saved, tokenizer))
        return TableEncoder(settings, schema), _blank_model(saved, schema), own

    def _train(self, examples: Iterable[Examples]) -> Trained:
        encoder, examples = TableEncoder.suited_to(examples, self.settings())
        trained = Trained(encoder, self.model_of(encoder)).trained(examples)
        encoder.note_doubts(trained.memory.known)
        return trained

    def _alone(self, document: Any) -> Documents:
        """A row is a dict, a row of a pandas frame, the cells in order, or a frame of one row."""
        if not hasattr(document, "columns"):
            document = [document.to_dict() if hasattr(document, "to_dict") else document]
        if (frame := frame_of(document)).length != 1:
            raise TextnbError(f"there are {frame.length:,} rows; give one at a time")
        return frame

    def _options(self) -> dict[str, Any]:
        return TableClassifier._defaults() | {"model": self.model, "pieces": False} | self.get_params()

    def _model(self) -> TableModel:
        model = self._trained().model
        assert isinstance(model, TableModel)
        return model

    def __sklearn_tags__(self) -> "Tags":
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.input_tags.sparse = self.model == "gaussian"
        return tags


class _Counting(TableClassifier):
    """The models under their textbook names take only the options of `TableClassifier` that suit them."""

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        priors: Priors = None,
        types: Mapping[Any, str] | None = None,
        values: Mapping[Any, Sequence[Any]] | None = None,
        bins: int = 5,
    ) -> None:
        self.alpha = alpha
        self.priors = priors
        self.types = types
        self.values = values
        self.bins = bins


class CategoricalNB(_Counting):
    """Every column holds categories. A missing or unknown value is skipped.

    Parameters
    ----------
    alpha, priors, types, values, bins : as for `TableClassifier`

    Examples
    --------
    >>> model = CategoricalNB().fit([[0, 0], [0, 0], [1, 1]], ["A", "A", "B"])
    >>> round(float(model.predict_proba([[2, 0]])[0, 0]), 4)
    0.8182
    """

    model = "categorical"


class MixedNB(_Counting):
    """Columns of categories, numbers and text, with the prior counted once.

    Parameters
    ----------
    alpha, priors, types, values, bins : as for `TableClassifier`
    """

    model = "mixed"


class AODE(_Counting):
    """The mean of the models in which every column also depends on one chosen column. Numbers go into bins.

    Parameters
    ----------
    alpha, priors, types, values, bins : as for `TableClassifier`
    """

    model = "aode"


class TAN(_Counting):
    """Each column also depends on its parent in a tree of the strongest dependencies. Numbers go into bins.

    Parameters
    ----------
    alpha, priors, types, values, bins : as for `TableClassifier`
    """

    model = "tan"


class GaussianNB(TableClassifier):
    """Every column holds numbers, which follow a normal curve under each label. NaN is skipped.

    Parameters
    ----------
    priors : as for `TableClassifier`
    """

    model = "gaussian"

    def __init__(self, *, priors: Priors = None) -> None:
        self.priors = priors

    @property
    def theta_(self) -> Floats:
        """The means, with a row for each label and a column for each column of numbers."""
        return self._model().normals.means.copy()

    @property
    def var_(self) -> Floats:
        """The variances, arranged as `theta_` is."""
        return self._model().normals.deviations ** 2


CLASSES: dict[str, type[TableClassifier]] = {it.__name__: it for it in (CategoricalNB, MixedNB, AODE, TAN, GaussianNB)}


def _blank_model(options: Mapping[str, Any], schema: Schema) -> Model:
    alpha = checked_alpha(1.0 if options["alpha"] is None else options["alpha"])
    return TableModel(name=options["model"], priors=options["priors"], alpha=alpha, schema=schema)


def _arguments(line: str) -> list[str]:
    try:
        return shlex.split(line) if '"' in line or "'" in line else line.split()
    except ValueError:
        raise TextnbError(f"a quote is not closed in {line[:60]!r}") from None
