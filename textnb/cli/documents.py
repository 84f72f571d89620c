"""Documents that are typed as arguments or piped in, one a line."""

import codecs
import io
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from textnb.errors import TextnbError

if TYPE_CHECKING:
    from textnb.classifier.loading import AnyClassifier

_READ_BYTES = 8 << 20


def typed_documents(classifier: "AnyClassifier", arguments: Sequence[str]) -> list[Any]:
    """Each argument is a text, except that FIELD=TEXT arguments make one document, or one row of a table."""
    if types := getattr(classifier, "types_", None):
        return [_row(types, arguments)]
    fields = _fields(classifier)
    pairs = [argument.partition("=") for argument in arguments]
    if len(fields) > 1 and all(equals and name in fields for name, equals, _ in pairs):
        return [{name: text for name, _, text in pairs}]
    return line_documents(classifier, arguments)


def line_documents(classifier: "AnyClassifier", lines: Sequence[str]) -> list[Any]:
    """Each line is a text, or a row written as on the command line."""
    from textnb.text.fields import as_fields

    if types := getattr(classifier, "types_", None):
        return [_row(types, _words(line)) for line in lines]
    fields = _fields(classifier)
    return [as_fields(line, fields) for line in lines]


def _fields(classifier: "AnyClassifier") -> frozenset[str]:
    return getattr(classifier.knowledge_, "fields", frozenset())


def _words(line: str) -> list[str]:
    try:
        return shlex.split(line) if '"' in line or "'" in line else line.split()
    except ValueError:
        raise TextnbError(f"a quote is not closed in {line[:60]!r}") from None


def _row(types: dict[str, str], arguments: Sequence[str]) -> dict[str, str]:
    """An argument that names no column is the text, if the model has one column of text."""
    from textnb.tables.schema import find, listed

    row: dict[str, str] = {}
    texts = [name for name, kind in types.items() if kind == "text"]
    for argument in arguments:
        column, *value = re.split("[=＝]", argument, maxsplit=1)
        if value and (column in types or len(texts) != 1 or " " not in column):
            name, cell = find(column, list(types)), value[0]
        elif len(texts) == 1:
            name, cell = texts[0], argument
        else:
            remedy = f"the columns are {listed(types)} (for a file, use `textnb label`)"
            raise TextnbError(f"{argument[:60]!r} is not COLUMN=VALUE; {remedy}")
        if name in row and name not in texts:
            raise TextnbError(f"{name!r} is given twice; give one row, or pipe in one row a line")
        row[name] = f"{row[name]} {cell}" if name in row else cell
    return row


def piped_lines(encoding: str) -> Iterator[list[str]]:
    """The lines that have arrived so far, again and again, so that a slow writer gets each answer at once."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    unfinished: list[str] = []
    data = b"start"
    while data:
        data = sys.stdin.buffer.read1(_READ_BYTES)  # type: ignore[union-attr]
        try:
            *lines, rest = decoder.decode(data, final=not data).split("\n")
        except UnicodeError:
            raise TextnbError(f"standard input is not {encoding}; name its encoding with --encoding") from None
        if lines:
            lines[0], unfinished = "".join([*unfinished, lines[0]]), []
            yield lines
        unfinished.append(rest)
    if last := "".join(unfinished):
        yield [last]
