"""How large a table's model may be."""

from collections.abc import Sequence

import numpy as np

from textnb.errors import TextnbError
from textnb.tables.schema import Schema

MAX_CELLS = 1 << 25


class TooLargeError(TextnbError):
    pass


def check_size(schema: Schema, value_counts: Sequence[int], label_count: int, *, pairs: bool) -> None:
    """Scoring needs a likelihood for each label and each value, or pair of values."""
    sizes = np.array(value_counts, float) + 1
    if pairs and (count := sizes.sum() ** 2 - (sizes**2).sum()) * label_count > MAX_CELLS:
        what, other_way = "pairs of values", ", or use the mixed model"
    elif (count := sizes.sum() + len(schema.numbers)) * label_count > MAX_CELLS:
        what, other_way = "values and columns", ""
    else:
        return
    if len(sizes) and sizes.max() > sizes.sum() / 10:
        remedy = f"leave out a column, such as {schema.categories[int(sizes.argmax())]!r}"
    else:
        remedy = f"use fewer than these {len(sizes) + len(schema.numbers):,} columns"
    raise TooLargeError(
        f"{count:,.0f} {what} times {label_count:,} labels pass the limit of {MAX_CELLS:,}; {remedy}{other_way}"
    )
