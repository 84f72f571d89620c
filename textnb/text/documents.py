"""Whatever holds the user's documents, as chunks of UTF-8 that each suit one thread's cache."""

import math
import numbers
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, pairwise
from operator import length_hint
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from textnb.errors import TextnbError
from textnb.labels import label_name
from textnb.support.arrays import Array, bounds_of
from textnb.support.frames import Column, Documents, arrow_column, is_missing, named_columns
from textnb.text.strings import PADDING, Strings

if TYPE_CHECKING:
    import pyarrow as pa

# Some documents, by field. Documents that are one text each have the single field PLAIN.
Chunk: TypeAlias = dict[str, Strings]
PLAIN = ""

MAX_TEXT_BYTES = 1 << 30
_CHUNK_BYTES = 1 << 20
_MOST_GROWTH = 256  # in documents from chunk to chunk, as the next ones may be far longer
_DOCUMENT_BYTES = 16  # what even an empty document is reckoned to cost


def size_of(chunk: Chunk) -> int:
    return next(iter(chunk.values())).size


def bulk_of(chunk: Chunk) -> int:
    """How many chunks it counts for among those on the threads, so that huge texts take their memory in turn."""
    return 1 + sum(texts.byte_count() for texts in chunk.values()) // (8 * _CHUNK_BYTES)


class Shelf:
    """Documents kept as UTF-8, from which any can be taken again."""

    def __init__(self, kept: Sequence[Chunk]) -> None:
        self.chunks, self._bounds = kept, bounds_of(list(map(size_of, kept)))

    def __getitem__(self, row: int) -> str | dict[str, str]:
        place = int(np.searchsorted(self._bounds, row, "right")) - 1
        within = [row - self._bounds[place]]
        fields = {name: texts.take(within).decode()[0] for name, texts in self.chunks[place].items()}
        return fields.get(PLAIN, fields)

    def __len__(self) -> int:
        return int(self._bounds[-1])

    def __iter__(self) -> Iterator[str | dict[str, str]]:
        return map(self.__getitem__, range(len(self)))

    def byte_count(self) -> int:
        return sum(texts.byte_count() for chunk in self.chunks for texts in chunk.values())


def chunks(documents: Documents) -> Iterator[Chunk]:
    """Accepts strings or dicts in any iterable, a column or a frame of pandas, Polars or Arrow, or a dict of columns.

    A missing text is an empty one. The chunks depend on the documents alone, never on the number of threads.
    """
    if type(documents) is list:
        return _from_python(iter(documents))
    if isinstance(documents, Shelf):
        return iter(documents.chunks)
    if isinstance(documents, str | bytes) or not (isinstance(documents, Iterable) or hasattr(documents, "__len__")):
        raise TextnbError(f"expected a list of documents, not one {type(documents).__name__}; put it in a list")
    if columns := named_columns(documents):
        return _from_columns(columns)
    if (column := _as_arrow(documents)) is not None:
        return _from_arrow({PLAIN: column})
    return _from_python(iter(documents))


def _within_limit(texts: Strings) -> Strings:
    if len(texts.data) > MAX_TEXT_BYTES and texts.lengths().max() > MAX_TEXT_BYTES:
        raise TextnbError("a text is longer than the limit of 1 GiB; split it")
    return texts


def _from_columns(columns: dict[str, Any]) -> Iterator[Chunk]:
    arrays = {name: _as_arrow(column) for name, column in columns.items()}
    if all(array is not None for array in arrays.values()):
        return _from_arrow(arrays)
    lists = (columns[name] if array is None else array.to_pylist() for name, array in arrays.items())
    return _from_python(dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True))


def _as_arrow(column: Column) -> "pa.ChunkedArray | None":
    """A column as Arrow strings, or None if it holds Python objects."""
    if (array := arrow_column(column)) is None:
        return None
    import pyarrow as pa

    try:
        if pa.types.is_floating(array.type):
            return None if hasattr(column, "dtype") else array.cast(pa.string())
        return array if array.type in (pa.string(), pa.large_string()) else array.cast(pa.large_string())
    except pa.ArrowException as error:
        raise TextnbError(f"a column of {array.type} cannot be read as text: {error}") from None


