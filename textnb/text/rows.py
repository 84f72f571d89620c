"""Counting each document's features into the rows of a sparse matrix."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy import uint64

from textnb.support.arrays import Array, Matrix, bounds_of, narrowed
from textnb.support.compiled import kernel
from textnb.support.sparse import renumber, unchecked_matrix
from textnb.text.sequences import Occurrences

_SPARSENESS = 16  # slots for each of a document's occurrences, so that two features seldom want the same
_STRIDE = uint64(0x9E3779B1)  # to the next slot to try; the commonest features have neighbouring columns


class Joined(NamedTuple):
    """Several kinds of occurrence in the same documents. `bounds` has a row for each kind."""

    columns: Array
    bounds: Array

    @classmethod
    def of(cls, part: Occurrences) -> "Joined":
        return cls(part.columns, part.bounds[None])

    @classmethod
    def stack(cls, parts: Sequence["Joined"]) -> "Joined":
        if len(parts) == 1:
            return parts[0]
        shifts = accumulate((len(part.columns) for part in parts), initial=0)
        bounds = [part.bounds + shift for part, shift in zip(parts, shifts, strict=False)]
        return cls(np.concatenate([part.columns for part in parts]), np.concatenate(bounds))

    def first_kind(self) -> Occurrences:
        return Occurrences(self.columns[: self.bounds[0, -1]], self.bounds[0])


class Rows(NamedTuple):
    """A CSR matrix of no set width. A row lists its features in order of first appearance, each once."""

    counts: Array
    columns: Array
    bounds: Array

    @classmethod
    def of(cls, occurrences: Joined, width: int) -> "Rows":
        """Count features below `width`, and leave out the UNKNOWN ones."""
        columns, bounds = occurrences
        counts, distinct = np.empty(len(columns) + 1, np.int32), np.empty(len(columns) + 1, np.int32)
        row_bounds = np.empty(bounds.shape[1], np.int64)
        places = np.empty(1 << min(width, _SPARSENESS * len(columns)).bit_length(), np.int64)
        filled = _count(columns, bounds, places, counts, distinct, row_bounds)
        return cls(counts[:filled], distinct[:filled], row_bounds)

    def renumbered(self, columns: Array) -> "Rows":
        """These rows with column c as `columns[c]`, and without the UNKNOWN ones."""
        rows = Rows(np.empty_like(self.counts), np.empty_like(self.columns), np.zeros_like(self.bounds))
        renumber(*self, columns, *rows)
        return Rows(rows.counts[: rows.bounds[-1]], rows.columns[: rows.bounds[-1]], rows.bounds)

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
        return unchecked_matrix(self.counts, self.columns, narrowed(self.bounds), width)


@kernel
def _count(columns: Array, bounds: Array, places: Array, counts: Array, distinct: Array, row_bounds: Array) -> int:
    """Returns the number of entries, which is at most that of the occurrences.

    `places` is a hash table of where each feature was last written, of which a document uses only the start.
    Its size is a power of two, above the number of the document's features, so a search always ends.
    """
    filled = cleared = row_bounds[0] = 0
    for document in range(bounds.shape[1] - 1):
        row_start, wanted, size = filled, 0, 1
        for part in range(bounds.shape[0]):
            wanted += _SPARSENESS * (bounds[part, document + 1] - bounds[part, document])
        while size < min(wanted, len(places)):
            size *= 2
        for unused in range(cleared, size):
            places[unused] = -1
        cleared, mask = max(cleared, size), uint64(size - 1)
        for part in range(bounds.shape[0]):
            for position in range(bounds[part, document], bounds[part, document + 1]):
                column = columns[uint64(position)]
                slot = uint64(column) & mask
                distinct[uint64(filled)], counts[uint64(filled)] = column, 0
                while True:
                    # No branch on whether a feature is new to its document, which cannot be guessed.
                    last = places[slot]
                    is_new = last < row_start
                    place = last + (filled - last) * is_new
                    if (distinct[uint64(place)] == column) | (column < 0):
                        break
                    slot = (slot + _STRIDE) & mask
                is_known = column >= 0
                counts[uint64(place)] += is_known
                places[slot] = last + (place - last) * is_known
                filled += is_new & is_known
        row_bounds[document + 1] = filled
    return filled
