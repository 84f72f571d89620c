"""Documents are parsed in other processes: on every core, and where a crash or a loop costs only one file."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path

from textnb.files.documents import limits
from textnb.files.documents.extract import Extract
from textnb.files.documents.parsing import parse
from textnb.support.processes import Ended, ProcessPool
from textnb.support.threads import thread_count

Parsers = ProcessPool[Path | bytes, Extract]


def parsers(count: int) -> Parsers:
    return ProcessPool(parse, count, seconds=limits.SECONDS)


@functools.cache
def lasting_parser() -> Parsers:
    """For documents that are named one by one, as a process takes far longer to start than to read one."""
    return parsers(thread_count())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lasting_parser.cache_clear)


def extracts(pool: Parsers, contents: Sequence[Path | bytes]) -> list[Extract]:
    return [_explained(result) if isinstance(result, Ended) else result for result in pool.map(contents)]


def _explained(ended: Ended) -> Extract:
    return Extract("", f"over the limit of {limits.SECONDS} seconds" if ended.out_of_time else "crashed its parser")