def _from_arrow(columns: dict[str, "pa.ChunkedArray"]) -> Iterator[Chunk]:
    import pyarrow as pa

    for batch in pa.Table.from_arrays(list(columns.values()), list(columns)).to_batches():
        if not batch.num_rows:
            continue
        cost = sum(_offsets(column).astype(np.int64) for column in batch.columns)
        cost += _DOCUMENT_BYTES * np.arange(batch.num_rows + 1)
        parts = _chunk_count(cost[-1] - cost[0])
        for start, end in pairwise(np.unique(np.searchsorted(cost, np.linspace(cost[0], cost[-1], parts + 1)))):
            yield {name: _strings(column[start:end]) for name, column in zip(columns, batch.columns, strict=True)}


def _offsets(column: "pa.Array") -> Array:
    width = np.dtype(np.int64 if str(column.type) == "large_string" else np.int32)
    return np.frombuffer(column.buffers()[1], width, len(column) + 1, column.offset * width.itemsize)


def _strings(column: "pa.Array") -> Strings:
    try:
        column.validate(full=True)  # kernels trust the offsets and the UTF-8
    except ValueError as error:
        raise TextnbError(f"a text is not valid UTF-8 ({error}); decode it in its own encoding first") from None
    offsets = _offsets(column).astype(np.int64)
    content = np.frombuffer(column.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]
    texts = Strings.consecutive(np.concatenate([content, np.zeros(PADDING, np.uint8)]), offsets - offsets[0])
    if column.null_count:  # a null may have any bytes behind it
        valid = np.unpackbits(np.frombuffer(column.buffers()[0], np.uint8), bitorder="little")[column.offset :]
        texts = texts._replace(ends=np.where(valid[: len(column)], texts.ends, texts.starts))
    return _within_limit(texts)


def _from_python(documents: Iterator[Any]) -> Iterator[Chunk]:
    """The size of the last chunk says how many documents make the next. A list tells how many are left."""
    count, chunk_cost = 32, 0.0
    rows = list(islice(documents, count))
    while rows:
        chunk = _chunk_of(rows)
        if len(rows) < count:  # there are no more
            yield chunk
            return
        each = sum(len(texts.data) for texts in chunk.values()) / count + _DOCUMENT_BYTES
        left, is_first = length_hint(documents), not chunk_cost
        if is_first:
            chunk_cost = (count + left) * each / _chunk_count((count + left) * each) if left else _CHUNK_BYTES
        if not is_first or 8 * count * each > _CHUNK_BYTES:  # a small first chunk is begun again, with more documents
            yield chunk
            rows = []
        wanted = chunk_cost / each
        if left:  # so that the last chunk is no smaller than the others
            wanted = (len(rows) + left) / max(1, round((len(rows) + left) / wanted))
        count = min(max(math.ceil(wanted), len(rows)), _MOST_GROWTH * count)
        rows += islice(documents, count - len(rows))


def _chunk_count(cost: float) -> int:
    """Even a small corpus has two, for two threads."""
    return 1 if cost < _CHUNK_BYTES / 4 else 2 * max(1, round(cost / _CHUNK_BYTES / 2))


def _chunk_of(rows: list[Any]) -> Chunk:
    try:
        return {PLAIN: _within_limit(Strings.encode(rows))}
    except TypeError:  # some are not strings
        if not any(issubclass(kind, Mapping) for kind in set(map(type, rows))):
            return {PLAIN: _encode(list(map(_text, rows)))}
    records = [_record(row) for row in rows]
    names = dict.fromkeys(chain.from_iterable(records)) or {PLAIN: None}
    return {str(name): _encode([record.get(name) for record in records]) for name in names}


def _record(row: object) -> Mapping[Any, Any]:
    if isinstance(row, Mapping):
        return row
    if _text(row):
        raise TextnbError("some documents are texts and some have named fields; give them all in one form")
    return {}


def _encode(texts: list[Any]) -> Strings:
    try:
        encoded = Strings.encode(texts)
    except TypeError:
        encoded = Strings.encode(list(map(_text, texts)))
    return _within_limit(encoded)


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    if not isinstance(value, Iterable) and is_missing(value):
        return ""
    if isinstance(value, numbers.Number):
        return label_name(value)
    advice = "decode it first" if isinstance(value, bytes) else "give a string, or a dict of strings"
    raise TextnbError(f"a document is a {type(value).__name__}; {advice}")
