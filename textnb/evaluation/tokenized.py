"""A labelled corpus, tokenized once into a matrix that has every candidate's features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from textnb.errors import TextnbError
from textnb.labels import Labels, encode_labels
from textnb.models.validation import check_label_count
from textnb.support.arrays import Array, Matrix, bounds_of
from textnb.support.threads import in_order
from textnb.text.documents import PLAIN, Chunk, chunks, size_of
from textnb.text.features import Extracted, Extractor
from textnb.text.fields import matched, recorded
from textnb.text.rows import Rows
from textnb.text.vocabulary import Vocabulary


class Shelf:
    """Documents kept as UTF-8, from which a few can be taken again."""

    def __init__(self, kept: Sequence[Chunk]) -> None:
        self.chunks, self._bounds = kept, bounds_of(list(map(size_of, kept)))

    def __getitem__(self, row: int) -> str | dict[str, str]:
        place = int(np.searchsorted(self._bounds, row, "right")) - 1
        fields = {
            name: texts.take([row - self._bounds[place]]).decode()[0] for name, texts in self.chunks[place].items()
        }
        return fields.get(PLAIN, fields)

    def __len__(self) -> int:
        return int(self._bounds[-1])

    def byte_count(self) -> int:
        return sum(texts.byte_count() for chunk in self.chunks for texts in chunk.values())


@dataclass(frozen=True, eq=False)
class Tokenized:
    documents: Shelf
    matrix: Matrix
    labels: Labels
    codes: Array
    fingerprints: Array
    extractor: Extractor
    vocabulary: Vocabulary
    fields: set[str]

    @classmethod
    def of(cls, documents: Any, labels: Any, extractor: Extractor) -> "Tokenized":
        fields, vocabulary = set[str](), Vocabulary()
        kept = list(recorded(documents.chunks if isinstance(documents, Shelf) else chunks(documents), fields))
        parts = list(extractor.learn(kept, vocabulary))
        return cls(*_assembled(kept, parts, labels, vocabulary), extractor, vocabulary, fields)

    def alike(self, documents: Any, labels: Any) -> "Tokenized":
        """Other documents, in this corpus's columns."""

        def known(chunk: Chunk) -> Extracted:
            found = self.extractor.extract(chunk)
            return found._replace(rows=found.rows.renumbered(self.vocabulary.columns_of(found.vocabulary)))

        kept = [matched(chunk, self.fields) for chunk in chunks(documents)]
        assembled = _assembled(kept, list(in_order(known, kept)), labels, self.vocabulary)
        return Tokenized(*assembled, self.extractor, self.vocabulary, self.fields)

    def fingerprints_of(self, documents: Any) -> Array:
        words = Extractor(self.extractor.tokenizer)
        found = in_order(lambda chunk: words.extract(matched(chunk, self.fields)).fingerprints, chunks(documents))
        return np.concatenate([self.fingerprints[:0], *found])

    def only(self, kinds: Sequence[int]) -> tuple[Matrix, Array]:
        """The matrix of these kinds of feature alone, and the column that each had."""
        columns = np.flatnonzero(np.isin(self.vocabulary.kinds(), kinds))
        return narrowed_to(self.matrix, columns), columns


def narrowed_to(matrix: Matrix, columns: Array) -> Matrix:
    """`matrix[:, columns]`, several times faster."""
    numbers = np.full(matrix.shape[1], -1, np.int32)
    numbers[columns] = np.arange(len(columns))
    rows = Rows(matrix.data, matrix.indices.astype(np.int32, copy=False), matrix.indptr.astype(np.int64))
    return rows.renumbered(numbers).matrix(len(columns))


def _assembled(
    kept: list[Chunk], parts: list[Extracted], labels: Any, vocabulary: Vocabulary
) -> tuple[Shelf, Matrix, Labels, Array, Array]:
    shelf, (distinct, codes) = Shelf(kept), encode_labels(labels)
    check_label_count(len(shelf), len(codes))
    if not len(shelf):
        raise TextnbError("there are no documents")
    matrix = Rows.stack([part.rows for part in parts]).matrix(len(vocabulary))
    return shelf, matrix, distinct, codes, np.concatenate([part.fingerprints for part in parts])
