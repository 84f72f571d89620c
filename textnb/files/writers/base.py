"""What every writer does."""

import contextlib
import os
from abc import ABC, abstractmethod
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from textnb.files.batch import Batch
from textnb.files.schemas import ColumnsChangedError, typed_name
from textnb.label_sets import LABEL_JOINER
from textnb.support.arrow import column_or_nulls, has_any_of, is_list, is_string, string


class Writer(ABC):
    """`encode` may run on many threads at once. Its results are then given to `write`, in order.

    `schema` has the input's columns, and `added` those that follow them.
    """

    def __init__(self, file: BinaryIO, schema: pa.Schema, added: pa.Schema, *, verbatim: bool) -> None:
        self.file, self.schema, self.added, self.verbatim = file, schema, added, verbatim
        self.guarded_cells = 0

    @abstractmethod
    def encode(self, batch: Batch, added: pa.RecordBatch) -> Any: ...

    @abstractmethod
    def write(self, encoded: Any) -> None: ...

    def finish(self) -> None:  # noqa: B027
        """Called if all went well."""

    def abandon(self) -> None:  # noqa: B027
        """Called otherwise."""

    def hand_to_disk(self) -> None:
        """Or gigabytes would crowd the system's cache, and all wait for the disk at the end."""
        with contextlib.suppress(AttributeError, OSError):  # not every system, and not every stream, takes advice
            os.posix_fadvise(self.file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    @property
    def header(self) -> list[str]:
        return [*map(typed_name, self.schema), *self.added.names]

    def cells(self, batch: Batch, added: pa.RecordBatch) -> list[pa.Array]:
        """The columns under the header, for a format in which a column has no type."""
        if new := set(batch.rows.schema.names) - set(self.schema.names):
            raise ColumnsChangedError(min(new))
        stored = (column_or_nulls(batch.rows, name) for name in self.schema.names)
        return [_as_cells(column) for column in (*stored, *added.columns)]


def _as_cells(column: pa.Array) -> pa.Array:
    """A list of strings, such as a document's labels, is joined."""
    if is_list(column.type) and (is_string(column.type.value_type) or pa.types.is_null(column.type.value_type)):
        items = pc.list_flatten(lists := column.cast(pa.list_(pa.string())))
        if not items.null_count and not has_any_of(items, LABEL_JOINER):
            return pc.binary_join(lists, string(LABEL_JOINER))
    return column
