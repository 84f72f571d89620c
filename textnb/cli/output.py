"""Printing: results to standard output, notes to standard error, and users' text only ever as text."""

import codecs
import json
import re
import sys
from collections.abc import Iterable, Sequence

import click

from textnb.support.strict_json import strict_json
from textnb.support.terminal import UNPRINTABLE, aligned, printable

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def say(line: str = "") -> None:
    """Print one line of a result."""
    sys.stdout.write(printable(line) + "\n")


def note(line: str) -> None:
    """Print one line that is not a result."""
    sys.stderr.write(printable(line) + "\n")


def say_json(value: object) -> None:
    """Print a value as one line of strict JSON, in which an undefined or infinite number is null."""
    is_utf8 = codecs.lookup(sys.stdout.encoding or "utf-8").name == "utf-8"
    escaped = UNPRINTABLE if is_utf8 else re.compile("[^ -~]")  # ASCII reads the same in any encoding
    say(escaped.sub(lambda found: json.dumps(found[0])[1:-1], strict_json(value)))


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]], align: str = "<") -> None:
    for line in aligned(header, rows, align):
        say(line)
