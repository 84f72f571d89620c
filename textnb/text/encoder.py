"""Texts to what a model reads, and its features back to the words that they came from."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from textnb.encoded import Encoded, Known, Namer, Result, Terms
from textnb.errors import TextnbError
from textnb.examples import Examples, Targets
from textnb.support.arrays import Array, Flags, Floats
from textnb.support.compiled import kernel
from textnb.support.frames import Documents
from textnb.support.threads import in_order
from textnb.text.documents import PLAIN, Chunk, bulk_of, chunks, size_of
from textnb.text.features import Credited, Extracted, Extractor
from textnb.text.fields import matched, recorded
from textnb.text.rows import Joined, Rows
from textnb.text.strings import Strings
from textnb.text.table import UNKNOWN
from textnb.text.tokenizer import Tokenizer
from textnb.text.vectorizer import Pruning
from textnb.text.vocabulary import NGRAM, WORD, Vocabulary

_LEAST_ENTRIES = 1 << 20


@dataclass(frozen=True)
class TextEncoder:
    extractor: Extractor
    pruning: Pruning = Pruning()  # noqa: RUF009 - it is frozen
    likeness: bool = False  # whether learning finds the keys by which near-copies are known

    declared = ()

    @property
    def why_fixed(self) -> str | None:
        return "it was pruned by min_count or max_features, and has dropped counts" if self.pruning else None

    def learning(self, examples: Iterable[Examples], known: Known) -> Iterator[tuple[Encoded, Targets]]:
        waiting: deque[Targets] = deque()  # those of the chunks that are on the threads
        stream = recorded(_labelled_chunks(examples, waiting), known.fields, frozenset(known.fields))
        group: list[Extracted] = []
        entries = 0
        for found in self.extractor.learn(stream, known.vocabulary, likeness=self.likeness):
            group.append(found)
            entries += len(found.rows.columns) + len(found.fingerprints)
            if entries > max(_LEAST_ENTRIES, len(known.vocabulary) // 4):  # counting may cost a pass over it
                yield _joined(group, waiting, len(known.vocabulary))
                group, entries = [], 0
        if group:
            yield _joined(group, waiting, len(known.vocabulary))

    def each(
        self, documents: Documents, known: Known, work: Callable[[Encoded], Result], *, most_rows: int, worded: bool
    ) -> Iterator[Result]:
        parts = _parts(documents, known.fields, most_rows)
        return in_order(lambda part: work(self.encode(part, known.vocabulary, worded=worded)), parts, weight=bulk_of)

    def encode(self, chunk: Chunk, vocabulary: Vocabulary, *, worded: bool) -> Encoded:
        if not worded:
            return Encoded.of(self.extractor.known(chunk, vocabulary).matrix(len(vocabulary)))
        # A pair's bucket has no name, so its weight goes to the words that fell into it.
        credited = self.extractor.credited(chunk) if self.extractor.pairs else None
        found = credited or self.extractor.extract(chunk, fingerprint=False)
        columns = vocabulary.columns_of(found.vocabulary)
        wording = TextWording(vocabulary, found.vocabulary, columns != UNKNOWN, credited, self.extractor.ngrams)
        return Encoded.of(found.rows.renumbered(columns).matrix(len(vocabulary)), wording=wording)

    @property
    def tokenizer(self) -> Tokenizer:
        return self.extractor.tokenizer

    def with_tokenizer(self, tokenizer: Tokenizer) -> Self:
        return replace(self, extractor=replace(self.extractor, tokenizer=tokenizer))

    def words_beyond_ascii(self, vocabulary: Vocabulary) -> list[str]:
        return vocabulary.words_beyond_ascii()

    def require_alike(self, other: Self) -> None:
        if self.extractor != other.extractor:
            raise TextnbError("the models have different tokenizer functions; train them with the same one")

    def settings(self) -> dict[str, Any]:
        return {name: limit and int(limit) for name, limit in asdict(self.pruning).items()} | self.extractor.to_json()

    def to_saved(self) -> dict[str, Any]:
        return {}


class TextWording(NamedTuple):
    vocabulary: Vocabulary  # the model's
    own: Vocabulary  # the chunk's
    is_known: Flags  # for each of the chunk's features
    credited: Credited | None
    ngrams: int

    def names(self, features: Array) -> list[str]:
        return self.vocabulary.names(features)

    def unknown(self) -> tuple[str, ...]:
        return tuple(self.own.names(np.flatnonzero(~self.is_known & (self.own.kinds() == WORD))))

    def worded(self, terms: Terms) -> tuple[Terms, Namer]:
        """Share the weight of each entry of the matrix among the words and pairs that gave rise to it."""
        if self.credited is None:
            return terms, self.names
        rows, _, occurrences, owners = self.credited
        shares = np.full(len(rows.columns), np.nan)
        shares[self.is_known.take(rows.columns)] = terms.weights
        # A word occurs as itself, and a pair as its bucket; pieces and the pairs at a text's ends add only weight.
        is_whole = occurrences.columns == owners
        if self.ngrams == 1:
            is_whole |= self.own.kinds().take(owners) == NGRAM
        credits = Rows.of(occurrences._replace(columns=owners), len(self.own))
        sums, times = np.full(len(credits.columns), np.nan), np.zeros(len(credits.columns), np.int32)
        scratch = np.empty(len(self.own)), np.empty(len(self.own), np.int64)
        _credit(rows, shares, occurrences, owners, is_whole, credits, *scratch, sums, times)
        kept = np.flatnonzero(~np.isnan(sums))
        documents = np.repeat(np.arange(len(credits.bounds) - 1), np.diff(credits.bounds))
        return Terms(documents[kept], credits.columns[kept], times[kept], sums[kept]), self.own.names


def _labelled_chunks(examples: Iterable[Examples], waiting: deque[Targets]) -> Iterator[Chunk]:
    for batch in examples:
        targets, count = batch.targets(), 0
        for chunk in chunks(batch.documents):
            start, count = count, count + size_of(chunk)
            if count <= len(targets):
                waiting.append(targets[start:count])
                yield chunk
        targets.check_count(count)


def _joined(group: list[Extracted], waiting: deque[Targets], width: int) -> tuple[Encoded, Targets]:
    encoded = Encoded.of(
        Rows.stack([found.rows for found in group]).matrix(width),
        fingerprints=np.concatenate([found.fingerprints for found in group]),
        likeness=np.concatenate([found.likeness for found in group]),
    )
    return encoded, Targets.joined([waiting.popleft() for _ in group])


def _parts(documents: Documents, fields: set[str], most_rows: int) -> Iterator[Chunk]:
    """At least one."""
    chunk = None
    for given in chunks(documents):
        chunk = matched(given, fields)
        if size_of(chunk) <= most_rows:
            yield chunk
            continue
        for start in range(0, size_of(chunk), most_rows):
            yield {name: texts.take(slice(start, start + most_rows)) for name, texts in chunk.items()}
    if chunk is None:
        yield matched({PLAIN: Strings.encode([])}, fields)


@kernel
def _credit(
    rows: Rows,
    shares: Floats,
    occurrences: Joined,
    owners: Array,
    is_whole: Flags,
    credits: Rows,
    share_of: Floats,
    place_of: Array,
    sums: Floats,
    times: Array,
) -> None:
    """`rows` counts the occurrences' features, and `credits` their owners. NaN stands for no known feature."""
    for document in range(len(rows.bounds) - 1):
        for entry in range(rows.bounds[document], rows.bounds[document + 1]):
            share_of[rows.columns[entry]] = shares[entry] / rows.counts[entry]
        for entry in range(credits.bounds[document], credits.bounds[document + 1]):
            place_of[credits.columns[entry]] = entry
        for part in range(len(occurrences.bounds)):
            for position in range(occurrences.bounds[part, document], occurrences.bounds[part, document + 1]):
                place, share = place_of[owners[position]], share_of[occurrences.columns[position]]
                times[place] += is_whole[position]
                if share == share:
                    sums[place] = sums[place] + share if sums[place] == sums[place] else share
