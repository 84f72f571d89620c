"""Labels as people type them, to one name for each."""

import ast
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from textnb.files.irregularities import Irregularities
from textnb.labels import spelling_key
from textnb.support.arrow import as_text, cell_text, from_numpy, is_string, strings, to_numpy

SEVERAL_LABELS = "documents with several labels, of which only the first is used, as textnb gives one label each"


class LabelNames:
    """Remembers the spellings met, so that every batch and input gives a label the same name."""

    def __init__(self, known: Collection[str] = ()) -> None:
        self._known = set(known)
        self._names = {spelling_key(name): name for name in reversed(list(known))}

    def __contains__(self, spelling: str) -> bool:
        return spelling_key(spelling) in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._known.union(self._names.values()))

    def of(
        self,
        column: pa.Array,
        place: Callable[[int], str],
        irregularities: Irregularities,
        *,
        may_be_new: NDArray[np.bool_],
    ) -> pa.Array:
        """The name of each row's label, or null where it is blank, or is new but on no row where it may be."""
        plain = is_string(column.type) or column.type.num_fields
        coded = pc.dictionary_encode(as_text(column) if plain else column, "encode")
        codes = to_numpy(coded.indices)
        counts = np.bincount(codes, minlength=len(coded.dictionary))
        welcome = np.bincount(codes[may_be_new], minlength=len(counts)) > 0
        spellings = [cell_text(value) for value in coded.dictionary.to_pylist()]

        def places(code: int) -> Iterator[str]:
            yield from (place(int(row)) for row in np.flatnonzero(codes == code))

        names = [""] * len(spellings)
        for code in np.lexsort((-counts, ~welcome)):  # the usual spelling becomes the name
            spelling, *more = _listed(spellings[code]) or [""]
            if more:
                irregularities.add(SEVERAL_LABELS, counts[code], places(code))
            if (tidy := unicodedata.normalize("NFC", spelling).strip()) and (welcome[code] or tidy in self):
                names[code] = spelling if spelling in self._known else self._names.setdefault(spelling_key(tidy), tidy)
                if names[code] != spelling:
                    irregularities.add(f"labels {spelling!r} read as {names[code]!r}", counts[code], places(code))
        filled = np.array([bool(name) for name in names], bool)
        return strings(names).take(from_numpy(codes, None if filled.all() else filled[codes]))

    def joined(self) -> list[str]:
        """Names such as `news,sport`, which look like several of the others."""
        parts = {name: re.split("[,;|，；、]", name) for name in self}
        return sorted(name for name, split in parts.items() if len(split) > 1 and all(part in self for part in split))


def _listed(spelling: str) -> list[str]:
    """The labels in a list, as JSON or Python writes one."""
    if spelling.startswith("[") and spelling.endswith("]"):
        try:
            values = ast.literal_eval(spelling)
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return [spelling]
        return [cell_text(value) for value in values]
    return [spelling]
