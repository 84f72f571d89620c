"""Which format an input is in."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from textnb.errors import TextnbError
from textnb.files import decoding
from textnb.files.documents.kinds import is_document
from textnb.files.formats import arff, delimited, excel, folder, json, lines, mail, parquet, spacy
from textnb.files.formats.header import count_known_names
from textnb.files.mail.mailboxes import is_mail
from textnb.files.source import Records, Source, without_compression
from textnb.tables.catalogue import count_words

READERS: dict[str, Callable[[Source], Iterator[Records]]] = {
    "csv": delimited.read,
    "tsv": delimited.read,
    "jsonl": json.read_lines,
    "json": json.read_array,
    "parquet": parquet.read,
    "excel": excel.read,
    "arff": arff.read,
    "spacy": spacy.read,
    "fasttext": lines.read_fasttext,
    "lines": lines.read_plain,
    "documents": folder.read,
    "mail": mail.read,
}
_SUFFIXES = {
    "csv": ".csv",
    "tsv": ".tsv .tab",
    "jsonl": ".jsonl .ndjson",
    "json": ".json",
    "parquet": ".parquet .pq",
    "excel": ".xlsx .xlsm .xlsb .xls .ods",
    "arff": ".arff",
    "spacy": ".spacy",
    "documents": ".html .htm .xhtml",
    "mail": ".eml .emlx .mbox .mbx",
}
_BY_SUFFIX = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_JSON_ARRAY = rb'\[\s*([{[]\s*"|"[^"]*"\s*,|\]\s*\Z)'  # of objects, of rows, of strings, or of nothing
_ARFF = rb"(?i)(?:%[^\r\n]*+\s*+)*+@relation\s"
_CSV_SHARD = re.compile(r"\d+\.part|\d{6}_\d+(_copy_\d+)?")  # as Dask and Hive name them


def suffix_format(path: Path) -> str | None:
    if path.name and _CSV_SHARD.fullmatch(without_compression(path).name):
        return "csv"
    return _BY_SUFFIX.get(without_compression(path).suffix.lower()) if path.name else None


def detect(source: Source) -> str:
    """The contents count for more than the name, since an export called .xls is often plain text."""
    if source.path.is_dir():
        return "documents"
    if source.format:
        return source.format
    named, head = suffix_format(source.path), source.head
    if is_document(source.plain_path.name, head):
        return "documents"
    if head.startswith(b"PAR1\x15"):
        return "parquet"
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "excel"
    if head.startswith(b"SQLite format 3\0"):
        raise TextnbError(
            f"{source.name} is a SQLite database; save a table as CSV, as with: "
            "sqlite3 -header -csv DATABASE 'select * from TABLE' > rows.csv"
        )
    if head.startswith((b"ORC", b"Obj\x01")) and decoding.is_binary(head):
        raise TextnbError(f"{source.name} is in the ORC or Avro format; export its rows as Parquet or CSV")
    if named in ("mail", "documents", "parquet", "arff", "spacy"):
        return named
    if (source.separator or source.quote is not None) and named not in ("json", "jsonl"):
        return "csv"
    if decoding.is_binary(head) and not named and source.plain_path.suffix.lower() != ".txt":
        raise TextnbError(f"{source.name} is not text, or any format that textnb reads; see --format")
    start = re.sub(rb"\A[\xef\xbb\xbf\xfe\xff]*\s*", b"", head.replace(b"\0", b""))
    if re.match(rb"\[" if named in ("json", "jsonl") else _JSON_ARRAY, start):
        return "json"
    if named in ("json", "jsonl") or re.match(rb'\{\s*"', start):
        first, _, rest = start.rstrip().partition(b"\n")
        one_a_line = first.rstrip().endswith(b"}") if rest else named == "jsonl"
        return "jsonl" if one_a_line else "json"
    if re.match(_ARFF, start):
        return "arff"
    if re.match(rb"__label__[^\s,;]+(,? |\t)" if named else rb"([^\n]*\s)?__label__", start):
        return "fasttext"
    if named == "excel" and start.startswith(b"<"):
        raise TextnbError(f"{source.name} is a web page or XML under Excel's name; open it and save it as .xlsx")
    if named:
        return named if named == "tsv" else "csv"
    if is_mail(source.path) or re.match(rb"From \S+ .*\d:\d\d.*\n[\w-]+:", start):
        return "mail"
    return "csv" if source.header or _is_delimited(source) else "lines"


def _is_delimited(source: Source) -> bool:
    """Sentences have commas too, so it takes a header, tabs, or a column of labels."""
    dialect, rows, _, regularity, named = delimited.first_rows(source)
    if dialect.width == 1:
        return source.plain_path.suffix.lower() != ".txt" and count_known_names(rows[0], source) > 0
    if named or dialect.separator in "\t ":
        return regularity >= 0.5
    columns = zip(*(row for row in rows if len(row) == dialect.width), strict=True)
    return regularity > 0.9 and any(
        len(set(column)) < len(column) * 0.7 and max(map(count_words, column)) <= 2 for column in columns
    )
