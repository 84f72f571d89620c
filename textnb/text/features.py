"""Documents to rows of feature counts.

Each chunk is counted on a thread against a small vocabulary of its own, which stays in the processor's cache.
Only its distinct features are then looked up in the model's.
"""

import numbers
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from textnb.errors import TextnbError
from textnb.support.arrays import Array
from textnb.support.threads import in_order
from textnb.text.characters import FIRST_RULES
from textnb.text.documents import PLAIN, Chunk, size_of
from textnb.text.hashing import hashes
from textnb.text.likeness import likeness_keys, sketch
from textnb.text.pieces import expand, pieces_of
from textnb.text.rows import Joined, Rows
from textnb.text.sequences import Occurrences, hashed_pairs, longer_ngrams, pair_names, sequence_hashes
from textnb.text.table import StringTable
from textnb.text.tokenizer import Cut, Tokenizer
from textnb.text.user_words import UserWord
from textnb.text.vocabulary import MAX_NGRAMS, Vocabulary

TOKEN_OPTIONS = ("simplify", "user_words", "stop_words", "token_pattern", "tokenizer")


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
    owners: Array  # a piece's word; a bucket's exact pair; else the feature itself


@dataclass(frozen=True)
class Extractor:
    """Which features a document has. Equal extractors give equal features."""

    tokenizer: Tokenizer = Tokenizer()  # noqa: RUF009 - it is frozen
    ngrams: int = 1
    pieces: bool = False
    pairs: bool = False  # adjacent words in a fixed number of buckets, where ngrams=2 keeps each exactly

    def __post_init__(self) -> None:
        if not isinstance(self.ngrams, numbers.Integral) or not 1 <= self.ngrams <= MAX_NGRAMS:
            raise TextnbError(f"ngrams is {self.ngrams!r}; give a whole number from 1 to {MAX_NGRAMS}")

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> "Extractor":
        tokenizer = Tokenizer.from_options(**{name: options[name] for name in TOKEN_OPTIONS})
        return cls(tokenizer, options["ngrams"], bool(options["pieces"]))

    def extract(self, chunk: Chunk, *, fingerprint: bool = True, likeness: bool = False) -> Extracted:
        """Count a chunk's features, in a vocabulary of its own."""
        return self._extract(chunk, fingerprint=fingerprint, likeness=likeness)[0]

    def credited(self, chunk: Chunk) -> Credited:
        found, occurrences, owners = self._extract(chunk, credit=True)
        return Credited(found.rows, found.vocabulary, occurrences, np.concatenate(owners))

    def _extract(
        self, chunk: Chunk, *, fingerprint: bool = False, likeness: bool = False, credit: bool = False
    ) -> tuple[Extracted, Joined, list[Array]]:
        """Also gives the occurrences of each field's features of each kind and, with `credit`, their owners."""
        vocabulary = Vocabulary()
        parts: list[Occurrences] = []
        owners, sketches, fingerprints = [], [], np.zeros(size_of(chunk), np.uint64)
        for field in sorted(chunk):
            tokens = self.tokenizer.cut(chunk[field])
            # Words repeat, but most pairs do not.
            table = StringTable(expected=tokens.strings.size if self.pairs else min(tokens.strings.size, 1 << 15))
            words = numbered = Occurrences(table.add(tokens.strings), tokens.bounds)
            distinct = named = table.strings()
            prefix = b"" if field == PLAIN else f"{field}:".encode(errors="replace")
            if len(chunk) == 1 and not prefix:
                vocabulary = Vocabulary(table)
            else:
                named = distinct.prefixed(prefix)
                words = Occurrences(vocabulary.table.add(named).take(numbered.columns), tokens.bounds)
            if fingerprint:
                fingerprints += sequence_hashes(numbered, hashes(named))
            if likeness:
                sketches.append(sketch(numbered, distinct))
            for length in range(self.ngrams):
                parts.append(longer_ngrams(parts[-1], words, vocabulary) if length else words)
                owners.append(parts[-1].columns)
            if self.pairs:
                parts.append(hashed_pairs(numbered, hashes(named), vocabulary))
                if credit:
                    owners.append(pair_names(words, vocabulary))
            if self.pieces:
                pieces = pieces_of(distinct, prefix, vocabulary)
                parts.append(expand(numbered, pieces))
                if credit:
                    owners.append(np.repeat(words.columns, np.diff(pieces.bounds)[numbered.columns]))
        keys = likeness_keys(sketches) if likeness else np.zeros((len(fingerprints), 0), np.uint32)
        occurrences = Joined.of(parts)
        return Extracted(Rows.of(occurrences, len(vocabulary)), vocabulary, fingerprints, keys), occurrences, owners

    def known(self, chunk: Chunk, vocabulary: Vocabulary) -> Rows:
        """A chunk's rows in the columns of `vocabulary`, without the features that it lacks."""
        found = self.extract(chunk, fingerprint=False)
        return found.rows.renumbered(vocabulary.columns_of(found.vocabulary))

    def learn(
        self, chunks: Iterable[Chunk], vocabulary: Vocabulary, *, fingerprint: bool = True, likeness: bool = False
    ) -> Iterator[Extracted]:
        """Each chunk in the columns of `vocabulary`, which gains their features in the chunks' order."""
        for found in in_order(lambda chunk: self.extract(chunk, fingerprint=fingerprint, likeness=likeness), chunks):
            rows = found.rows.renumbered(vocabulary.columns_of(found.vocabulary, grow=True))
            yield found._replace(rows=rows, vocabulary=vocabulary)

    def to_json(self) -> dict[str, Any]:
        tokenizer = self.tokenizer
        return {
            "ngrams": int(self.ngrams),
            "pieces": self.pieces,
            "pairs": self.pairs,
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
        return cls(tokenizer, saved["ngrams"], saved["pieces"], saved["pairs"])
