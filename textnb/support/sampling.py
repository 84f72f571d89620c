"""A sample of a stream: the rows with the lowest keys. With hashes for keys it is random, and any sharding agrees."""

from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from textnb.support.arrays import Array

Rows = TypeVar("Rows")


class Kept(NamedTuple, Generic[Rows]):
    keys: Array
    sizes: Array
    rows: Rows


class Lowest(Generic[Rows]):
    """Holds at most twice its budget. Of rows with one key, it keeps the first.

    `take` gives the rows at some places of a part, with no hold on the rest.
    """

    def __init__(self, take: Callable[[Rows, Array], Rows], most_rows: int, most_bytes: float = np.inf) -> None:
        self._take, self._most_rows, self._most_bytes = take, most_rows, most_bytes
        self._parts: list[Kept[Rows]] = []
        self._highest: Array | None = None  # no row with a higher key can be in the sample any more
        self._rows = self._bytes = 0

    def offer(self, keys: Array, rows: Rows, sizes: Array | None = None, *, among: Array | None = None) -> None:
        """`sizes` are in bytes, and `among` marks the rows that may be kept."""
        wanted = np.ones(len(keys), np.bool_) if self._highest is None else keys <= self._highest
        places = np.flatnonzero(wanted if among is None else wanted & among)
        if not len(places):
            return
        sizes = np.zeros(len(keys), np.int64) if sizes is None else sizes
        places = places[self._affordable(keys[places], sizes[places])]
        self._add(Kept(keys[places], sizes[places], self._take(rows, places)))
        if self._rows > 2 * self._most_rows or self._bytes > 2 * self._most_bytes:
            self._trim()

    def __iter__(self) -> Iterator[Kept[Rows]]:
        """The parts of the sample, in the order of the stream."""
        self._trim()
        return iter(self._parts)

    def keys(self) -> Array:
        return np.concatenate([part.keys for part in self] or [np.zeros(0, np.uint64)])

    def _add(self, part: Kept[Rows]) -> None:
        self._parts.append(part)
        self._rows += len(part.keys)
        self._bytes += int(part.sizes.sum())

    def _affordable(self, keys: Array, sizes: Array) -> Array:
        """The places of the lowest keys, up to the row that fills the budget."""
        order = np.unique(keys, return_index=True)[1]
        count = min(self._most_rows, int(np.searchsorted(np.cumsum(sizes[order]), self._most_bytes, "right")) + 1)
        if count <= len(order):
            self._highest = keys[order[count - 1]]
        return np.sort(order[:count])

    def _trim(self) -> None:
        if not (parts := self._parts):
            return
        keys, sizes = np.concatenate([part.keys for part in parts]), np.concatenate([part.sizes for part in parts])
        kept = np.zeros(len(keys), np.bool_)
        kept[self._affordable(keys, sizes)] = True
        self._parts, self._rows, self._bytes = [], 0, 0
        for part, marks in zip(
            parts, np.split(kept, np.cumsum([len(part.keys) for part in parts[:-1]], dtype=int)), strict=True
        ):
            if marks.all():
                self._add(part)
            elif len(places := np.flatnonzero(marks)):
                self._add(Kept(part.keys[places], part.sizes[places], self._take(part.rows, places)))
