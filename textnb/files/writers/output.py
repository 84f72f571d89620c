"""Opening an output: its format, its compression, and what it may not replace."""

import codecs
import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from textnb.errors import TextnbError
from textnb.files.answers import refuse_answered_sheet
from textnb.files.atomic import StrPath, atomic_write, can_replace, is_among
from textnb.files.corpus import Corpus
from textnb.files.source import without_compression
from textnb.files.writers.base import Writer
from textnb.files.writers.delimited import CsvWriter, TsvWriter
from textnb.files.writers.excel import ExcelWriter
from textnb.files.writers.json import JsonLinesWriter
from textnb.files.writers.parquet import ParquetWriter

Output = StrPath | BinaryIO

WRITERS: dict[str, type[Writer]] = {
    "csv": CsvWriter,
    "tsv": TsvWriter,
    "jsonl": JsonLinesWriter,
    "parquet": ParquetWriter,
    "xlsx": ExcelWriter,
}
_OTHER_NAMES = {"ndjson": "jsonl", "excel": "xlsx"}
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}


def writer_for(output: Output, format: str | None) -> type[Writer]:
    """By `format`, else by the suffix. A pipe gets CSV."""
    path = _path(output)
    if path and without_compression(path) != path and path.suffix.lower() not in _COMPRESSIONS:
        raise TextnbError(f"{path}: an output can be compressed as {', '.join(_COMPRESSIONS)}; end its name so")
    format = format or ("csv" if is_stream(output) else without_compression(Path(str(path))).suffix[1:].lower())
    if (format := _OTHER_NAMES.get(format, format)) not in WRITERS:
        raise TextnbError(f"{path}: cannot tell the format; end the name in .{', .'.join(WRITERS)}, or give --to")
    return WRITERS[format]


def is_stream(output: Output) -> bool:
    """Whether what is written cannot be taken back."""
    return (path := _path(output)) is None or not can_replace(path)


def check_output(output: Output, corpus: Corpus, *, force: bool) -> None:
    path = _path(output)
    if path is None or is_stream(path) or not path.exists():
        return

    def holds_it(given: Path) -> bool:
        if str(given) == "-":
            return os.path.samestat(os.fstat(0), path.stat())
        return given.is_dir() and path.resolve().is_relative_to(given.resolve())

    if any(map(holds_it, corpus.paths)) or is_among(path, (each.path for each in corpus.inputs)):
        raise TextnbError(f"{path} is an input, and is never replaced; give the output another name")
    refuse_answered_sheet(path)
    if path.stat().st_size and not force:
        raise TextnbError(f"{path} exists; give another name, or --force to replace it")


@contextlib.contextmanager
def open_writer(
    output: Output, kind: type[Writer], schema: pa.Schema, added: pa.Schema, *, verbatim: bool, for_excel: bool = False
) -> Iterator[Writer]:
    """A file appears whole or not at all. `for_excel` marks CSV as UTF-8, which Excel would not assume."""
    with contextlib.ExitStack() as stack:
        file = stack.enter_context(atomic_write(output)) if isinstance(output, str | os.PathLike) else output
        if (path := _path(output)) and (compression := _COMPRESSIONS.get(path.suffix.lower())):
            # The stream closes what it is given, but `atomic_write` must do that.
            borrowed = os.fdopen(file.fileno(), "wb", closefd=False)
            file = stack.enter_context(pa.CompressedOutputStream(borrowed, compression))
        if for_excel and issubclass(kind, CsvWriter) and not is_stream(output):
            file.write(codecs.BOM_UTF8)
        writer = kind(file, schema, added, verbatim=verbatim)
        try:
            yield writer
        except BaseException:
            writer.abandon()
            raise
        writer.finish()


def _path(output: Output) -> Path | None:
    return Path(output) if isinstance(output, str | os.PathLike) else None
