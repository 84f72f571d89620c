"""Documents to rows of feature counts.

To be learnt, each chunk is counted on a thread against a small vocabulary of its own, and only its distinct features
are then added to the model's. To be classified, it is counted against the model's, which threads can share.
"""

import numbers
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from textnb.errors import TextnbError
from textnb.support.arrays import Array
from textnb.support.threads import in_order
from textnb.text.characters import FIRST_RULES
from textnb.text.documents import PLAIN, Chunk, bulk_of, size_of
from textnb.text.hashing import hashes
from textnb.text.keys import Keys
from textnb.text.likeness import likeness_keys, sketch
from textnb.text.rows import Joined, Rows
from textnb.text.scanner import Tokens
from textnb.text.sequences import Occurrences, longer_ngrams, pair_names, sequence_hashes
from textnb.text.strings import Strings
from textnb.text.table import StringTable
from textnb.text.tokenizer import Cut, Tokenizer
from textnb.text.user_words import UserWord
from textnb.text.vocabulary import MAX_NGRAMS, Locate, Vocabulary

TOKEN_OPTIONS = ("simplify", "user_words", "stop_words", "token_pattern", "tokenizer")
_FEW_TOKENS = 200
_MOST_EXPECTED = 1 << 18  # features of a chunk; its table grows if there are more


class Extracted(NamedTuple):
    """A chunk's documents. Copies of a text, give or take case and spacing, have the same fingerprint."""

    rows: Rows
    vocabulary: Vocabulary
    fingerprints: Array
    likeness: Array  # on request, a row of keys for each document; near-copies share one


class Credited(NamedTuple):
    """A chunk's rows, and each occurrence of a feature with the word, or words, that a reader would know it by."""

    rows: Rows
    vocabulary: Vocabulary
    occurrences: Joined
    owners: Array  # the word of a piece or an opening; a bucket's exact pair; else the feature itself


class _Field(NamedTuple):
    """One field of a chunk. Where its only features are bare words, it needs no keys."""

    parts: list[Joined]  # the occurrences of its keys, which start with the words, and then of n-grams by length
    words: Occurrences  # by their places in `distinct`
    distinct: Strings
    keys: Keys | None = None
    columns: Array = np.zeros(0, np.int32)  # of the keys

    def named(self) -> Strings:
        """The distinct words, each after the field's prefix."""
        return self.keys.strings.take(slice(self.distinct.size)) if self.keys else self.distinct

    def owners(self, locate: Locate, *, pairs: bool) -> list[Array]:
        """Those of each part's occurrences."""
        owners = [part.columns for part in self.parts]
        if self.keys:
            of_pairs = pair_names(self.parts[0].first_kind(), locate) if pairs else self.columns[:0]
            owners[0] = self.keys.occurrences(self.keys.owners(self.columns, of_pairs)).columns
        return owners


