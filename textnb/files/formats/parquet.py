"""Parquet, in batches of about the size of a text file's blocks.

The metadata of single columns is never asked for, as pyarrow aborts the process where it is damaged.
"""

import contextlib
import os
from collections.abc import Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from textnb.files.schemas import schema_of, with_types_replaced
from textnb.files.source import MOST_ROWS, Records, Source, batch_bytes
from textnb.support.arrow import is_string, to_numpy

_WORST_BATCH_BYTES = 128 << 20
_PLAIN_TYPES = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


def read(source: Source) -> Iterator[Records]:
    from pyarrow.parquet import ParquetFile  # slow to import

    try:
        with source.seekable() as stored:
            opened = partial(ParquetFile, stored, buffer_size=1 << 20, pre_buffer=False)
            file, size = opened(), os.fstat(stored.fileno()).st_size
            width = file.metadata.num_columns
            coded = opened(metadata=file.metadata, read_dictionary=range(width))
            groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
            # A run of equal values takes no room in the file, but does in memory.
            stated = [max(group.total_byte_size, 4 * width * group.num_rows) for group in groups]
            source.check_expansion(size, sum(stated))
            yield _as_records(pa.RecordBatch.from_pylist([], file.schema_arrow), 0)  # the columns, if there are no rows
            done = unpacked = 0
            for number, group in enumerate(groups):
                usual, worst = _repeated_bytes(coded, number)
                source.check_expansion(size, usual)
                usual = max(usual, stated[number] // max(group.num_rows, 1))
                most_rows = max(1, min(MOST_ROWS, batch_bytes(width) // usual, _WORST_BATCH_BYTES // worst))
                for rows in file.iter_batches(most_rows, [number], use_threads=False):
                    unpacked += rows.nbytes
                    source.check_expansion(size, unpacked)
                    rows.validate(full=True)
                    records = _as_records(rows, done)
                    done += len(rows)
                    source.share_read = done / max(file.metadata.num_rows, done, 1)
                    yield records
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise source.damaged(error) from error


def _as_records(rows: pa.RecordBatch, before: int) -> Records:
    """With distinct names, and without string views, which most of Arrow's functions do not take."""
    plain = {kind: with_types_replaced(kind, _PLAIN_TYPES) for kind in set(rows.schema.types)}
    columns = [it if plain[it.type] == it.type else it.cast(plain[it.type]) for it in rows.columns]
    schema = schema_of(rows.schema.names, [column.type for column in columns]).with_metadata(rows.schema.metadata or {})
    return Records(pa.RecordBatch.from_arrays(columns, schema=schema), lambda row: f"row {before + row + 1}")


def _repeated_bytes(coded: "pa.parquet.ParquetFile", group: int) -> tuple[int, int]:
    """What the strings in a row group's dictionaries, which are stored once, give a usual row and the longest."""
    usual = worst = 1
    with contextlib.suppress(OSError, pa.ArrowNotImplementedError, StopIteration):  # not every encoding has them
        first_row = next(coded.iter_batches(1, [group], use_threads=False))
        for column in _dictionaries(first_row.columns):
            lengths = to_numpy(pc.binary_length(column.dictionary))
            usual, worst = usual + int(lengths.mean()) * len(column), worst + int(lengths.max())
    return usual, worst


def _dictionaries(columns: list[pa.Array]) -> Iterator[pa.Array]:
    for column in columns:
        if pa.types.is_dictionary(column.type) and len(column.dictionary) and is_string(column.type):
            yield column
        elif column.type.num_fields:
            yield from _dictionaries(column.flatten() if pa.types.is_struct(column.type) else [column.values])
