"""Counting rows. One vocabulary holds a model's values, its pairs of values (as n-grams) and its words."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64
from scipy import sparse

from textnb.classifier import fingerprints as prints
from textnb.errors import TextnbError
from textnb.labels import Labels
from textnb.models.counts import Counts
from textnb.models.moments import Entries, Moments, column_of
from textnb.support.arrays import Array, Floats, Matrix, bounds_of, narrowed
from textnb.support.compiled import kernel
from textnb.tables.cells import MISSING, Cells
from textnb.tables.schema import Schema
from textnb.tables.settings import Settings
from textnb.text.documents import chunks
from textnb.text.hashing import STABLE_SEED, hashes
from textnb.text.rows import Rows
from textnb.text.strings import Strings
from textnb.text.table import UNKNOWN
from textnb.text.vocabulary import Vocabulary, ngram_keys

# A value's feature is this, its column's place among the schema's categories, `=` and the value.
# A word's starts with its column's name.
VALUE_MARK = "\x1f"
MAX_CELLS = 1 << 25
_SIGN, _INFINITY = uint64(1 << 63), uint64(0x7FF << 52)


class TooLargeError(TextnbError):
    pass


def value_features(column: int, values: Iterable[str]) -> Strings:
    return Strings.encode([f"{VALUE_MARK}{column}={value}" for value in values])


def check_size(schema: Schema, value_counts: Sequence[int], label_count: int, *, pairs: bool) -> None:
    """Scoring needs a likelihood for each label and each value, or pair of values."""
    sizes = np.array(value_counts, float) + 1
    for what, count, other_way in (
        ("values and columns", sizes.sum() + len(schema.numbers), ""),
        ("pairs of values", (sizes.sum() ** 2 - (sizes**2).sum()) * pairs, ", or use the mixed model"),
    ):
        if count * label_count > MAX_CELLS:
            largest = f", such as {schema.categories[int(sizes.argmax())]!r}" if len(sizes) else ""
            raise TooLargeError(
                f"{count:,.0f} {what} times {label_count:,} labels pass the limit of {MAX_CELLS:,}; "
                f"leave out a column{largest}{other_way}"
            )


class Tally(NamedTuple):
    """What some rows add to a model."""

    vocabulary: Vocabulary
    counts: Counts
    moments: Moments
    fingerprints: Array

    @classmethod
    def of(
        cls, cells: Cells, labels: Labels, codes: Array, weights: Floats | None, schema: Schema, settings: Settings
    ) -> "Tally":
        vocabulary, fingerprints = Vocabulary(), _number_fingerprints(cells.numbers, schema)
        features, value_counts = np.empty((cells.length, len(cells.categories)), np.int32), []
        for column, coded in enumerate(cells.categories):
            filled = np.array([value != MISSING for value in coded.values], bool)
            named = value_features(column, coded.values).take(filled)
            known, hashed = np.full(len(filled), UNKNOWN, np.int32), np.zeros(len(filled), np.uint64)
            known[filled], hashed[filled] = vocabulary.table.add(named), hashes(named)
            features[:, column] = known.take(coded.codes)
            fingerprints += hashed.take(coded.codes)
            value_counts.append(named.size)
        events = values = _one_hot(features, len(vocabulary))
        if cells.texts:
            found = list(settings.extractor.learn(chunks(cells.texts), vocabulary))
            fingerprints += np.concatenate([part.fingerprints for part in found])
            words = Rows.stack([part.rows for part in found]).matrix(len(vocabulary))
            events = sparse.hstack([values, words[:, values.shape[1] :]], "csr") if values.shape[1] else words
        check_size(schema, value_counts, len(labels), pairs=settings.category_model.counts_pairs)
        counts = Counts.tally(events, labels, codes, weights)
        if settings.category_model.counts_pairs:
            counts = _with_pairs(counts, values, codes, weights, vocabulary)
        moments = Moments.tally(cells.numbers, labels, codes, weights)
        return cls(vocabulary, counts, moments, prints.labelled(fingerprints, labels, codes, weights))


def _one_hot(features: Array, width: int) -> Matrix:
    known = features != UNKNOWN
    if known.all():
        columns, bounds = features.ravel(), np.arange(len(features) + 1) * features.shape[1]
    else:
        columns, bounds = features[known], bounds_of(known.sum(axis=1))
    return sparse.csr_array((np.ones(len(columns), np.int64), columns, narrowed(bounds)), (len(features), width))


def _with_pairs(counts: Counts, values: Matrix, codes: Array, weights: Floats | None, vocabulary: Vocabulary) -> Counts:
    """Values are numbered column by column, so a pair always names the earlier column first."""
    (length, width), label_count, lengths = values.shape, len(counts.labels), np.diff(values.indptr)
    amounts = np.rint((np.ones(length) if weights is None else weights) * counts.unit).astype(np.int64)
    labelled = values.indices.astype(np.int64) * label_count + np.repeat(codes, lengths)
    by_label = sparse.csr_array((np.repeat(amounts, lengths), labelled, values.indptr), (length, width * label_count))
    both = (values.T.tocsr() @ by_label).tocoo()
    first, (second, labels) = both.row.astype(np.int64), np.divmod(both.col.astype(np.int64), label_count)
    kept = first < second
    pairs = vocabulary.table.add(Strings.of_keys(np.append(ngram_keys(first[kept], second[kept]), 0)))
    shape = len(vocabulary) - counts.feature_count, label_count
    cells = sparse.csr_array((both.data[kept], (pairs - counts.feature_count, labels[kept])), shape)
    return replace(counts, cells=sparse.vstack([counts.cells, cells], "csr"))


def _number_fingerprints(numbers: Any, schema: Schema) -> Array:
    fingerprints = np.zeros(numbers.shape[1], np.uint64)
    if schema.numbers:
        _add_hashes(Entries.of(numbers), hashes(Strings.encode(schema.numbers)) | np.uint64(1), fingerprints)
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
