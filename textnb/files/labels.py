"""Labels as people type them, to one name for each."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator

import numpy as np
from numpy.typing import NDArray

from textnb.files.irregularities import Irregularities
from textnb.files.label_cells import LabelCells, labels_in
from textnb.labels import spelling_key

FORMULA_SIGNS = "-+=@＝＋－＠"  # a spreadsheet runs a cell that begins with one, unless an apostrophe guards it
_GUARD = re.compile(rf"^'(?=\s*[{FORMULA_SIGNS}]\s*\S)")


class LabelNames:
    """Remembers the spellings met, so that every batch and input gives a label the same name."""

    def __init__(self, known: Collection[str] = ()) -> None:
        self.known = set(known)
        self._names = {spelling_key(name): name for name in reversed(list(known))}

    def __contains__(self, spelling: str) -> bool:
        return spelling_key(tidy_label(spelling)) in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self.known.union(self._names.values()))

    def of(
        self,
        typed: LabelCells,
        place: Callable[[int], str],
        irregularities: Irregularities,
        *,
        may_be_new: NDArray[np.bool_],
    ) -> dict[str, str]:
        """The name for each spelling, unless it is blank, or is new but on no row where it may be."""
        rows = np.bincount(typed.codes, minlength=len(typed.cells))
        rows_for_new = rows - np.bincount(typed.codes[~may_be_new], minlength=len(rows))
        counts: Counter[str] = Counter()
        welcome: set[str] = set()
        for cell, count, is_welcome in zip(typed.cells, rows.tolist(), rows_for_new.tolist(), strict=True):
            for spelling in labels_in(cell):
                counts[spelling] += count
            if is_welcome:
                welcome.update(labels_in(cell))

        def places(spelling: str) -> Iterator[str]:
            return map(place, typed.rows_with(lambda cell: spelling in labels_in(cell)))

        names = {}
        for spelling in sorted(counts, key=lambda each: (each not in welcome, -counts[each])):  # the usual one names it
            if spelling in self.known:
                names[spelling] = spelling
            elif (tidy := tidy_label(spelling)) and (spelling in welcome or tidy in self):
                name = names[spelling] = self._names.setdefault(spelling_key(tidy), tidy)
                if name != _GUARD.sub("", spelling):
                    irregularities.add(f"labels {spelling!r} read as {name!r}", counts[spelling], places(spelling))
        return names


def tidy_label(spelling: str) -> str:
    return unicodedata.normalize("NFC", _GUARD.sub("", spelling)).strip()
