"""How the values of categories stand in a vocabulary, beside words."""

from collections.abc import Iterable

import numpy as np

from textnb.support.arrays import Array, Flags
from textnb.tables.schema import Schema
from textnb.text.vocabulary import Vocabulary

# A value's feature is this, its column's place among the schema's categories, `=` and the value.
# A word's starts with its column's name.
_MARK = "\x1f"


def value_features(columns: Iterable[int], values: Iterable[str]) -> list[str]:
    """Each value comes with its column."""
    return [f"{_MARK}{column}={value}" for column, value in zip(columns, values, strict=True)]


def is_value(vocabulary: Vocabulary) -> Flags:
    strings = vocabulary.table.strings()
    marks: Flags = strings.data[strings.starts] == ord(_MARK)
    return marks


def values_in(vocabulary: Vocabulary, schema: Schema) -> list[dict[str, int]]:
    """For each column of categories, the feature of each value, in the order of the values."""
    columns: list[dict[str, int]] = [{} for _ in schema.categories]
    if not len(features := np.flatnonzero(is_value(vocabulary))):
        return columns
    for name, feature in sorted(zip(vocabulary.names(features), features.tolist(), strict=True)):
        column, _, value = name[1:].partition("=")
        columns[int(column)][value] = feature
    return columns


def feature_names(vocabulary: Vocabulary, schema: Schema, features: Array) -> list[str]:
    """Such as `colour=red`, or a word's own name."""

    def readable(name: str) -> str:
        column, _, value = name[1:].partition("=")
        return f"{schema.categories[int(column)]}={value}" if name.startswith(_MARK) else name

    return list(map(readable, vocabulary.names(features)))
