"""Mail systems act on exit statuses, so no failure of `check` or `filter` may look like a verdict."""

import contextlib
import os
import shutil
import sys
from collections.abc import Iterator

import click

from textnb.cli.output import note
from textnb.errors import TextnbError

CHECK_STATUS = {"spam": 0, "ham": 1, "unsure": 2}
_FAILURE_STATUS = {"check": 3, "filter": 75}


class MailGroup(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["verb"] = next((argument for argument in args if argument in self.commands), None)
        with _failing_as(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        with _failing_as(ctx):
            status = super().invoke(ctx)
            sys.stdout.flush()
            return status


@contextlib.contextmanager
def _failing_as(ctx: click.Context) -> Iterator[None]:
    try:
        yield
    except click.exceptions.Exit:
        raise
    except Exception as error:
        if ctx.meta["verb"] not in _FAILURE_STATUS:
            raise
        try:
            if ctx.meta["verb"] == "filter" and not sys.stdin.isatty():
                shutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer)  # whatever `filter` has not passed on
            sys.stdout.flush()
        except Exception:
            # Or Python would fail to flush it again as it exits, and change the status.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        if not isinstance(error, BrokenPipeError):  # whoever closed the pipe knows
            with contextlib.suppress(Exception):
                note(f"error: {_described(error)}")
        ctx.exit(_FAILURE_STATUS[ctx.meta["verb"]])


def _described(error: Exception) -> str:
    if isinstance(error, click.ClickException):
        return error.format_message()
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, TextnbError):
        return error.for_command
    return str(error) if isinstance(error, OSError) else repr(error)
