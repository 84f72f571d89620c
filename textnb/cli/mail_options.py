"""What the `mail` commands share: the store, the cut-offs and the messages."""

import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from textnb.cli.output import note
from textnb.errors import TextnbError

if TYPE_CHECKING:
    from textnb.files.mail.mailboxes import RawMessage
    from textnb.files.mail.workers import Mails
    from textnb.mail.spam_filter import SpamFilter
    from textnb.mail.verdict import Cutoffs

Command = TypeVar("Command", bound=Callable[..., object])

paths_argument = click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(exists=True, allow_dash=True))
store_option = click.option(
    "--store", metavar="DIR", help="The store's folder. Default: TEXTNB_STORE, or else in your data folder."
)


def store_options(command: Command) -> Command:
    user = click.option("--user", metavar="NAME", help="Use the store that `serve --per-user` keeps for NAME.")
    return store_option(user(command))


def cutoff_options(command: Command) -> Command:
    ham = click.option("--ham-cutoff", type=float, metavar="P", help="Ham up to this probability. Default: 0.3.")
    spam = click.option("--spam-cutoff", type=float, metavar="P", help="Spam from this probability. Default: 0.97.")
    return spam(ham(command))


def folder_of(store: str | None, user: str | None = None) -> Path:
    from textnb.mail.store import default_folder, user_folder

    if store == "":
        raise TextnbError("--store is empty; give a folder")
    folder = Path(store) if store else default_folder()
    return user_folder(folder, user) if user else folder


def cutoffs_of(spam: float | None, ham: float | None) -> "Cutoffs":
    from textnb.mail.verdict import Cutoffs

    return Cutoffs(spam=Cutoffs.spam if spam is None else spam, ham=Cutoffs.ham if ham is None else ham)


def open_filter(
    store: str | None, user: str | None, spam_cutoff: float | None = None, ham_cutoff: float | None = None
) -> "SpamFilter":
    from textnb.mail.spam_filter import SpamFilter

    shared = SpamFilter(folder_of(store)) if user else None
    return SpamFilter(folder_of(store, user), cutoffs=cutoffs_of(spam_cutoff, ham_cutoff), shared=shared)


def batches_in(
    paths: Sequence[str], *, with_deleted: bool = False, gmail_spam: bool | None = None
) -> Iterator["Mails"]:
    """The messages at these paths, of which `-` is an mbox on standard input. No path is one message there.

    Of a Gmail export, `gmail_spam` keeps only the spam, or only the rest.
    Reading begins at once, and goes on while the caller opens the filter.
    """
    from textnb.files.mail.workers import read_batches

    raw = _raw_messages(paths, with_deleted=with_deleted)
    batches = read_batches(raw if gmail_spam is None else _filed_by_gmail(raw, as_spam=gmail_spam))
    if (first := next(batches, None)) is None:
        raise TextnbError(f"there is no message in {', '.join(paths) if set(paths) - {'-'} else 'standard input'}")
    return chain([first], batches)


def _filed_by_gmail(raw: Iterator["RawMessage"], *, as_spam: bool) -> Iterator["RawMessage"]:
    from textnb.files.mail.marks import gmail_labels, is_gmail_spam

    left_out = 0
    for message in raw:
        labels = gmail_labels(message.content)
        if labels is None or is_gmail_spam(labels) == as_spam:
            yield message
        else:
            left_out += 1
    if left_out:
        filed = "did not file" if as_spam else "filed"
        note(f"left out {left_out:,} that Gmail {filed} as spam; --all learns them too")


def _raw_messages(paths: Sequence[str], *, with_deleted: bool) -> Iterator["RawMessage"]:
    from textnb.files.mail.mailboxes import RawMessage, blocks_of, in_stream, messages, read_one

    if (not paths or "-" in paths) and sys.stdin.isatty():
        raise TextnbError("give a message on standard input, or the path of a message or a mailbox")
    if not paths and (content := read_one(blocks_of(sys.stdin.buffer))).strip():
        yield RawMessage("-", content)
    for path in paths:
        if path == "-":
            yield from in_stream(blocks_of(sys.stdin.buffer), "-", with_deleted=with_deleted)
        else:
            yield from messages([Path(path)], with_deleted=with_deleted)
