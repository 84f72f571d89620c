"""A table's rows to what a model reads. One vocabulary holds its values, its pairs of values and its words."""

import functools
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from numpy import uint64

from textnb.encoded import Encoded, Known, Namer, Result, Terms
from textnb.errors import TextnbError
from textnb.examples import Examples, Targets
from textnb.labels import label_name, plain_name
from textnb.support.arrays import Array
from textnb.support.compiled import kernel
from textnb.support.frames import Documents
from textnb.support.sparse import no_entries
from textnb.support.threads import cached, in_order
from textnb.tables.catalogue import CATEGORY, IGNORE
from textnb.tables.cells import MISSING, Cells, Coded
from textnb.tables.entries import Entries, column_of
from textnb.tables.frames import Frame, frame_of
from textnb.tables.inference import infer, note_doubts, with_bins
from textnb.tables.limits import check_size
from textnb.tables.schema import Schema, find, listed
from textnb.tables.settings import Settings
from textnb.tables.values import feature_names, value_features, values_in
from textnb.text.documents import chunks
from textnb.text.hashing import STABLE_SEED, hashes
from textnb.text.rows import Rows
from textnb.text.strings import Strings
from textnb.text.table import UNKNOWN
from textnb.text.tokenizer import Tokenizer
from textnb.text.vectorizer import Pruning
from textnb.text.vocabulary import WORD, Vocabulary

