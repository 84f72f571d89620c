"""Counting values, and the pairs of them that the semi-naive models need. A pair is an n-gram of the vocabulary."""

import numpy as np
from scipy.sparse import coo_array, csr_array

from textnb.encoded import Encoded
from textnb.examples import Targets
from textnb.models.counts import FIXED_POINT, Counts
from textnb.support.arrays import Array, Matrix, bounds_of, narrowed
from textnb.support.compiled import kernel
from textnb.tables.limits import check_size
from textnb.tables.schema import Schema
from textnb.text.strings import Strings
from textnb.text.vocabulary import ngram_keys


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
    values, label_count = encoded.values, len(targets.labels)
    column_of = np.full(encoded.words.shape[1] + 1, -1)
    column_of[values] = np.arange(len(values))[:, None]
    features = np.flatnonzero(column_of[:-1] >= 0)
    features = features[np.argsort(column_of[features], kind="stable")]  # those that occur, column after column
    value_counts = np.bincount(column_of[features], minlength=len(values))
    check_size(schema, value_counts.tolist(), label_count, pairs=True)

    # Each label has a table, in which each value has a line with a cell for each value of the later columns.
    places = np.full(len(column_of), -1, np.int32)
    places[features] = np.arange(len(features))
    later = np.cumsum(value_counts)[column_of[features]]  # the place of the first such value
    lines = bounds_of(len(features) - later)
    weights = targets.weights_or_ones()
    unit = 1 if (weights % 1 == 0).all() else FIXED_POINT
    amounts, tables = np.rint(weights * unit).astype(np.int64), np.zeros((label_count, lines[-1]), np.int64)
    _add_pairs(
        np.ascontiguousarray(places[values].T), lines[:-1] - later, targets.codes.astype(np.int32), amounts, tables
    )

    met = np.flatnonzero(tables.any(axis=0))
    first = np.searchsorted(lines, met, "right") - 1
    keys = ngram_keys(features[first], features[met - lines[first] + later[first]])
    cells = csr_array(tables[:, met].T)
    return Strings.of_keys(np.append(keys, 0)), Counts(targets.labels, np.zeros(label_count, np.int64), cells, unit)


@kernel
def _add_pairs(by_row: Array, starts: Array, codes: Array, amounts: Array, tables: Array) -> None:
    """`by_row` has each cell's place among the values, or -1. A pair's cell is `starts[first] + second`.

    The places rise from column to column, so that is on the first value's line. One column's lines fit in the cache.
    """
    for column in range(by_row.shape[1]):
        for row in range(len(by_row)):
            cells, table, amount = by_row[row], tables[codes[row]], amounts[row]
            if cells[column] >= 0:
                start = starts[cells[column]]
                for second in cells[column + 1 :]:
                    if second >= 0:
                        table[np.uint64(start + second)] += amount


def pair_counts(cells: Matrix, first: Array, second: Array, slot_count: int) -> Matrix:
    """From pairs by labels, and the two slots of each pair, to the `pairs` of `ValueCounts`."""
    entries = cells.tocoo()
    first, second = (slots.astype(np.int32)[entries.row] for slots in (first, second))
    shift = entries.col.astype(np.int32) * slot_count  # below the limit of cells
    places = np.concatenate([first, second]), np.concatenate([second + shift, first + shift])
    both = coo_array((np.tile(entries.data, 2), places), (slot_count, slot_count * cells.shape[1]))
    both.has_canonical_format = True  # no pair comes twice, and sorting each row would double the time
    return both.tocsr()
