"""The features that a model knows, each with a column of the matrix and a readable name.

A feature is kept as a string whose first byte gives its kind. UTF-8 never uses the bytes that mark the others.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from textnb.errors import TextnbError
from textnb.support.arrays import Array, bounds_of
from textnb.support.compiled import inlined
from textnb.text.hashing import hashes
from textnb.text.strings import PADDING, Strings
from textnb.text.table import UNKNOWN, StringTable

WORD = 0  # its UTF-8, after any field prefix
OPENING = 0xFB  # then the bucket of a word near the start of its text
LONG_PIECE = 0xFC  # as PIECE, but of the kind that a blend has
PAIR = 0xFD  # then the bucket of two adjacent words
PIECE = 0xFE  # then the UTF-8 of part of a word
NGRAM = 0xFF  # then the columns of all its words but the last, and of the last
_LEAST_MARK = OPENING

Locate: TypeAlias = Callable[[Strings], Array]  # from features' keys to their columns: a table's `add` or `find`

MAX_NGRAMS = 10
_COLUMN_BITS = 28
_COLUMN_MASK = (1 << _COLUMN_BITS) - 1
MAX_FEATURES = _COLUMN_MASK  # so that UNKNOWN, masked, is no column


def ngram_keys(beginning: Any, last: Any) -> Any:
    """Takes 64-bit columns: arrays of them here, and single ones in kernels as `ngram_key`."""
    return NGRAM | (beginning & _COLUMN_MASK) << 8 | (last & _COLUMN_MASK) << (8 + _COLUMN_BITS)


ngram_key = inlined(ngram_keys)


def _keys_at_each_byte(features: Strings) -> Array:
    return np.ndarray(len(features.data) - 7, np.int64, features.data, strides=(1,))


class Vocabulary:
    """Columns are given in order of arrival, so an n-gram always comes after its parts."""

    def __init__(self, table: StringTable | None = None) -> None:
        self.table = StringTable() if table is None else table

    def __len__(self) -> int:
        return len(self.table)

    def copy(self) -> "Vocabulary":
        return Vocabulary(self.table.copy())

    def kinds(self) -> Array:
        """WORD, or the mark of its kind, for each column."""
        features = self.table.strings()
        first = features.data[features.starts]
        kinds: Array = first * (first >= _LEAST_MARK)
        return kinds

    def columns_of(self, other: "Vocabulary", *, grow: bool = False, only: Array | None = None) -> Array:
        """Our column for each of the other's, or UNKNOWN. `only` marks those to look for, with their parts."""
        locate = self.table.add if grow else self.table.find
        if grow and len(self) + len(other) >= MAX_FEATURES:
            raise TextnbError(f"more than the limit of {MAX_FEATURES:,} features; use a smaller ngrams")
        is_ngram = other.kinds() == NGRAM
        if only is None and not is_ngram.any():
            return locate(other.table.strings())
        wanted = np.ones(len(other), np.bool_) if only is None else only
        columns = np.full(len(other), UNKNOWN, np.int32)
        plain = np.flatnonzero(wanted & ~is_ngram)
        columns[plain] = locate(other.table.strings().take(plain))
        waiting = wanted & is_ngram
        ngrams = np.flatnonzero(waiting)
        beginnings, lasts = other.ngram_parts(ngrams)
        while len(ngrams):  # once for each length of n-gram
            later = waiting[beginnings]
            now = np.flatnonzero(~later)
            keys = np.empty(len(now) + 1, np.int64)
            keys[:-1] = ngram_keys(columns[beginnings[now]].astype(np.int64), columns[lasts[now]].astype(np.int64))
            columns[ngrams[now]], waiting[ngrams[now]] = locate(Strings.of_keys(keys)), False
            ngrams, beginnings, lasts = ngrams[later], beginnings[later], lasts[later]
        return columns

    def keep(self, kept: Array) -> tuple["Vocabulary", Array]:
        """A vocabulary of the marked features, and the new column of each old one."""
        smaller = Vocabulary(StringTable(expected=int(kept.sum())))
        return smaller, smaller.columns_of(self, grow=True, only=kept)

    def names(self, columns: Array | Sequence[int] | slice = slice(None)) -> list[str]:
        """`free`, `subject:free`, the n-gram `free cash`, the piece `~<fre`, or a bucket as `#1f3a`."""
        columns = np.arange(len(self))[columns] if isinstance(columns, slice) else np.asarray(columns, np.int64)
        features = self.table.strings().take(columns)
        first = features.data[features.starts]
        names = np.empty(len(columns), object)
        is_piece, is_bucket = (first == PIECE) | (first == LONG_PIECE), (first == PAIR) | (first == OPENING)
        names[first < _LEAST_MARK] = features.take(first < _LEAST_MARK).decode()
        pieces = features.take(is_piece)
        names[is_piece] = ["~" + piece for piece in pieces._replace(starts=pieces.starts + 1).decode()]
        names[is_bucket] = [f"#{key >> 8:x}" for key in self._keys(columns[is_bucket]).tolist()]
        if (first == NGRAM).any():
            parts, which = np.unique(self.ngram_parts(columns[first == NGRAM]), return_inverse=True)
            beginnings, lasts = np.array(self.names(parts), object)[which.reshape(2, -1)].tolist()
            names[first == NGRAM] = list(map(" ".join, zip(beginnings, lasts, strict=True)))
        return list(names)

    def most_frequent(self, occurrences: Array, *, min_count: int, max_features: int | None) -> Array:
        """Mark the features to keep. Ties go to fewer words, then by name, so an n-gram's parts outlast it."""
        kept: Array = occurrences >= min_count
        if max_features is None or kept.sum() <= max_features:
            return kept
        least = float(np.partition(occurrences, -max_features)[-max_features])
        kept = occurrences > least
        tied = np.flatnonzero(occurrences == least)
        ranked = sorted(zip(self._word_counts(tied).tolist(), self.names(tied), tied.tolist(), strict=True))
        kept[[column for *_, column in ranked[: max_features - kept.sum()]]] = True
        return kept

    def words_beyond_ascii(self) -> list[str]:
        words = self.table.strings().take(self.kinds() == WORD).prefixed(b"")
        return words.take(np.maximum.reduceat(words.data[: words.byte_count()], words.starts) >= 0x80).decode()

    def to_saved(self, totals: Array) -> tuple[dict[str, Array], Array]:
        """The features in an order that depends only on their names and `totals`, and their columns in that order.

        In order of arrival, a document's rare words would lie side by side. These go by word count, then
        from common to rare, so that those which every text needs share the processor's cache, and then by hash.
        """
        if np.max(self.ngram_parts(np.flatnonzero(self.kinds() == NGRAM)), initial=-1) >= len(self):
            raise TextnbError("the model is damaged (an n-gram has lost a word); restore it, or train it again")
        features = self.table.strings()
        features = features._replace(data=features.data.copy())
        word_counts, places = self._word_counts(np.arange(len(self))), np.empty(len(self), np.int32)
        order = np.zeros(0, np.int64)
        for word_count in range(1, word_counts.max(initial=0) + 1):
            columns = np.flatnonzero(word_counts == word_count)
            if word_count > 1:
                beginnings, lasts = (places[parts].astype(np.int64) for parts in self.ngram_parts(columns))
                _keys_at_each_byte(features)[features.starts[columns]] = ngram_keys(beginnings, lasts)
            hashed = hashes(features.take(columns)) + features.lengths()[columns].view(np.uint64)
            rarity = (64 - np.frexp(totals[columns])[1]).astype(np.uint64)
            columns = columns[np.argsort(rarity << 57 | hashed >> 7)]
            places[columns] = len(order) + np.arange(len(columns))
            order = np.concatenate([order, columns])
        saved = features.take(order).prefixed(b"")
        return {"features": saved.data[: saved.byte_count()], "feature_lengths": saved.lengths()}, order

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Vocabulary":
        """Raises ValueError unless the arrays describe a vocabulary."""
        content, lengths = arrays["features"].astype(np.uint8, casting="safe"), arrays["feature_lengths"]
        bounds = bounds_of(lengths)
        if not ((lengths > 0) & (lengths <= len(content))).all() or bounds[-1] != len(content):
            raise ValueError("the features' lengths do not add up")
        features = Strings.consecutive(np.concatenate([content, np.zeros(PADDING, np.uint8)]), bounds)
        vocabulary = cls(StringTable.of(features))
        if len(vocabulary) != len(lengths):
            raise ValueError("a feature is listed twice")
        is_ngram = vocabulary.kinds() == NGRAM
        ngrams = np.flatnonzero(is_ngram)
        for _ in range(MAX_NGRAMS - 1):  # from each n-gram to its beginning
            if (lengths[ngrams] != 8).any() or (np.maximum(*(parts := vocabulary.ngram_parts(ngrams))) >= ngrams).any():
                raise ValueError("an n-gram comes before its parts")
            if is_ngram[parts[1]].any():
                raise ValueError("an n-gram does not end in a word")
            ngrams = parts[0][is_ngram[parts[0]]]
        if len(ngrams):
            raise ValueError("an n-gram is too long")
        return vocabulary

    def _keys(self, columns: Array) -> Array:
        features = self.table.strings()
        keys: Array = _keys_at_each_byte(features)[features.starts[columns]]
        return keys

    def ngram_parts(self, ngrams: Array) -> tuple[Array, Array]:
        """The column of each n-gram's beginning, and of its last word."""
        keys = self._keys(ngrams)
        return keys >> 8 & _COLUMN_MASK, keys >> (8 + _COLUMN_BITS) & _COLUMN_MASK

    def _word_counts(self, columns: Array) -> Array:
        counts, is_ngram = np.ones(len(columns), np.int64), self.kinds()[columns] == NGRAM
        if is_ngram.any():
            counts[is_ngram] += self._word_counts(self.ngram_parts(columns[is_ngram])[0])
        return counts
