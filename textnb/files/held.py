"""A whole corpus in memory."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import Any

import pyarrow as pa

from textnb.files.batch import Batch
from textnb.files.schemas import fitted_together


class Held:
    """`documents` is a chunked array, or a table of fields."""

    def __init__(self, batches: Iterable[Batch]) -> None:
        self._batches = list(batches)
        self._starts = list(accumulate((len(batch.rows) for batch in self._batches), initial=0))
        labels = [batch.labels for batch in self._batches if batch.labels is not None]
        self.labels = pa.chunked_array(labels, labels[0].type if labels else pa.string())
        self.documents = _joined([batch.documents for batch in self._batches])

    def place(self, row: int) -> str:
        number = bisect_right(self._starts, row) - 1
        return self._batches[number].place(row - self._starts[number])


def _joined(documents: list[Any]) -> Any:
    if not documents or isinstance(documents[0], pa.Array):
        return pa.chunked_array(documents, pa.string())
    return pa.Table.from_batches(fitted_together(documents))
