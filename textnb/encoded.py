"""Documents as models read them, and the contract of the encoders that make them so."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self, TypeAlias, TypeVar

import numpy as np
from scipy import sparse

from textnb.examples import Examples, Targets
from textnb.support.arrays import Array, Floats, Matrix
from textnb.support.frames import Documents
from textnb.support.sparse import with_columns

if TYPE_CHECKING:
    from textnb.text.tokenizer import Tokenizer
    from textnb.text.vectorizer import Pruning
    from textnb.text.vocabulary import Vocabulary

Result = TypeVar("Result")
Namer: TypeAlias = Callable[[Array], list[str]]  # from features to their names


class Known(NamedTuple):
    """The features that have a column, and the named fields of the documents that brought them."""

    vocabulary: "Vocabulary"
    fields: set[str]


class Terms(NamedTuple):
    """What each feature of each document adds to the log odds of one label against another.

    The features are the vocabulary's columns, followed by the cells of `Encoded.numbers`.
    """

    documents: Array
    features: Array
    occurrences: Array
    weights: Floats


class Wording(Protocol):
    """Some encoded documents as a person would read them."""

    def worded(self, terms: Terms) -> tuple[Terms, Namer]:
        """The same weight, shared among features that have readable names."""

    def names(self, features: Array) -> list[str]: ...

    def unknown(self) -> tuple[str, ...]:
        """The words and values that training never saw."""


@dataclass(frozen=True, eq=False)
class Encoded:
    """Texts have only `words`; the rows of a table may have all three."""

    words: Matrix  # documents by the vocabulary's columns
    values: Array  # columns of categories by documents: each cell's column in the vocabulary, or -1
    numbers: Floats | Matrix  # columns of numbers by documents, with NaN where one is missing
    fingerprints: Array  # when learning: equal for copies of a document
    likeness: Array  # when learning, on request: a row of keys for each document, of which near-copies share one
    wording: Wording | None = field(default=None, repr=False)

    @classmethod
    def of(cls, words: Matrix, **parts: Any) -> "Encoded":
        """The parts that are not given are empty."""
        return cls(words, **_empty_parts(words.shape[0]) | parts)

    @classmethod
    def joined(cls, parts: Sequence["Encoded"], width: int) -> "Encoded":
        """The vocabulary may have grown from part to part, to `width`."""
        words = [sparse.csr_array((p.words.data, p.words.indices, p.words.indptr), (len(p), width)) for p in parts]
        dense = [part.numbers for part in parts if isinstance(part.numbers, np.ndarray)]
        return cls(
            sparse.vstack(words, "csr") if len(words) > 1 else words[0],
            np.hstack([part.values for part in parts]),
            np.hstack(dense) if dense else sparse.hstack([sparse.csr_array(part.numbers) for part in parts], "csr"),
            np.concatenate([part.fingerprints for part in parts]),
            np.concatenate([part.likeness for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.fingerprints)

    def __getitem__(self, rows: Array) -> "Encoded":
        numbers = self.numbers[:, rows]
        return Encoded(self.words[rows], self.values[:, rows], numbers, self.fingerprints[rows], self.likeness[rows])

    def renumbered(self, columns: Array, width: int) -> "Encoded":
        """With feature f as `columns[f]`, or unknown where that is -1."""
        values = np.append(columns, -1)[self.values] if self.values.size else self.values
        return replace(self, words=with_columns(self.words, columns, width), values=values)

    def dense_numbers(self) -> Floats:
        numbers: Floats = self.numbers if isinstance(self.numbers, np.ndarray) else self.numbers.toarray()
        return numbers


@functools.lru_cache(maxsize=1)  # for a caller who brings one document at a time
def _empty_parts(count: int) -> dict[str, Any]:
    fingerprints = np.zeros(count, np.uint64)
    fingerprints.flags.writeable = False
    values, numbers, likeness = np.empty((0, count), np.int32), np.empty((0, count)), np.empty((count, 0), np.uint32)
    return {"values": values, "numbers": numbers, "fingerprints": fingerprints, "likeness": likeness}


class Encoder(Protocol):
    """Texts or a table's rows to `Encoded`. It holds only settings; what it has met is in `Known`."""

    @property
    def pruning(self) -> "Pruning": ...

    @property
    def why_fixed(self) -> str | None:
        """Why a model with this encoder cannot learn more, forget or merge, if it cannot."""

    @property
    def declared(self) -> Sequence[str]:
        """Features that have a column even while no document has them."""

    def learning(self, examples: Iterable[Examples], known: Known) -> Iterator[tuple[Encoded, Targets]]:
        """The examples in parts that suit counting. `known` gains what they bring, so later parts may be wider."""

    def each(
        self, documents: Documents, known: Known, work: Callable[[Encoded], Result], *, most_rows: int, worded: bool
    ) -> Iterator[Result]:
        """The work on each part of the documents, on threads, in order. There is at least one part.

        With `worded`, each part has its `wording`.
        """

    @property
    def tokenizer(self) -> "Tokenizer": ...

    def with_tokenizer(self, tokenizer: "Tokenizer") -> Self: ...

    def words_beyond_ascii(self, vocabulary: "Vocabulary") -> list[str]:
        """Those of the tokenizer's words that other token rules, or another dictionary, might have cut otherwise."""

    def require_alike(self, other: Self) -> None:
        """Refuse to merge with an encoder that gives other features, though its settings look the same."""

    def settings(self) -> dict[str, Any]:
        """As JSON, under the names of the classifier's options."""

    def to_saved(self) -> dict[str, Any]:
        """What a model file's header needs besides the settings."""
