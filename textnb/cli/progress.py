"""How far a command has read, on standard error: a live line on a terminal, and a line now and then in a log."""

import contextlib
import datetime
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from textnb.cli.output import note

if TYPE_CHECKING:
    from textnb.files.corpus import Corpus

_QUIET_SECONDS, _REFRESH_SECONDS, _LOG_SECONDS = 1.0, 0.25, 5.0


class _Step(NamedTuple):
    doing: str
    share: float
    started: float
    reported: float

    def __str__(self) -> str:
        return f"{self.doing}: {_how_far(self.share, self.reported - self.started)}" if self.share else self.doing


@contextlib.contextmanager
def progress(corpus: "Corpus", doing: str) -> Iterator[Callable[[str, float], None]]:
    """Report on the corpus while the block runs. A short job shows nothing.

    Work that follows the reading can tell the function that this gives what it is doing, and the share that is done.
    """
    done, started = threading.Event(), time.monotonic()
    step: _Step | None = None

    def advance(doing: str, share: float) -> None:
        nonlocal step
        now = time.monotonic()
        step = _Step(doing, share, step.started if step and step.doing == doing else now, now)

    def line() -> str:
        if step:
            return str(step)
        return describe(doing, corpus.rows_read, corpus.share_read, time.monotonic() - started)

    def show() -> None:
        if done.wait(_QUIET_SECONDS):
            return
        if not sys.stderr.isatty():
            wait = _QUIET_SECONDS
            while not done.wait(wait):
                note(line())
                wait = max(_LOG_SECONDS, (time.monotonic() - started) / 10)
            return
        from rich.console import Console
        from rich.live import Live

        with Live(console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False) as live:
            while not done.wait(_REFRESH_SECONDS):
                live.update(line(), refresh=True)

    reporter = threading.Thread(target=show, daemon=True)
    reporter.start()
    try:
        yield advance
    finally:
        done.set()
        reporter.join()


def describe(doing: str, rows: int, share: float | None, seconds: float) -> str:
    line = f"{doing}: {rows:,} rows, {rows / seconds:,.0f} rows/s"
    if not share:
        return line
    if share >= 1:
        return f"{doing}: {rows:,} rows read; finishing"
    return f"{line}, {_how_far(share, seconds)}"


def _how_far(share: float, seconds: float) -> str:
    return f"{share:.0%}, {datetime.timedelta(seconds=round(seconds * (1 - share) / share))} left"
