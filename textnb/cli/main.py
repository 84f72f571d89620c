"""The `textnb` command: finds the subcommands, and turns a user's mistake into one line."""

import atexit
import gc
import importlib
import io
import logging
import os
import pkgutil
import signal
import sys
from typing import Any, NoReturn

import click

from textnb import __version__
from textnb.cli import commands
from textnb.cli.output import note
from textnb.errors import TextnbError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # click would exit with 1, which says that something failed
            return _after_closed_pipe()


def _after_closed_pipe() -> int:
    """Python flushes once more as it exits, and would complain of the same pipe."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 141


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="textnb")
def cli() -> None:
    """Naive Bayes for text, mail and tables.

    \b
    textnb train messages.csv -o spam.textnb
    textnb classify spam.textnb "Claim your free prize"
    """


def run(arguments: list[str] | None = None) -> int:
    """Run one command and return its exit status."""
    log, notes = logging.getLogger("textnb"), _Notes()
    log.setLevel(logging.INFO)
    log.addHandler(notes)
    try:
        status = cli.main(arguments, prog_name="textnb", standalone_mode=False)
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        advice = f" See '{context.command_path} --help'." if context else ""
        note(f"error: {' '.join(error.format_message().split())}{advice}")
        return error.exit_code
    except click.Abort:
        return 130
    except BrokenPipeError:
        return _after_closed_pipe()
    except TextnbError as error:
        note(f"error: {error.for_command}")
        return 1
    except OSError as error:
        note(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        return 1
    finally:
        log.removeHandler(notes)
    return status or 0


def _clean_up_when_killed() -> None:
    """Temporary files hold the user's texts. They go as Python exits, and the process then dies of the signal."""
    received: list[int] = []

    def leave(number: int, frame: object) -> NoReturn:
        signal.signal(number, signal.SIG_DFL)  # a second one ends it at once
        received.append(number)
        sys.exit(128 + number)

    def die() -> None:
        if received:
            signal.raise_signal(received[0])

    atexit.register(die)
    for name in "SIGTERM", "SIGHUP":
        if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, leave)


def main() -> NoReturn:
    _clean_up_when_killed()
    # Imports make many objects and little garbage. Searching them, then and at exit, is a fifth of a short run.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads would only spin while the command starts
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            each_line = stream is sys.stderr or stream.isatty()
            stream.reconfigure(errors="backslashreplace", write_through=False, line_buffering=each_line)
    sys.exit(run())
