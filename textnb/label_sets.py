"""Several labels a document, in the forms that people hold them: lists, Arrow lists and indicator matrices."""

from collections.abc import Mapping, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse

from textnb.errors import TextnbError
from textnb.labels import Labels, encode_labels
from textnb.support.arrays import Array, Matrix, bounds_of, narrowed
from textnb.support.frames import arrow_column, column_names, is_missing

LABEL_JOINER = "|"  # between the labels of one document, where they share a cell or a line

_COLLECTIONS = (list, set, frozenset, tuple, np.ndarray)


class Indicator(NamedTuple):
    """The form of an indicator matrix, which has a row for each document and a column of flags for each label."""

    columns: tuple[Any, ...]  # the label of each: its number, or its name in a data frame
    sparse: bool = False

    @classmethod
    def of(cls, labels: Any) -> "Indicator | None":
        """None unless the labels are one. As in scikit-learn, equally long lists of 0 and 1 are."""
        if _is_sparse(labels):
            return cls(tuple(range(labels.shape[1])), sparse=True) if labels.ndim == 2 else None
        if (names := column_names(labels)) is not None:
            return cls(tuple(names)) if len(names) > 1 else None
        if isinstance(labels, np.ndarray):
            is_table = labels.ndim == 2 and labels.shape[1] > 1 and labels.dtype.kind in "biuf"
            return cls(tuple(range(labels.shape[1]))) if is_table else None
        if isinstance(labels, list | tuple) and labels and isinstance(labels[0], _COLLECTIONS):
            width = len(labels[0])
            if width > 1 and all(_is_row_of_flags(row, width) for row in labels):
                return cls(tuple(range(width)))
        return None

    def laid_out(self, labels: Labels, by_label: Array, absent: float) -> Array:
        """With these columns in place of `labels` as the last axis. One that flagged no document is `absent`."""
        table = np.full((*by_label.shape[:-1], len(self.columns)), absent)
        table[..., self._places(labels)] = by_label
        return table

    def flags(self, labels: Labels, marks: Matrix) -> Array | Matrix:
        parts = np.ones(marks.nnz, np.int64), self._places(labels)[marks.indices], marks.indptr
        flags: Matrix = csr_array(parts, shape=(marks.shape[0], len(self.columns)))
        return flags if self.sparse else flags.toarray()

    def including(self, labels: Labels) -> "Indicator":
        """With a further column for each label that came later."""
        ours = Labels(self.columns)
        return self._replace(columns=(*self.columns, *(label for label in labels.values if label not in ours)))

    def to_json(self) -> dict[str, Any]:
        known = Labels(self.columns)
        saved = known.to_json()
        return {"columns": [saved[place] for place in known.places(self.columns)], "sparse": self.sparse}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Indicator":
        return cls(tuple(saved["columns"]), bool(saved["sparse"]))

    def _places(self, labels: Labels) -> Array:
        """The column of each label."""
        known = Labels(self.columns)
        columns: Array = np.argsort(known.places(self.columns))[known.places_of(labels)]
        return columns


def are_label_sets(labels: Any) -> bool:
    """Whether each document has a collection of labels. An iterator is not looked into."""
    if Indicator.of(labels):
        return True
    if (column := arrow_column(labels)) is not None:
        return hasattr(column.type, "value_field")
    if getattr(labels, "ndim", 1) != 1 or column_names(labels) is not None or not hasattr(labels, "__len__"):
        return False
    return isinstance(next(iter(labels), None), _COLLECTIONS)


def encode_label_sets(labels: Any) -> tuple[Labels, Matrix]:
    """The distinct labels, and marks for those of each document. A label that is listed twice counts once."""
    if indicator := Indicator.of(labels):
        flags = _flags(labels)
        found = Labels(indicator.columns[column] for column in np.unique(flags.indices))
        places = np.array([found.places([label])[0] if label in found else -1 for label in indicator.columns])
        codes, lengths = places[flags.indices], np.diff(flags.indptr)
    else:
        flat, lengths = _flattened(labels)
        try:
            found, codes = encode_labels(flat)
        except TextnbError:
            raise TextnbError("a list of labels holds a blank or another list; leave that out") from None
    marks = marks_of(codes.astype(np.int32), narrowed(bounds_of(lengths)), found)
    marks.sum_duplicates()
    return found, marks


def marks_of(codes: Array, bounds: Array, labels: Labels) -> Matrix:
    """Documents by labels. Document i has `codes[bounds[i]:bounds[i + 1]]`."""
    return csr_array((np.ones(len(codes), np.bool_), codes, bounds), shape=(len(bounds) - 1, len(labels)))


def as_lists(values: Sequence[Any], marks: Matrix) -> list[list[Any]]:
    """For each document, the values at the places that it marks."""
    flat = [values[code] for code in marks.indices.tolist()]
    return [flat[start:end] for start, end in pairwise(marks.indptr.tolist())]


def _is_sparse(labels: object) -> bool:
    return issparse(labels)


def _is_row_of_flags(row: object, width: int) -> bool:
    return isinstance(row, list | tuple | np.ndarray) and len(row) == width and all(flag in (0, 1) for flag in row)


def _flags(labels: Any) -> Matrix:
    try:
        flags: Matrix = csr_array(labels if _is_sparse(labels) else np.asarray(labels, np.float32), copy=True)
        flags.eliminate_zeros()
        if (flags.data == 1).all():
            return flags
    except (TypeError, ValueError):
        pass
    raise TextnbError("the labels have several columns, but not of 0 and 1; give flags, or a list for each document")


def _flattened(labels: Any) -> tuple[Any, Array]:
    """All the documents' labels in turn, and how many each has."""
    column = arrow_column(labels)
    if column is not None and not column.null_count:
        import pyarrow.compute as pc

        return pc.list_flatten(column), np.asarray(pc.list_value_length(column))
    rows = list(labels) if column is None else column.to_pylist()
    for number, row in enumerate(rows):
        if not isinstance(row, _COLLECTIONS):
            if is_missing(row):
                raise TextnbError(f"document {number + 1} has no list of labels; give an empty one, or leave it out")
            rows[number] = [row]
    return list(chain.from_iterable(rows)), np.fromiter(map(len, rows), np.int64, len(rows))
