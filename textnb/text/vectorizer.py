"""Texts to a document-term matrix."""

import importlib
import numbers
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Self, cast

import numpy as np

from textnb.errors import TextnbError
from textnb.support.arrays import Array, Flags, Matrix
from textnb.support.estimator import Estimator
from textnb.support.frames import Documents
from textnb.support.threads import in_order
from textnb.text.documents import bulk_of, chunks
from textnb.text.features import Extractor
from textnb.text.fields import matched, recorded
from textnb.text.rows import Rows
from textnb.text.tokenizer import Cut, WordList
from textnb.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from sklearn.utils import Tags


@dataclass(frozen=True)
class Pruning:
    """Limits on the features that are kept. It is false if it cannot drop any."""

    min_count: int = 1
    max_features: int | None = None

    def __post_init__(self) -> None:
        for name, limit in asdict(self).items():
            if not (isinstance(limit, numbers.Integral) and int(limit) >= 1) and (name, limit) != (
                "max_features",
                None,
            ):
                raise TextnbError(f"{name} is {limit!r}; give a whole number from 1")

    def __bool__(self) -> bool:
        return bool(self.min_count > 1 or self.max_features is not None)

    def kept(self, vocabulary: Vocabulary, occurrences: Array) -> Flags:
        return vocabulary.most_frequent(occurrences, min_count=self.min_count, max_features=self.max_features)


class Vectorizer(Estimator):
    """Counts the features of each document into a `scipy.sparse.csr_array`.

    Parameters
    ----------
    ngrams, pieces, min_count, max_features, simplify, user_words, stop_words, token_pattern, tokenizer : as for
        `Classifier`

    Examples
    --------
    >>> vectorizer = Vectorizer(ngrams=2)
    >>> vectorizer.fit_transform(["Win, win", "猫吃鱼"]).shape
    (2, 9)
    >>> vectorizer.get_feature_names_out()[:5].tolist()
    ['win', ',', '猫', '吃', '鱼']
    """

    def __init__(
        self,
        *,
        ngrams: int = 1,
        pieces: bool = False,
        min_count: int = 1,
        max_features: int | None = None,
        simplify: bool = False,
        user_words: WordList = None,
        stop_words: WordList = None,
        token_pattern: str | None = None,
        tokenizer: Cut | None = None,
    ) -> None:
        self.ngrams = ngrams
        self.pieces = pieces
        self.min_count = min_count
        self.max_features = max_features
        self.simplify = simplify
        self.user_words = user_words
        self.stop_words = stop_words
        self.token_pattern = token_pattern
        self.tokenizer = tokenizer

    def fit(self, documents: Documents, y: object = None) -> Self:
        """Give a column to each feature of the `documents`. `y` is ignored, as in scikit-learn."""
        self.fit_transform(documents)
        return self

    def fit_transform(self, documents: Documents, y: object = None) -> Matrix:
        """Do `fit` and `transform` in one pass over the `documents`. `y` is ignored."""
        pruning = Pruning(self.min_count, self.max_features)
        extractor, vocabulary, fields = Extractor.from_options(self.get_params()), Vocabulary(), set[str]()
        found = extractor.learn(recorded(chunks(documents), fields, ()), vocabulary, fingerprint=False)
        rows = Rows.stack([part.rows for part in found])
        if pruning:
            occurrences = np.bincount(rows.columns, rows.counts, len(vocabulary))
            vocabulary, columns = vocabulary.keep(pruning.kept(vocabulary, occurrences))
            rows = rows.renumbered(columns)
        self.extractor_, self.features_, self.fields_ = extractor, vocabulary, fields
        return self._output(rows)

    def partial_fit(self, documents: Documents, y: object = None) -> Self:
        """Give columns to the new features of the `documents`. Known features keep theirs. `y` is ignored."""
        if Pruning(self.min_count, self.max_features):
            raise TextnbError("min_count and max_features need all the documents at once; use fit")
        if not self.__sklearn_is_fitted__():
            return self.fit(documents)
        vocabulary, fields = self.features_.copy(), set(self.fields_)
        for _ in self.extractor_.learn(
            recorded(chunks(documents), fields, self.fields_), vocabulary, fingerprint=False
        ):
            pass
        self.features_, self.fields_ = vocabulary, fields
        return self

    def transform(self, documents: Documents) -> Matrix:
        """The counts, with a row for each of the `documents` and a column for each known feature."""
        self._require_fitted()
        extractor, vocabulary, fields = self.extractor_, self.features_, self.fields_
        parts = (matched(chunk, fields) for chunk in chunks(documents))
        blocks = in_order(lambda chunk: extractor.known(chunk, vocabulary), parts, weight=bulk_of)
        return self._output(Rows.stack(list(blocks)))

    def set_output(self, *, transform: str | None = None) -> Self:
        """With `transform="pandas"`, give a sparse data frame in place of the matrix."""
        if transform not in (None, "default", "pandas"):
            raise TextnbError(f"{transform} has no sparse columns; give transform='pandas' or 'default'")
        if transform:
            self._sklearn_output_config = {"transform": transform}  # scikit-learn's `clone` keeps this name
        return self

    def _output(self, rows: Rows) -> Matrix:
        matrix = rows.matrix(len(self.features_))
        if getattr(self, "_sklearn_output_config", {}).get("transform") != "pandas":
            return matrix
        frames = importlib.import_module("pandas").DataFrame
        return cast(Matrix, frames.sparse.from_spmatrix(matrix, columns=self.get_feature_names_out()))

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """The name of each column. `input_features` is ignored."""
        self._require_fitted()
        return np.array(self.features_.names(), object)

    @property
    def vocabulary_(self) -> dict[str, int]:
        """The column of each feature, by name. It is built on each use."""
        return {name: column for column, name in enumerate(self.get_feature_names_out())}

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import TransformerTags

        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags
