"""Parquet, with a row group for each batch."""

import contextlib

import pyarrow as pa

from textnb.errors import TextnbError
from textnb.files.batch import Batch
from textnb.files.schemas import fitted
from textnb.files.writers.base import Writer
from textnb.support.arrow import batch_of

_SHORT_VALUE_BYTES = 24


class ParquetWriter(Writer):
    _writer: "pa.parquet.ParquetWriter" = None

    def encode(self, batch: Batch, added: pa.RecordBatch) -> pa.RecordBatch:
        columns = [*fitted(batch.rows, self.schema).columns, *added.columns]
        return pa.RecordBatch.from_arrays(columns, [*self.schema.names, *added.schema.names])

    def write(self, encoded: pa.RecordBatch) -> None:
        import pyarrow.parquet

        if self._writer is None:
            # Looking for repeats and extremes among texts or probabilities only costs time.
            short = [
                field.name
                for field, column in zip(encoded.schema, encoded.columns, strict=True)
                if column.nbytes < _SHORT_VALUE_BYTES * len(column) and not pa.types.is_floating(field.type)
            ]
            try:
                self._writer = pyarrow.parquet.ParquetWriter(
                    self.file, encoded.schema, compression="snappy", use_dictionary=short, write_statistics=short
                )
            except pa.ArrowNotImplementedError as error:
                raise TextnbError(f"Parquet cannot hold these rows ({error}); write JSON Lines") from error
        self._writer.write_batch(encoded)
        self.hand_to_disk()

    def finish(self) -> None:
        if self._writer is None:
            self.write(batch_of({field.name: pa.nulls(0, field.type) for field in (*self.schema, *self.added)}))
        self._writer.close()

    def abandon(self) -> None:
        if self._writer:
            with contextlib.suppress(OSError):  # or it would close itself later, into a closed file
                self._writer.close()