_CELLS_AT_ONCE = 1 << 20
_ROWS_AT_ONCE, _PAIRED_ROWS_AT_ONCE = 1000, 10_000  # at least, to repay the fixed cost of each column, or pair
_CELLS_JUDGED = 1 << 22  # types are judged from the batches that reach this many cells
_SPARSE_ROWS_AT_ONCE = 10_000
_FEWEST_TO_DOUBT = 10
_SIGN, _INFINITY = uint64(1 << 63), uint64(0x7FF << 52)

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class TableEncoder:
    options: Settings
    schema: Schema
    _doubted: set[str] = field(default_factory=set)  # the columns that a warning has named

    pruning = Pruning()

    @classmethod
    def suited_to(
        cls, examples: Iterable[Examples], options: Settings, *, noting: bool = True
    ) -> tuple["TableEncoder", Iterator[Examples]]:
        """The encoder for the columns that the first rows show, and all the examples again."""
        stream, first, cells = _framed(examples), list[tuple[Frame, Examples]](), 0
        while cells < _CELLS_JUDGED and (batch := next(stream, None)):
            first.append(batch)
            cells += batch[0].length * len(batch[0].names)
        if not cells:
            raise TextnbError("there are no rows to learn from")
        schema, value_counts = infer([frame for frame, _ in first if frame.length], options, noting=noting)
        if options.counts_pairs:
            first = [(frame, batch.with_labels_held()) for frame, batch in first]
            labels = {name for frame, batch in first if frame.length for name in batch.targets().labels.names}
            _refuse_too_many_pairs(schema, value_counts, options.bins, len(labels))
        if schema.numbers and options.bins_numbers:
            first += stream  # bins that were cut to fit the start of a sorted file would not fit the rest
            weights = np.concatenate([batch.weights_for(frame.length) for frame, batch in first])
            schema = with_bins(schema, [frame for frame, _ in first if frame.length], weights, options.bins)
        values = {find(column, schema.types): values for column, values in options.values.items()}
        if wrong := [column for column in values if schema.types[column] != CATEGORY]:
            raise TextnbError(f"values are declared for {wrong[0]!r}, which is not a column of categories")
        encoder = cls(replace(options, values=values), schema)
        read = (first.pop(0) for _ in range(len(first)))  # so that each is let go once it is counted
        return encoder, (replace(batch, documents=frame) for frame, batch in chain(read, stream))

    @property
    def why_fixed(self) -> str | None:
        edges = self.schema.edges
        return f"the bins of {listed(edges, 3)} were cut to fit the training rows" if edges else None

    @cached
    def declared(self) -> Sequence[str]:
        by_column = self.options.values.items()
        columns = [self.schema.place_of(column) for column, values in by_column for _ in values]
        return value_features(columns, chain.from_iterable(self.options.values.values()))

    def learning(self, examples: Iterable[Examples], known: Known) -> Iterator[tuple[Encoded, Targets]]:
        def slices() -> Iterator[tuple[Frame, Sequence[int], Targets]]:
            for frame, batch in _framed(examples):
                targets = batch.targets()
                targets.check_count(frame.length)
                if frame.length:
                    places = self.schema.places_in(frame)
                    least = _PAIRED_ROWS_AT_ONCE if self.options.counts_pairs else _ROWS_AT_ONCE
                    most_rows = frame.length if frame.is_sparse else _CELLS_AT_ONCE // len(places) + least
                    yield from ((part, places, targets[span]) for span, part in frame.slices(most_rows))

        def read(work: tuple[Frame, Sequence[int], Targets]) -> tuple[Cells, _Named, Array, Targets]:
            cells = Cells.of(work[0], self.schema, work[1])
            named = _Named.of(cells.categories)
            return cells, named, _fingerprints(cells, named, self.schema), work[2]

        for cells, named, fingerprints, targets in in_order(read, slices()):
            values, words = named.in_cells(known.vocabulary.table.add(named.names), UNKNOWN), None
            if cells.texts:
                found = list(self.options.extractor.learn(chunks(cells.texts), known.vocabulary))
                fingerprints += np.concatenate([part.fingerprints for part in found])
                words = Rows.stack([part.rows for part in found])
            yield _encoded(cells, values, words, known.vocabulary, fingerprints=fingerprints), targets

    def each(
        self, documents: Documents, known: Known, work: Callable[[Encoded], Result], *, most_rows: int, worded: bool
    ) -> Iterator[Result]:
        frame, vocabulary = frame_of(documents), known.vocabulary
        places = self.schema.places_in(frame)
        all_values = functools.cache(lambda: values_in(vocabulary, self.schema))

        @functools.cache
        def other_spellings(column: int) -> dict[str, int]:
            """`Yes` stands for `yes` if the model knows no other spelling."""
            spellings: dict[str, int] = {}
            for value, feature in all_values()[column].items():
                spellings[plain_name(value)] = UNKNOWN if plain_name(value) in spellings else feature
            return spellings

        def locate(named: _Named) -> Array:
            features, coded = vocabulary.table.find(named.names), named.coded
            unknown = np.flatnonzero(features == UNKNOWN)
            for at, value in zip(unknown.tolist(), named.filled[unknown].tolist(), strict=True):
                features[at] = other_spellings(int(coded.owners[value])).get(plain_name(coded.values[value]), UNKNOWN)
            return features

        def encode(part: Frame) -> Encoded:
            cells, words = Cells.of(part, self.schema, places), None
            named = _Named.of(cells.categories)
            values = named.in_cells(locate(named), UNKNOWN)
            if cells.length >= _FEWEST_TO_DOUBT:
                for column in np.flatnonzero(values.max(axis=1) == UNKNOWN):
                    given = [named.coded.values[at] for at in np.unique(named.coded.codes[column])]
                    self._doubt(self.schema.categories[column], given, all_values()[column])
            if cells.texts:
                words = Rows.stack([self.options.extractor.known(chunk, vocabulary) for chunk in chunks(cells.texts)])
            return _encoded(cells, values, words, vocabulary, wording=_RowWording(self, vocabulary, cells, values))

        parts = frame.slices(max(most_rows, _SPARSE_ROWS_AT_ONCE) if frame.is_sparse else most_rows)
        return in_order(lambda part: work(encode(part[1])), parts)

    def note_doubts(self, known: Known) -> None:
        """Warn of what all the training rows show of the columns, and a sample of them could not."""
        note_doubts(self.schema, list(map(list, values_in(known.vocabulary, self.schema))), self.options)

    @property
    def tokenizer(self) -> Tokenizer:
        return self.options.extractor.tokenizer

    def with_tokenizer(self, tokenizer: Tokenizer) -> Self:
        extractor = replace(self.options.extractor, tokenizer=tokenizer)
        return replace(self, options=replace(self.options, extractor=extractor))

    def words_beyond_ascii(self, vocabulary: Vocabulary) -> list[str]:
        return [word for word in vocabulary.words_beyond_ascii() if word.startswith(tuple(self.schema.texts))]

    def require_alike(self, other: Self) -> None:
        if self.options.extractor != other.options.extractor:
            raise TextnbError("the models have different tokenizer functions; train them with the same one")
        for column in (*self.schema.used, *other.schema.used):
            ours, theirs = (encoder.schema.types.get(column, IGNORE) for encoder in (self, other))
            if ours != theirs:
                raise TextnbError(
                    f"the models differ in the type of {column!r} ({ours} and {theirs}); "
                    "train them on the same columns, and give that one its type"
                )

    def settings(self) -> dict[str, Any]:
        return self.options.to_json()

    def to_saved(self) -> dict[str, Any]:
        return {"schema": self.schema.to_json()}

    def _doubt(self, column: str, values: Sequence[str], known: Mapping[str, int]) -> None:
        """A column with no known value is probably spelt in another way, as dates often are. It is named once."""
        unknown = [value for value in values if value != MISSING]
        if len(unknown) > 1 and known and column not in self._doubted and column not in self.schema.edges:
            self._doubted.add(column)
            examples = unknown[0][:40], min(known)[:40]
            log.warning("column %r is skipped: it has values like %r, and the model knows %r", column, *examples)