@dataclass(frozen=True)
class Extractor:
    """Which features a document has. Equal extractors give equal features."""

    tokenizer: Tokenizer = Tokenizer()  # noqa: RUF009 - it is frozen
    ngrams: int = 1
    pieces: bool = False
    pairs: bool = False  # adjacent words in a fixed number of buckets, where ngrams=2 keeps each exactly
    detailed: bool = False  # with pairs: openings and long pieces too, which a blend of format 1 lacks

    def __post_init__(self) -> None:
        if not isinstance(self.ngrams, numbers.Integral) or not 1 <= self.ngrams <= MAX_NGRAMS:
            raise TextnbError(f"ngrams is {self.ngrams!r}; give a whole number from 1 to {MAX_NGRAMS}")

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> "Extractor":
        tokenizer = Tokenizer.from_options(**{name: options[name] for name in TOKEN_OPTIONS})
        return cls(tokenizer, options["ngrams"], bool(options["pieces"]))

    def extract(self, chunk: Chunk, *, fingerprint: bool = True, likeness: bool = False) -> Extracted:
        """Count a chunk's features, in a vocabulary of its own."""
        vocabulary, fingerprints = Vocabulary(), np.zeros(size_of(chunk), np.uint64)
        fields = self._fields(chunk, vocabulary.table, grow=True)
        for field in fields if fingerprint else ():
            fingerprints += sequence_hashes(field.words, hashes(field.named()))
        keys = np.zeros((len(fingerprints), 0), np.uint32)
        if likeness:
            keys = likeness_keys([sketch(field.words, field.distinct) for field in fields])
        return Extracted(Rows.of(_occurrences(fields), len(vocabulary)), vocabulary, fingerprints, keys)

    def credited(self, chunk: Chunk) -> Credited:
        vocabulary = Vocabulary()
        fields = self._fields(chunk, vocabulary.table, grow=True)
        owners = np.concatenate([it for field in fields for it in field.owners(vocabulary.table.add, pairs=self.pairs)])
        occurrences = _occurrences(fields)
        del fields  # their keys take more memory than all the rest
        return Credited(Rows.of(occurrences, len(vocabulary)), vocabulary, occurrences, owners)

    def known(self, chunk: Chunk, vocabulary: Vocabulary) -> Rows:
        """A chunk's rows in the columns of `vocabulary`, without the features that it lacks."""
        return Rows.of(_occurrences(self._fields(chunk, vocabulary.table, grow=False)), len(vocabulary))

    def _fields(self, chunk: Chunk, table: StringTable, *, grow: bool) -> list[_Field]:
        """Each field's features, in the columns of `table`."""
        locate, fields = table.add if grow else table.find, []
        for name in sorted(chunk):
            if len(chunk) == 1 and name == PLAIN and not self.pairs and not self.pieces:
                field = self._bare_words(chunk[name], table, grow=grow)
            else:
                field = self._keyed(name, chunk[name], table, grow=grow)
            for _ in range(1, self.ngrams):
                shorter, words = field.parts[-1].first_kind(), field.parts[0].first_kind()
                field.parts.append(Joined.of(longer_ngrams(shorter, words, locate)))
            fields.append(field)
        return fields

    def _bare_words(self, texts: Strings, table: StringTable, *, grow: bool) -> _Field:
        tokens, bounds = self.tokenizer.cut(texts)
        if grow:
            table.reserve(_distinct_words(tokens.size))
        words = Occurrences(table.add(tokens) if grow else table.find(tokens), bounds)
        return _Field([Joined.of(words)], words, table.strings())

    def _keyed(self, name: str, texts: Strings, table: StringTable, *, grow: bool) -> _Field:
        words, distinct = _numbered(self.tokenizer.cut(texts))
        prefix = b"" if name == PLAIN else f"{name}:".encode(errors="replace")
        keys = Keys.of(words, distinct, prefix, pairs=self.pairs, pieces=self.pieces, detailed=self.detailed)
        if grow:
            table.reserve(len(table) + min(keys.strings.size // 2, _MOST_EXPECTED))
        columns = table.add(keys.strings) if grow else table.find(keys.strings)
        return _Field([keys.occurrences(columns)], words, distinct, keys, columns)

    def learn(
        self, chunks: Iterable[Chunk], vocabulary: Vocabulary, *, fingerprint: bool = True, likeness: bool = False
    ) -> Iterator[Extracted]:
        """Each chunk in the columns of `vocabulary`, which gains their features in the chunks' order."""
        extract = partial(self.extract, fingerprint=fingerprint, likeness=likeness)
        for found in in_order(extract, chunks, weight=bulk_of):
            if len(vocabulary):
                found = found._replace(rows=found.rows.renumbered(vocabulary.columns_of(found.vocabulary, grow=True)))
            else:
                vocabulary.table = found.vocabulary.table
            yield found._replace(vocabulary=vocabulary)

    def to_json(self) -> dict[str, Any]:
        tokenizer = self.tokenizer
        return {
            "ngrams": int(self.ngrams),
            "pieces": self.pieces,
            "pairs": self.pairs,
            "detailed": self.detailed,
            "simplify": tokenizer.simplify,
            "user_words": tokenizer.user_words,
            "stop_words": tokenizer.stop_words,
            "token_pattern": tokenizer.token_pattern,
            "own_tokenizer": tokenizer.function is not None,
            "token_rules": tokenizer.rules,
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any], function: Cut | None = None) -> "Extractor":
        if saved["own_tokenizer"] != (function is not None):
            raise TextnbError(
                "it was trained with the built-in tokenizer; load it without one"
                if function
                else "it was trained with your own tokenizer function; open it with textnb.load(path, tokenizer=...)"
            )
        user_words = tuple(UserWord(*entry).checked() for entry in saved["user_words"])
        stop_words, rules = tuple(saved["stop_words"]), saved.get("token_rules", FIRST_RULES)
        tokenizer = Tokenizer(saved["simplify"], user_words, stop_words, saved["token_pattern"], function, rules)
        pairs = bool(saved["pairs"])
        return cls(tokenizer, saved["ngrams"], bool(saved["pieces"]), pairs, pairs and bool(saved.get("detailed")))


def _occurrences(fields: list[_Field]) -> Joined:
    return Joined.stack([part for field in fields for part in field.parts])


def _numbered(tokens: Tokens) -> tuple[Occurrences, Strings]:
    """Each token's place among the distinct words, and those. A few tokens are quicker to take as all distinct."""
    strings, bounds = tokens
    if (count := len(strings.starts)) <= _FEW_TOKENS:
        return Occurrences(np.arange(count, dtype=np.int32), bounds), strings
    table = StringTable(expected=_distinct_words(count))
    return Occurrences(table.add(strings), bounds), table.strings()


def _distinct_words(tokens: int) -> int:
    """About as many as there may be, by Heaps' law."""
    return min(tokens, int(40 * tokens**0.5))
