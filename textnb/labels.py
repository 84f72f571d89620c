"""Labels: known by one name whatever their type or route, and handed back as they were given."""

import numbers
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

import numpy as np

from textnb.errors import TextnbError
from textnb.support.arrays import Array
from textnb.support.frames import arrow_column, is_missing
from textnb.support.threads import cached


def label_name(label: object) -> str:
    """Give 1, 1.0 and "1" the same name, and leave "007" as it was typed."""
    if isinstance(label, str):
        return str(label)
    if hasattr(label, "item"):  # a NumPy scalar
        label = label.item()
    if isinstance(label, bool):
        return "true" if label else "false"
    if isinstance(label, numbers.Real) and label % 1 == 0:
        return str(int(label))  # type: ignore[call-overload]
    return str(label)


def plain_name(name: str) -> str:
    """The name of a label, a column or a field without the differences that people do not mean: case, width, spaces."""
    return " ".join(unicodedata.normalize("NFKC", name).replace("\ufeff", "").casefold().split())


def spelling_key(spelling: str) -> str:
    """Equal for the ways in which people type one label. `1.0` is how pandas writes 1 in a column that has blanks."""
    return re.sub(r"^([-+]?\d+)\.0$|(?<=[^\W\d])[.。]$", r"\1", plain_name(spelling))


class Labels:
    """A sorted set, so that nothing depends on the order in which labels arrive. The first of a name is kept."""

    def __init__(self, values: Iterable[object] = ()) -> None:
        by_name: dict[str, Any] = {}
        for value in values:
            by_name.setdefault(label_name(value), value.item() if isinstance(value, np.generic) else value)
        numeric = all(isinstance(value, numbers.Real) for value in by_name.values())
        self.names = tuple(sorted(by_name, key=by_name.get if numeric else None))  # type: ignore[arg-type]
        self.values = tuple(by_name[name] for name in self.names)
        self._places = {name: place for place, name in enumerate(self.names)}

    @classmethod
    def union(cls, sets: Iterable["Labels"]) -> "Labels":
        first, *others = dict.fromkeys(sets)
        if all(other.names == first.names for other in others):
            return first
        return cls(value for labels in (first, *others) for value in labels.values)

    def __len__(self) -> int:
        return len(self.names)

    def __or__(self, other: "Labels") -> "Labels":
        return Labels.union([self, other])

    def __contains__(self, label: object) -> bool:
        return label_name(label) in self._places

    def places(self, labels: Iterable[object]) -> Array:
        try:
            return np.array([self._places[label_name(label)] for label in labels], np.int32)
        except KeyError as error:
            known = ", ".join(self.names[:20]) + ", ..." * (len(self) > 20)
            raise TextnbError(f"the model has no label {error}; it has {known}") from None

    def places_of(self, other: "Labels") -> Array:
        return np.arange(len(self), dtype=np.int32) if other.names == self.names else self.places(other.names)

    def take(self, marked: Array) -> "Labels":
        return Labels(value for value, kept in zip(self.values, marked, strict=True) if kept)

    @cached
    def array(self) -> Array:
        """Numbers of one type get NumPy's type; anything else stays an object."""
        if set(map(type, self.values)) in ({int}, {float}, {bool}):
            return np.array(self.values)
        return np.fromiter(self.values, object, len(self))

    def to_json(self) -> list[Any]:
        """A label of a type that JSON lacks is saved as its name."""
        pairs = zip(self.values, self.names, strict=True)
        return [value if type(value) in (int, float, bool) else name for value, name in pairs]


def encode_labels(labels: Iterable[object] | None) -> tuple[Labels, Array]:
    """The distinct labels of any column or iterable, and each document's place among them."""
    if labels is None or isinstance(labels, str | bytes):
        raise TextnbError("learning requires y to be passed, but the target y is None or one string; give a list")
    distinct, codes = _factorize(labels)
    for code, label in enumerate(distinct):
        if is_missing(label) or label in ("", np.inf, -np.inf):
            raise TextnbError(f"document {np.argmax(codes == code) + 1} has no label; label it or leave it out")
    found = Labels(distinct)
    return found, found.places(distinct)[codes]


def _factorize(labels: Any) -> tuple[Sequence[Any], Array]:
    if (column := arrow_column(labels)) is not None and not column.type.num_fields:
        plain = column.cast(getattr(column.type, "value_type", column.type))  # a dictionary may list unused labels
        encoded = plain.combine_chunks().dictionary_encode(null_encoding="encode")
        return encoded.dictionary.to_pylist(), np.from_dlpack(encoded.indices)
    if hasattr(labels, "__array__") and column is None:
        array = np.asarray(labels)
        if array.ndim != 1 and array.shape[1:] != (1,):
            raise TextnbError(f"the labels have shape {array.shape}; give one label for each document")
        if array.dtype.kind in "iu" and array.size and 0 <= array.min() <= array.max() < array.size:
            present = np.bincount(array.ravel().astype(np.intp, copy=False)) > 0  # five times as fast as sorting
            return np.flatnonzero(present).tolist(), (np.cumsum(present, dtype=np.int32) - 1).take(array.ravel())
        if array.dtype.kind in "biuf":
            distinct = np.unique(array)
            return distinct.tolist(), np.searchsorted(distinct, array.ravel())
        labels = array.ravel().tolist()
    labels = labels if isinstance(labels, list) else list(labels) if column is None else column.to_pylist()
    numbering: defaultdict[object, int] = defaultdict(count().__next__)
    try:
        codes = np.fromiter(map(numbering.__getitem__, labels), np.int32, len(labels))
    except TypeError:
        raise TextnbError("some documents have a list of labels and some have not; give a list for each") from None
    return list(numbering), codes
