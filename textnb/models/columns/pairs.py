"""Counting values, and the pairs of them that the semi-naive models need. A pair is an n-gram of the vocabulary."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from textnb.encoded import Encoded
from textnb.errors import TextnbError
from textnb.examples import Targets
from textnb.models.counts import FIXED_POINT, Counts
from textnb.support.arrays import Array, Matrix, bounds_of, narrowed
from textnb.support.sparse import no_entries
from textnb.tables.schema import Schema
from textnb.text.strings import Strings
from textnb.text.vocabulary import ngram_keys

MAX_CELLS = 1 << 25


class TooLargeError(TextnbError):
    pass


def check_size(schema: Schema, value_counts: Sequence[int], label_count: int, *, pairs: bool) -> None:
    """Scoring needs a likelihood for each label and each value, or pair of values."""
    sizes = np.array(value_counts, float) + 1
    if pairs and (count := sizes.sum() ** 2 - (sizes**2).sum()) * label_count > MAX_CELLS:
        what, other_way = "pairs of values", ", or use the mixed model"
    elif (count := sizes.sum() + len(schema.numbers)) * label_count > MAX_CELLS:
        what, other_way = "values and columns", ""
    else:
        return
    largest = f", such as {schema.categories[int(sizes.argmax())]!r}" if len(sizes) else ""
    raise TooLargeError(
        f"{count:,.0f} {what} times {label_count:,} labels pass the limit of {MAX_CELLS:,}; "
        f"leave out a column{largest}{other_way}"
    )


def one_hot(values: Array, words: Matrix) -> Matrix:
    """The matrix of words, with a 1 for each row's values too."""
    if not len(values):
        return words
    by_row, known = values.T, values.T >= 0
    if known.all():
        columns, bounds = by_row.ravel(), np.arange(len(by_row) + 1) * len(values)
    else:
        columns, bounds = by_row[known], bounds_of(known.sum(axis=1))
    marks = csr_array((np.ones(len(columns), np.int32), columns, narrowed(bounds)), words.shape)
    return marks + words if words.nnz else marks


def tallied_pairs(encoded: Encoded, targets: Targets, schema: Schema) -> tuple[Strings, Counts]:
    """The keys of the pairs that occur, each with the earlier column first, and their counts."""
    (length, width), label_count = encoded.words.shape, len(targets.labels)
    column_of = np.full(width + 1, -1)
    column_of[encoded.values] = np.arange(len(encoded.values))[:, None]
    value_counts = np.bincount(column_of[:-1] + 1, minlength=len(encoded.values) + 1)[1:]
    check_size(schema, value_counts.tolist(), label_count, pairs=True)

    values, weights = one_hot(encoded.values, no_entries(length, width)), targets.weights_or_ones()
    unit, lengths = 1 if (weights % 1 == 0).all() else FIXED_POINT, np.diff(values.indptr)
    amounts = np.repeat(np.rint(weights * unit).astype(np.int64), lengths)
    labelled = values.indices.astype(np.int64) * label_count + np.repeat(targets.codes, lengths)
    both = (values.T.tocsr() @ csr_array((amounts, labelled, values.indptr), (length, width * label_count))).tocoo()
    first, (second, labels) = both.row.astype(np.int64), np.divmod(both.col.astype(np.int64), label_count)
    kept = column_of[first] < column_of[second]
    keys, rows = np.unique(ngram_keys(first[kept], second[kept]), return_inverse=True)
    cells = csr_array((both.data[kept], (rows, labels[kept])), (len(keys), label_count))
    return Strings.of_keys(np.append(keys, 0)), Counts(targets.labels, np.zeros(label_count, np.int64), cells, unit)


def pair_counts(cells: Matrix, first: Array, second: Array, slot_count: int) -> Matrix:
    """From pairs by labels, and the two slots of each pair, to the `pairs` of `ValueCounts`."""
    entries = cells.tocoo()
    first, second, shift = first[entries.row], second[entries.row], entries.col * slot_count
    places = np.concatenate([first, second]), np.concatenate([second + shift, first + shift])
    return csr_array((np.tile(entries.data, 2), places), (slot_count, slot_count * cells.shape[1]))
