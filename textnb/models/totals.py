"""The counts of a stream of documents.

Adding sparse tables copies them, which would be most of what a large corpus costs. So while the labels are few,
events are added in place to an array for each. That takes at most a few times the memory of the vocabulary.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from numpy import uint64

from textnb.labels import Labels
from textnb.models.counts import ALL, LARGEST_NARROW, Counts, Increments
from textnb.models.packed import cells_of, label_type
from textnb.support.arrays import Array, Matrix, narrowed
from textnb.support.compiled import kernel, prefetch
from textnb.support.sparse import row_of_each_entry

_MOST_LABELS = 32
_FEATURES_AT_ONCE = 1 << 13
_LOOK_AHEAD = 32


def prepared(events: Increments) -> Increments | Counts:
    """A part for `total`. Those that cannot be added in place are counted here, which threads may do at once."""
    matrix, targets = events
    is_whole = targets.weights is None and matrix.dtype.kind in "iu"
    if is_whole and len(targets.labels) <= _MOST_LABELS and matrix.data.sum(dtype=np.float64) <= LARGEST_NARROW:
        return events
    return Counts.tally(matrix, targets)


def total(parts: Iterable[Increments | Counts]) -> Counts:
    """Of parts that `prepared` gave. Later ones may have new labels, and more features."""

    def counted() -> Iterator[Counts]:
        running = _Running()
        for part in parts:
            if isinstance(part, Counts):
                yield part
                continue
            if not running.has_room_for(part):
                yield running.counts()
                running = _Running()
            running.add(part)
        if running.is_started:
            yield running.counts()

    return Counts.total(counted())


class _Column:
    """One label's counts."""

    def __init__(self) -> None:
        self.documents = 0
        self.cells = np.zeros(0, np.int32)

    def widen(self, width: int) -> None:
        if width > len(self.cells):
            cells = np.zeros(2 * width, np.int32)  # the spare room takes no memory until it is written to
            cells[: len(self.cells)] = self.cells
            self.cells = cells

    def add(self, events: Matrix, documents: Array) -> int:
        """Gives the largest count that has changed."""
        self.widen(events.shape[1])
        self.documents += len(documents)
        return _add(events.data.astype(np.int32, copy=False), events.indices, events.indptr, documents, self.cells)


class _Running:
    def __init__(self) -> None:
        self.is_started = False
        self._labels, self._columns = Labels(), dict[str, _Column]()
        self._overall: _Column | None = None  # with several labels a document
        self._width = self._largest = 0

    def has_room_for(self, events: Increments) -> bool:
        fits = self._largest + int(events.matrix.data.sum(dtype=np.int64)) <= LARGEST_NARROW
        return fits and len(self._labels | events.targets.labels) <= _MOST_LABELS

    def add(self, events: Increments) -> None:
        matrix, targets = events
        self.is_started, self._labels = True, self._labels | targets.labels
        self._width, documents = max(self._width, matrix.shape[1]), row_of_each_entry(targets.matrix)
        for code, name in enumerate(targets.labels.names):
            column = self._columns.setdefault(name, _Column())
            self._largest = max(self._largest, column.add(matrix, documents[targets.matrix.indices == code]))
        if targets.multi_label:
            self._overall = self._overall or _Column()
            self._largest = max(self._largest, self._overall.add(matrix, np.arange(len(targets))))

    def counts(self) -> Counts:
        counts = _counts(self._labels, [self._columns[name] for name in self._labels.names], self._width)
        return replace(counts, overall=_counts(ALL, [self._overall], self._width)) if self._overall else counts


def _counts(labels: Labels, columns: list[_Column], width: int) -> Counts:
    for column in columns:
        column.widen(width)
    size = sum(int(np.count_nonzero(column.cells[:width])) for column in columns)
    values, codes = np.empty(size + 1, np.int32), np.empty(size + 1, label_type(size, len(labels)))
    bounds = np.zeros(width + 1, np.int64)
    for start in range(0, width if columns else 0, _FEATURES_AT_ONCE):
        end = min(start + _FEATURES_AT_ONCE, width)
        _compress(np.stack([column.cells[start:end] for column in columns]), values, codes, bounds[start : end + 1])
    cells = cells_of(values[:size], codes[:size], narrowed(bounds), len(labels))
    return Counts(labels, np.array([column.documents for column in columns], np.int64), cells)


@kernel
def _add(amounts: Array, features: Array, bounds: Array, documents: Array, cells: Array) -> int:
    """The first three are a valid matrix, with no more columns than there are cells."""
    largest, last = 0, len(features) - 1
    for document in documents:
        for entry in range(bounds[document], bounds[document + 1]):
            prefetch(cells, uint64(features[uint64(min(entry + _LOOK_AHEAD, last))]))
            feature = uint64(features[uint64(entry)])
            cells[feature] += amounts[uint64(entry)]
            largest = max(largest, cells[feature])
    return largest


@kernel
def _compress(block: Array, values: Array, codes: Array, bounds: Array) -> None:
    """Append the cells of `block`, which is labels by features, from `bounds[0]`. There is room for one cell more."""
    filled = bounds[0]
    for feature in range(block.shape[1]):
        for label in range(block.shape[0]):
            values[uint64(filled)], codes[uint64(filled)] = block[label, feature], label
            filled += block[label, feature] != 0
        bounds[feature + 1] = filled
