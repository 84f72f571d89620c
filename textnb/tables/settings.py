"""The options that say how a table is read, checked."""

import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from textnb.errors import TextnbError
from textnb.tables.catalogue import TABLE_MODELS, TYPES
from textnb.tables.cells import MISSING, value_name
from textnb.text.features import Extractor

MAX_BINS = 1000


@dataclass(frozen=True)
class Settings:
    model: str
    types: Mapping[str, str]
    values: Mapping[str, list[str]]
    bins: int
    decimal: str | None
    extractor: Extractor

    @classmethod
    def checked(cls, options: Mapping[str, Any], extractor: Extractor) -> "Settings":
        model, bins, decimal = options["model"], options["bins"], options["decimal"]
        if model not in TABLE_MODELS:
            raise TextnbError(f"there is no table model {model!r}; choose from {', '.join(TABLE_MODELS)}")
        if not isinstance(bins, numbers.Integral) or not 2 <= int(bins) <= MAX_BINS:
            raise TextnbError(f"bins is {bins!r}; give a whole number from 2 to {MAX_BINS:,}")
        if decimal not in (".", ",", None):
            raise TextnbError(f"decimal is {decimal!r}; give '.' or ','")
        types, values = _by_column(options, "types"), _by_column(options, "values")
        for column, kind in types.items():
            if kind not in TYPES:
                raise TextnbError(f"the type of {column!r} is {kind!r}; choose from {', '.join(TYPES)}")
        for column, declared in values.items():
            if isinstance(declared, str):
                raise TextnbError(f"the values of {column!r} are one string; give a list")
            values[column] = sorted(set(map(value_name, declared)) - {MISSING})
        return cls(model, types, values, int(bins), decimal, extractor)

    @property
    def bins_numbers(self) -> bool:
        return self.model not in ("mixed", "gaussian")

    @property
    def counts_pairs(self) -> bool:
        return self.model in ("aode", "tan")

    def to_json(self) -> dict[str, Any]:
        return {"values": dict(self.values), "bins": self.bins, **self.extractor.to_json()}


def _by_column(options: Mapping[str, Any], name: str) -> dict[str, Any]:
    if options[name] is not None and not isinstance(options[name], Mapping):
        raise TextnbError(f"{name} is a {type(options[name]).__name__}; give a dict by column")
    return {str(column): setting for column, setting in (options[name] or {}).items()}
