"""Texts to a document-term matrix."""

import numbers
from typing import Any, Self

import numpy as np

from textnb.errors import TextnbError
from textnb.support.arrays import Array, Matrix
from textnb.support.estimator import Estimator
from textnb.support.threads import in_order
from textnb.text.documents import chunks
from textnb.text.features import Extractor
from textnb.text.fields import matched, recorded
from textnb.text.rows import Rows
from textnb.text.tokenizer import Cut, WordList
from textnb.text.vocabulary import Vocabulary


def prunes(min_count: Any, max_features: Any) -> bool:
    """Whether these limits can drop a feature."""
    for name, limit in (
        ("min_count", min_count),
        ("max_features", 1 if max_features is None else max_features),
    ):
        if not isinstance(limit, numbers.Integral) or limit < 1:
            raise TextnbError(f"{name} is {limit!r}; give a whole number from 1")
    return min_count > 1 or max_features is not None


class Vectorizer(Estimator):
    """Counts the features of each document into a `scipy.sparse.csr_array`. docs/text.md has the options.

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

    def fit(self, documents: Any, y: Any = None) -> Self:
        self.fit_transform(documents)
        return self

    def fit_transform(self, documents: Any, y: Any = None) -> Matrix:
        pruning = prunes(self.min_count, self.max_features)
        extractor, vocabulary = Extractor.from_options(self.get_params()), Vocabulary()
        fields: set[str] = set()
        rows = Rows.stack(
            [
                found.rows
                for found in extractor.learn(recorded(chunks(documents), fields), vocabulary, fingerprint=False)
            ]
        )
        if pruning:
            occurrences = np.bincount(rows.columns, rows.counts, len(vocabulary))
            kept = vocabulary.most_frequent(occurrences, min_count=self.min_count, max_features=self.max_features)
            vocabulary, columns = vocabulary.keep(kept)
            rows = rows.renumbered(columns)
        self.extractor_, self.features_, self.fields_ = extractor, vocabulary, fields
        return rows.matrix(len(vocabulary))

    def partial_fit(self, documents: Any, y: Any = None) -> Self:
        """Give columns to new features. The known ones keep theirs."""
        if prunes(self.min_count, self.max_features):
            raise TextnbError("min_count and max_features need all the documents at once; use fit")
        if not self.__sklearn_is_fitted__():
            return self.fit(documents)
        vocabulary, fields = self.features_.copy(), set(self.fields_)
        for _ in self.extractor_.learn(recorded(chunks(documents), fields), vocabulary, fingerprint=False):
            pass
        self.features_, self.fields_ = vocabulary, fields
        return self

    def transform(self, documents: Any) -> Matrix:
        """Unknown features are left out."""
        self._require_fitted()
        extractor, vocabulary, fields = self.extractor_, self.features_, self.fields_
        blocks = in_order(lambda chunk: extractor.known(matched(chunk, fields), vocabulary), chunks(documents))
        return Rows.stack(list(blocks)).matrix(len(vocabulary))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        self._require_fitted()
        return np.array(self.features_.names(), object)

    @property
    def vocabulary_(self) -> dict[str, int]:
        """The column of each feature, by name. It is built on each use."""
        return {name: column for column, name in enumerate(self.get_feature_names_out())}

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import TransformerTags

        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags
