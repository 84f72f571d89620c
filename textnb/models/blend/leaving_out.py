"""The counts that some documents need, less those documents' own, with no sparse matrix built on the way."""

from typing import NamedTuple

import numpy as np
from numpy import uint64
from scipy.sparse import csr_array

from textnb.models.blend.members import CellArrays
from textnb.models.packed import Cells, copied_rows
from textnb.support.arrays import Array, Matrix, narrowed
from textnb.support.compiled import kernel


class Shares(NamedTuple):
    """What documents added to the counts. There is an entry for each label of each, in order of label."""

    documents: Array
    labels: Array
    amounts: Array  # for each of the document's features

    @classmethod
    def none(cls) -> "Shares":
        return cls(*np.zeros((3, 0), np.int64))


class Needed(NamedTuple):
    features: Array  # those of the documents that still have a count, in order
    cells: Matrix  # a row for each of them
    matrix: Matrix  # the documents, with a column for each of them


def needed(cells: Cells, matrix: Matrix, documents: Array, left_out: Shares) -> Needed:
    """The documents are rows of `matrix`, and those that are left out are among them."""
    assert matrix.shape[1] == cells.shape[0]
    is_present = np.zeros(cells.shape[0], np.bool_)
    entry_count = _mark(matrix.indices, matrix.indptr, documents, is_present)
    features = np.flatnonzero(is_present)
    own = CellArrays(*copied_rows(cells, features, np.int32))
    row_of = np.empty(cells.shape[0], np.int32)  # only the entries of `features` are ever read
    row_of[features] = np.arange(len(features), dtype=np.int32)
    _subtract(matrix.indices, matrix.indptr, left_out, row_of, own.bounds[:-1].copy(), own)
    width = _drop_empty(features, row_of, own)
    columns, bounds = np.empty(entry_count, np.int32), np.zeros(len(documents) + 1, np.int64)
    _renumber(matrix.indices, matrix.indptr, documents, row_of, columns, bounds)
    cell_count, entry_count = own.bounds[width], bounds[-1]
    rest = own.values[:cell_count], own.labels[:cell_count], narrowed(own.bounds[: width + 1])
    presence = np.ones(entry_count, np.int8), columns[:entry_count], narrowed(bounds)
    return Needed(
        features[:width], csr_array(rest, (width, cells.shape[1])), csr_array(presence, (len(documents), width))
    )


@kernel
def _mark(features: Array, bounds: Array, documents: Array, is_present: Array) -> int:
    """Gives the number of the documents' entries."""
    count = 0
    for document in documents:
        for feature in features[bounds[document] : bounds[document + 1]]:
            is_present[uint64(feature)] = True
        count += bounds[document + 1] - bounds[document]
    return count


@kernel
def _subtract(features: Array, bounds: Array, shares: Shares, row_of: Array, cursors: Array, own: CellArrays) -> None:
    """Labels come in order, so each row's cursor only moves on. It never leaves the row, even if a cell is missing."""
    for share in range(len(shares.documents)):
        document, label, amount = shares.documents[share], shares.labels[share], shares.amounts[share]
        for feature in features[bounds[document] : bounds[document + 1]]:
            row = uint64(row_of[uint64(feature)])
            cell, end = uint64(cursors[row]), uint64(own.bounds[row + uint64(1)])
            while cell < end and own.labels[cell] < label:
                cell += uint64(1)
            if cell < end and own.labels[cell] == label:
                own.values[cell] -= amount
            cursors[row] = cell


@kernel
def _drop_empty(features: Array, row_of: Array, own: CellArrays) -> int:
    """Close up the cells that have a count, and the rows that have a cell. Gives the number of those rows."""
    filled = kept = cell = 0
    for row in range(len(features)):
        start, end, feature = filled, own.bounds[row + 1], features[row]
        while cell < end:
            count = own.values[uint64(cell)]
            own.values[uint64(filled)], own.labels[uint64(filled)] = count, own.labels[uint64(cell)]
            filled += count > 0
            cell += 1
        row_of[uint64(feature)] = kept if filled > start else -1
        features[uint64(kept)], own.bounds[uint64(kept + 1)] = feature, filled
        kept += filled > start
    return kept


@kernel
def _renumber(features: Array, bounds: Array, documents: Array, row_of: Array, columns: Array, ends: Array) -> None:
    """`columns` has room for all the documents' entries."""
    filled = 0
    for place, document in enumerate(documents):
        for feature in features[bounds[document] : bounds[document + 1]]:
            column = row_of[uint64(feature)]
            columns[uint64(filled)] = column
            filled += column >= 0
        ends[place + 1] = filled
