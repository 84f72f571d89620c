"""Counting each document's features into the rows of a sparse matrix."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy import uint64
from scipy.sparse import csr_array

from textnb.support.arrays import Array, Matrix, bounds_of, narrowed
from textnb.support.compiled import kernel
from textnb.support.sparse import renumber
from textnb.text.sequences import Occurrences


class Joined(NamedTuple):
    """Several kinds of occurrence in the same documents. `bounds` has a row for each kind."""

    columns: Array
    bounds: Array

    @classmethod
    def of(cls, parts: Sequence[Occurrences]) -> "Joined":
        shifts = accumulate((len(part.columns) for part in parts), initial=0)
        columns = np.concatenate([part.columns for part in parts]) if len(parts) > 1 else parts[0].columns
        return cls(columns, np.array([part.bounds + shift for part, shift in zip(parts, shifts, strict=False)]))


class Rows(NamedTuple):
    """A CSR matrix of no set width. A row lists its features in order of first appearance, each once."""

    counts: Array
    columns: Array
    bounds: Array

    @classmethod
    def of(cls, occurrences: Joined, width: int) -> "Rows":
        """Count features below `width`."""
        columns, bounds = occurrences
        rows = cls(np.empty_like(columns), np.empty_like(columns), np.zeros(bounds.shape[1], np.int64))
        _count(columns, bounds, np.full(width, -1, np.int64), rows)
        return rows._trimmed()

    def renumbered(self, columns: Array) -> "Rows":
        """These rows with column c as `columns[c]`, and without the UNKNOWN ones."""
        rows = Rows(np.empty_like(self.counts), np.empty_like(self.columns), np.zeros_like(self.bounds))
        renumber(*self, columns, *rows)
        return rows._trimmed()

    def _trimmed(self) -> "Rows":
        return Rows(self.counts[: self.bounds[-1]], self.columns[: self.bounds[-1]], self.bounds)

    @classmethod
    def stack(cls, blocks: Sequence["Rows"]) -> "Rows":
        if len(blocks) == 1:
            return blocks[0]
        nothing = np.zeros(0, np.int32)
        return cls(
            np.concatenate([nothing, *(block.counts for block in blocks)]),
            np.concatenate([nothing, *(block.columns for block in blocks)]),
            bounds_of(np.concatenate([nothing, *(np.diff(block.bounds) for block in blocks)])),
        )

    def matrix(self, width: int) -> Matrix:
        return csr_array((self.counts, self.columns, narrowed(self.bounds)), shape=(len(self.bounds) - 1, width))


@kernel
def _count(columns: Array, bounds: Array, places: Array, rows: Rows) -> None:
    """`places` holds where each feature was last written. There are no more entries than occurrences."""
    filled = 0
    for document in range(bounds.shape[1] - 1):
        row_start = filled
        for part in range(bounds.shape[0]):
            for position in range(bounds[part, document], bounds[part, document + 1]):
                column = columns[uint64(position)]
                # No branch: whether a word is new to its document cannot be guessed.
                place = places[uint64(column)]
                is_new = place < row_start
                place += (filled - place) * is_new
                rows.columns[uint64(filled)], rows.counts[uint64(filled)] = column, 0
                rows.counts[uint64(place)] += 1
                places[uint64(column)] = place
                filled += is_new
        rows.bounds[document + 1] = filled
