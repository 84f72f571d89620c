"""What a model can tell a reader of files."""

from collections.abc import Collection, Sequence
from typing import NamedTuple


class Hints(NamedTuple):
    """What a model, or an earlier input, was read with. Other inputs are read to match where they can be."""

    text: Sequence[str] = ()
    label: str | None = None
    labels: Collection[str] = ()
    table: bool = False
    multi_label: bool = False