class _RowWording(NamedTuple):
    encoder: TableEncoder
    vocabulary: Vocabulary
    cells: Cells
    values: Array

    def worded(self, terms: Terms) -> tuple[Terms, Namer]:
        return terms, self.names

    def names(self, features: Array) -> list[str]:
        schema, is_number = self.encoder.schema, features >= len(self.vocabulary)
        names = np.empty(len(features), object)
        names[~is_number] = feature_names(self.vocabulary, schema, features[~is_number])
        if is_number.any():
            columns, rows = np.divmod(features[is_number] - len(self.vocabulary), self.cells.length)
            cells = zip(columns.tolist(), self.cells.numbers[columns, rows].tolist(), strict=True)
            names[is_number] = [f"{schema.numbers[column]}={label_name(number)}" for column, number in cells]
        return list(names)

    def unknown(self) -> tuple[str, ...]:
        """Of the first row."""
        coded = self.cells.categories
        columns = zip(self.encoder.schema.categories, coded.codes[:, 0], self.values[:, 0], strict=True)
        values = ((column, coded.values[code]) for column, code, feature in columns if feature == UNKNOWN)
        names = [f"{column}={value}" for column, value in values if value != MISSING]
        if self.cells.texts:
            own = self.encoder.options.extractor.extract(next(chunks(self.cells.texts))).vocabulary
            names += own.names(np.flatnonzero((self.vocabulary.columns_of(own) == UNKNOWN) & (own.kinds() == WORD)))
        return tuple(names)


def _framed(examples: Iterable[Examples]) -> Iterator[tuple[Frame, Examples]]:
    first_row = 1
    for batch in examples:
        frame = frame_of(batch.documents)
        yield replace(frame, first_row=first_row), batch
        first_row += frame.length


def _refuse_too_many_pairs(schema: Schema, value_counts: Mapping[str, int], bins: int, label_count: int) -> None:
    """By the first rows, before the rest are read. Those can only add values and labels."""
    binned = replace(schema, edges=dict.fromkeys(schema.numbers, ()))
    counts = {**value_counts} | {name: min(value_counts[name], bins) for name in schema.numbers}
    check_size(binned, [counts[name] for name in binned.categories], label_count, pairs=True)


class _Named(NamedTuple):
    """The values that are not missing, as the vocabulary names them."""

    coded: Coded
    filled: Array  # their places among all the values
    names: Strings

    @classmethod
    def of(cls, coded: Coded) -> "_Named":
        filled = np.flatnonzero(coded.filled())
        return cls(coded, filled, Strings.encode(value_features(coded.owners.tolist(), coded.values)).take(filled))

    def in_cells(self, each: Array, missing: int) -> Array:
        """From a number for each name to one for each cell, as columns by rows."""
        by_value = np.full(len(self.coded.values), missing, each.dtype)
        by_value[self.filled] = each
        return by_value.take(self.coded.codes, mode="clip")


def _encoded(cells: Cells, values: Array, words: Rows | None, vocabulary: Vocabulary, **parts: object) -> Encoded:
    matrix = no_entries(cells.length, len(vocabulary)) if words is None else words.matrix(len(vocabulary))
    return Encoded.of(matrix, values=values, numbers=cells.numbers, **parts)


def _fingerprints(cells: Cells, named: _Named, schema: Schema) -> Array:
    """Of the categories and the numbers."""
    fingerprints = np.zeros(cells.length, np.uint64)
    if schema.numbers:
        _add_hashes(Entries.of(cells.numbers), hashes(Strings.encode(schema.numbers)) | np.uint64(1), fingerprints)
    if schema.categories:
        fingerprints += named.in_cells(hashes(named.names), 0).sum(axis=0)
    return fingerprints


@kernel
def _add_hashes(entries: Entries, salts: Array, fingerprints: Array) -> None:
    """A zero adds nothing, so that sparse and dense rows agree. There is a salt a column, and a fingerprint a row."""
    for column in range(len(salts)):
        salt, (floats, rows) = salts[column], column_of(entries, column)
        for entry in range(len(floats)):
            bits = uint64(floats[entry])
            size = bits & ~_SIGN
            bits = _SIGN if size > _INFINITY else bits if size else size  # one NaN, and one zero
            bits = (bits ^ bits >> uint64(32)) * salt
            fingerprints[uint64(rows[entry])] += (bits ^ bits >> uint64(29)) * STABLE_SEED
