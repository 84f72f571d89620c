"""A model's columns and their types, and where another table has them."""

import logging
import math
from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from textnb.errors import TextnbError
from textnb.labels import plain_name
from textnb.support.threads import cached
from textnb.tables.binning import bin_names
from textnb.tables.catalogue import CATEGORY, IGNORE, NUMBER, TEXT, TYPES
from textnb.tables.frames import ABSENT, Frame

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Schema:
    types: Mapping[str, str] = field(default_factory=dict)  # in the order of the training table
    edges: Mapping[str, tuple[float, ...]] = field(default_factory=dict)  # of the numbers that go into bins
    decimal: str | None = None  # the decimal mark that was given, or else that the table showed
    decimal_is_given: bool = False
    named: bool = True  # or else the table was an array

    @cached
    def categories(self) -> list[str]:
        """Sorted, so that no result depends on the order of a table's columns."""
        return sorted(name for name, kind in self.types.items() if kind == CATEGORY or name in self.edges)

    @cached
    def numbers(self) -> list[str]:
        return [name for name, kind in self.types.items() if kind == NUMBER and name not in self.edges]

    @cached
    def texts(self) -> list[str]:
        return [name for name, kind in self.types.items() if kind == TEXT]

    @cached
    def used(self) -> list[str]:
        return [name for name, kind in self.types.items() if kind != IGNORE]

    @cached
    def bin_names(self) -> dict[str, list[str]]:
        return {name: bin_names(edges) for name, edges in self.edges.items()}

    @cached
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.types)}

    @cached
    def _names(self) -> list[str]:
        return list(self.types)

    def place_of(self, category: str) -> int:
        return bisect_left(self.categories, category)

    def places_in(self, frame: Frame) -> Sequence[int]:
        """Where the frame has each column of `types`, or ABSENT. Names match in any letter case."""
        if frame.form == "array" or not (self.named or frame.form == "dicts"):
            if len(frame.names) != len(self.types):
                expected = f"textnb is expecting {len(self.types)} features as input"
                raise TextnbError(f"X has {len(frame.names)} features, but {expected}")
            return range(len(self.types))
        if frame.names == self._names:
            return range(len(self.types))
        exact = {name: place for place, name in enumerate(frame.names)}
        alike = {plain_name(name): place for name, place in exact.items() if name not in self.types}
        places = [exact[name] if name in exact else alike.get(plain_name(name), ABSENT) for name in self.types]
        absent = [name for name in self.used if places[self.positions[name]] == ABSENT]
        others = [frame.names[place] for place in sorted(set(exact.values()) - set(places))] if absent else []
        if absent and (frame.form == "table" or (others and absent == self.used)):
            raise TextnbError(f"the model needs the column {absent[0]!r}, but the rows have {listed(frame.names)}")
        if others:
            log.warning(
                "the rows lack %s, which is skipped, and the model has no column %s", *map(listed, (absent, others))
            )
        return places

    def to_json(self) -> dict[str, Any]:
        own = {"decimal": self.decimal, "decimal_is_given": self.decimal_is_given, "named": self.named}
        return {"types": dict(self.types), "edges": dict(self.edges), **own}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Schema":
        """Raises ValueError unless this describes a schema."""
        types, edges = dict(saved["types"]), {name: tuple(map(float, ends)) for name, ends in saved["edges"].items()}
        if not (
            all(kind in TYPES for kind in types.values())
            and all(types[name] == NUMBER and list(ends) == sorted(set(ends)) for name, ends in edges.items())
            and all(math.isfinite(end) for ends in edges.values() for end in ends)
            and saved["decimal"] in (".", ",", None)
        ):
            raise ValueError("its columns are inconsistent")
        return cls(types, edges, saved["decimal"], bool(saved["decimal_is_given"]), bool(saved["named"]))


def find(wanted: object, names: Collection[str]) -> str:
    """The column with this name, in any letter case."""
    wanted = str(wanted)
    found = (
        wanted if wanted in names else next((name for name in names if plain_name(name) == plain_name(wanted)), None)
    )
    if found is None:
        raise TextnbError(f"there is no column {wanted!r}; the columns are {listed(names)}")
    return found


def listed(names: Iterable[str], most: int = 40) -> str:
    shown = [repr(name[:40]) for name in names]
    return ", ".join(shown[:most]) + ", ..." * (len(shown) > most) or "none"
