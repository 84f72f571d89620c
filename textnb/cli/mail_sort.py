"""`textnb mail sort`: filing new mail into a person's own folders."""

import contextlib
import functools
import getpass
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from textnb.cli.mail_options import folder_of, store_option
from textnb.cli.output import json_option, say, say_json, say_table
from textnb.errors import TextnbError

if TYPE_CHECKING:
    from textnb.mail.sorting.mailbox import Mailbox
    from textnb.mail.sorting.sorter import FolderReport, Move, Sorter, Sorting

_SECRET_VARIABLE = "TEXTNB_PASSWORD"
_SUBJECT_CHARACTERS = 70


@click.command()
@click.argument("mailbox")
@click.option("--apply", is_flag=True, help="Move the mail. Without this, the mailbox is only read.")
@click.option("--watch", is_flag=True, help="Keep running, and sort mail as it comes.")
@click.option("--undo", is_flag=True, help="Bring back the mail that the last run moved.")
@click.option("--precision", type=float, default=0.95, metavar="P", help="How sure it must be. Default: 0.95.")
@click.option("--skip", multiple=True, metavar="FOLDER", help="Leave this folder alone too. May be repeated.")
@click.option("--password-command", metavar="COMMAND", help="A shell command that prints the password or token.")
@click.option("--oauth2", is_flag=True, help="Log in with an OAuth2 access token, in place of a password.")
@store_option
@json_option
def sort(mailbox: str, apply: bool, watch: bool, undo: bool, as_json: bool, **settings: Any) -> int:
    """Learn from your folders, and file new mail into them. MAILBOX is a Maildir, or imaps://user@host.

    The password comes from --password-command, TEXTNB_PASSWORD or a prompt.

    \b
    textnb mail sort ~/Maildir
    textnb mail sort imaps://ann@imap.example.org --apply --watch
    """
    from textnb.mail.sorting.sorter import Sorter

    if undo and watch:
        raise click.UsageError("Give either --undo or --watch.")
    opened = _mailbox(mailbox, settings["password_command"], settings["oauth2"])
    sorter = Sorter(opened, folder_of(settings["store"]), precision=settings["precision"], skip=settings["skip"])
    if watch:
        _watch(sorter, apply, as_json)
        return 0
    on_move = None if as_json else _say_move
    sorting = sorter.undo(on_move=on_move) if undo else sorter.sort(apply=apply, on_move=on_move)
    if as_json:
        _say_as_json(sorting, apply or undo)
    elif undo:
        say(f"{len(sorting.moves):,} moved back to the inbox")
    else:
        _say_report(sorting, apply)
    return 1 if sorting.refused else 0


def _watch(sorter: "Sorter", apply: bool, as_json: bool) -> None:
    """The journal makes it safe to stop at any point."""
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with contextlib.suppress(KeyboardInterrupt):
            for number, sorting in enumerate(sorter.watch(apply=apply, on_move=None if as_json else _say_move)):
                if as_json and (number == 0 or sorting.moves or sorting.left or sorting.learnt):
                    _say_as_json(sorting, apply)
                elif number == 0:
                    _say_report(sorting, apply)
                sys.stdout.flush()
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _mailbox(name: str, password_command: str | None, oauth2: bool) -> "Mailbox":
    from textnb.mail.sorting.imap import ImapMailbox
    from textnb.mail.sorting.maildir import Maildir

    if "://" in name:
        return ImapMailbox(name, _secret_source(password_command, oauth2), oauth2=oauth2)
    if password_command or oauth2:
        raise click.UsageError("A Maildir needs no --password-command or --oauth2.")
    return Maildir(name)


def _secret_source(command: str | None, oauth2: bool) -> Callable[[], str]:
    """A command is run for each connection, since tokens expire. A person is asked once."""
    if command:
        return functools.partial(_printed_by, command)
    if _SECRET_VARIABLE in os.environ:
        return lambda: os.environ[_SECRET_VARIABLE]
    return functools.cache(functools.partial(_asked, "Token" if oauth2 else "Password"))


def _printed_by(command: str) -> str:
    from textnb.mail.sorting.mailbox import DisconnectedError

    finished = subprocess.run(command, shell=True, stdout=subprocess.PIPE, check=False)
    if finished.returncode:  # one that fetches a token fails while the network is down, so --watch tries again
        raise DisconnectedError(f"the --password-command failed with status {finished.returncode}")
    return os.fsdecode(finished.stdout).partition("\n")[0].removesuffix("\r")


def _asked(what: str) -> str:
    if not sys.stdin.isatty():
        raise TextnbError(f"there is no terminal to ask at; set {_SECRET_VARIABLE}, or give --password-command")
    return getpass.getpass(f"{what}: ")


def _say_move(move: "Move") -> None:
    confidence = "" if move.confidence is None else f"{move.confidence:.3f}  "
    say(f"{confidence}{move.folder}  <-  {move.subject[:_SUBJECT_CHARACTERS]}")


def _say_report(sorting: "Sorting", apply: bool) -> None:
    if sorting.moves:
        say()
    rows = [
        (
            folder.name,
            _use_of(folder),
            "" if folder.role == "left alone" else f"{folder.lessons:,}",
            f"{folder.held_out:,}" if folder.held_out else "",
            "" if folder.precision is None else f"{folder.precision:.1%}",
        )
        for folder in sorting.folders
    ]
    say_table(("folder", "use", "lessons", "held-out moves", "precision"), rows, "<<")
    say()
    outcome = f"{len(sorting.moves):,} {'moved' if apply else 'would be moved'}, {sorting.left:,} left in the inbox"
    advice = ". Add --apply to move them." if sorting.moves and not apply else ""
    say(f"{sorting.learnt:,} learnt, {outcome}{advice}")


def _use_of(folder: "FolderReport") -> str:
    if folder.in_use:
        return "filed into"
    return {"inbox": "stays", "left alone": "left alone"}.get(folder.role, "only learnt")


def _say_as_json(sorting: "Sorting", applied: bool) -> None:
    moves, folders = ([row._asdict() for row in rows] for rows in (sorting.moves, sorting.folders))
    say_json(sorting._asdict() | {"moves": moves, "folders": folders, "applied": applied})
