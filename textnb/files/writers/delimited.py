"""CSV and TSV, with quotes only where they are needed, and with no cell that a spreadsheet would run."""

from collections.abc import Sequence
from typing import ClassVar

import pyarrow as pa
import pyarrow.compute as pc

from textnb.files.batch import Batch
from textnb.files.labels import FORMULA_SIGNS
from textnb.files.writers.base import Writer
from textnb.support.arrow import as_text, content, has_any_of, joined, string, strings
from textnb.support.stacks import stacked

Lines = tuple[memoryview, int]  # and how many cells were guarded

_FORMULA = rf"^\s*[{FORMULA_SIGNS}]\s*\S"
_NUMBER = r"^\s*[-+]\.?\d[\d,.]*([eE][-+]?\d+)?%?\s*$"


class CsvWriter(Writer):
    separator: ClassVar[str] = ","
    _begun = False

    def encode(self, batch: Batch, added: pa.RecordBatch) -> Lines:
        return self._lines(self.cells(batch, added))

    def write(self, encoded: Lines) -> None:
        self._begin()
        self.file.write(encoded[0])
        self.hand_to_disk()
        self.guarded_cells += encoded[1]

    def finish(self) -> None:
        self._begin()

    def _begin(self) -> None:
        """Not sooner, so that a mistake in the first rows leaves nothing in a pipe."""
        if not self._begun:
            self._begun = True
            self.write(self._lines([strings([name]) for name in self.header]))

    def _lines(self, columns: Sequence[pa.Array]) -> Lines:
        written, guarded = dict[int, pa.Array](), 0
        for stack in stacked(columns):
            cells = as_text(stack.cells)
            if stack.is_dictionary or not pa.types.is_primitive(stack.cells.type):
                if not self.verbatim:
                    cells, count = _guarded(cells)
                    guarded += count
                cells = self._quoted(cells)
            written.update(stack.split(cells))
        *others, last = (written[place] for place in range(len(columns)))
        return content(pc.binary_join_element_wise(*others, joined(last, "\n"), string(self.separator))), guarded

    def _quoted(self, cells: pa.Array) -> pa.Array:
        # Some spreadsheets split at a semicolon or a tab whatever the file is called.
        if not has_any_of(cells, f'"\r\n\t;{self.separator}'):
            return cells
        special = pc.match_substring_regex(cells.view(pa.binary()), f'["\r\n\t{self.separator}]|;\\s*[-+=@]')
        quote = pc.if_else(special, string('"'), string(""))
        return joined(quote, pc.replace_substring(cells, '"', '""'), quote)


class TsvWriter(CsvWriter):
    separator = "\t"


def _guarded(cells: pa.Array) -> tuple[pa.Array, int]:
    """A leading apostrophe makes a spreadsheet show the cell as text."""
    if not has_any_of(cells, FORMULA_SIGNS):
        return cells, 0
    formulas = pc.match_substring_regex(cells, _FORMULA)
    if formulas.true_count:
        formulas = pc.and_not(formulas, pc.match_substring_regex(cells, _NUMBER))
        cells = joined(pc.if_else(formulas, string("'"), string("")), cells)
    return cells, formulas.true_count
