"""`textnb mail`: a spam filter on a store of learnt messages."""

import os
import shutil
import signal
import sys
from collections import Counter
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import click

from textnb.cli.mail_exits import CHECK_STATUS, MailGroup
from textnb.cli.mail_options import (
    batches_in,
    cutoff_options,
    cutoffs_of,
    folder_of,
    open_filter,
    paths_argument,
    store_option,
    store_options,
)
from textnb.cli.mail_sort import sort
from textnb.cli.output import json_option, note, say, say_json

_SECONDS = click.FloatRange(0.1, 3600)
_BYTES = click.IntRange(1, 1 << 30)


@click.group("mail", cls=MailGroup)
def command() -> None:
    """Filter spam: learn from mailboxes, judge messages, stand in for spamd.

    \b
    textnb mail learn --ham ~/Maildir
    textnb mail learn --spam ~/Maildir/.Junk
    textnb mail check message.eml
    """


command.add_command(sort)


@command.command()
@paths_argument
@click.option("--spam", is_flag=True, help="The messages are spam.")
@click.option("--ham", is_flag=True, help="The messages are good mail.")
@click.option("--all", "every", is_flag=True, help="Also those marked as deleted, or that Gmail filed otherwise.")
@store_options
@json_option
def learn(
    paths: tuple[str, ...], spam: bool, ham: bool, every: bool, as_json: bool, store: str | None, user: str | None
) -> None:
    """Learn messages, mbox files, Maildirs or standard input.

    A message counts once however often it is learnt. The other label moves it.

    \b
    textnb mail learn --spam junk.mbox
    """
    if spam == ham:
        raise click.UsageError("Give either --spam or --ham, and a command for each.")
    batches = batches_in(paths or ["-"], with_deleted=every, gmail_spam=None if every else spam)
    spam_filter, changes = open_filter(store, user), Counter[str](learnt=0, moved=0, known=0)
    for batch in batches:
        changes.update(spam_filter.learn([mail for _, mail in batch], spam=spam))
    label, other = ("spam", "ham") if spam else ("ham", "spam")
    if as_json:
        say_json(changes)
    else:
        learnt, moved, known = changes.values()
        say(f"{learnt} learnt as {label}, {moved} moved from {other}, {known} already known")


@command.command()
@paths_argument
@store_options
@json_option
def forget(paths: tuple[str, ...], as_json: bool, store: str | None, user: str | None) -> None:
    """Forget messages, as if they had never been learnt.

    \b
    textnb mail forget private.eml
    """
    batches = batches_in(paths or ["-"], with_deleted=True)
    spam_filter, changes = open_filter(store, user), Counter[str](forgotten=0, unknown=0)
    for batch in batches:
        changes.update(spam_filter.forget([mail for _, mail in batch]))
    if as_json:
        say_json(changes)
    else:
        say(f"{changes['forgotten']} forgotten, {changes['unknown']} not in the store")


@command.command()
@paths_argument
@click.option("--evidence", is_flag=True, help="Show the features that weigh most.")
@store_options
@cutoff_options
@json_option
def check(paths: tuple[str, ...], evidence: bool, as_json: bool, **settings: Any) -> int:
    """Say spam, ham or unsure for messages, mailboxes, or one message on standard input.

    For one message it exits 0 for spam, 1 for ham and 2 for unsure; for several, 0. Any error is 3.

    \b
    textnb mail check --evidence message.eml
    """
    from textnb.support.threads import in_order

    batches = batches_in(paths)
    spam_filter, labels = open_filter(**settings), Counter[str]()
    checked = in_order(lambda batch: (batch, spam_filter.check([mail for _, mail in batch])), batches)
    for batch, verdicts in checked:
        for (path, mail), verdict in zip(batch, verdicts, strict=True):
            labels[verdict.label] += 1
            terms = spam_filter.evidence(mail) if evidence else []
            if as_json:
                figures = {"probability": verdict.probability, "score": verdict.score}
                weighed = {"evidence": [{"feature": name, "weight": term} for name, term in terms]} if evidence else {}
                say_json({"path": path, "verdict": verdict.label, **figures, **weighed})
                continue
            doubt = f"  ({verdict.doubt})" if verdict.doubt else ""
            say(f"{verdict.label:6}  {verdict.probability:.4f}  {path}{doubt}")
            for name, term in terms:
                say(f"{term:+14.3f}  {name}")
    return CHECK_STATUS[next(iter(labels))] if labels.total() == 1 else 0


@command.command("filter")
@store_options
@cutoff_options
def filter_message(**settings: Any) -> None:
    """Copy one message from standard input to standard output, with an X-Textnb header.

    It exits 0 on any verdict. On any failure it passes the message on unchanged, and exits 75.

    \b
    textnb mail filter < message.eml
    """
    from textnb.files.mail.fields import read_message
    from textnb.files.mail.limits import MESSAGE_BYTES
    from textnb.mail.verdict import stamped

    spam_filter = open_filter(**settings)
    start = sys.stdin.buffer.read(MESSAGE_BYTES + 1)
    # Under PYTHONUNBUFFERED, sys.stdout would say nothing of a write that a full disk cut short.
    with os.fdopen(sys.stdout.fileno(), "wb", closefd=False) as output:
        try:
            start = stamped(start, *spam_filter.check([read_message(start)]))
        finally:
            output.write(start)
        shutil.copyfileobj(sys.stdin.buffer, output)


@command.command()
@store_options
@json_option
def status(as_json: bool, store: str | None, user: str | None) -> None:
    """Show how training stands.

    \b
    textnb mail status --json
    """
    from textnb.mail.store import Store
    from textnb.mail.verdict import ENOUGH_ALONE, LEAST_MESSAGES

    folder = folder_of(store, user)
    totals = Store(folder).totals()._asdict()
    needed = {label: max(0, LEAST_MESSAGES - count) for label, count in totals.items()}
    shared = Store(folder_of(store)).totals() if user and min(totals.values()) < ENOUGH_ALONE else None
    leans_on_shared = shared is not None and min(shared) >= LEAST_MESSAGES
    if leans_on_shared:
        needed = dict.fromkeys(needed, 0)
    if as_json:
        say_json({"store": str(folder), **totals, "ready": not any(needed.values()), "needed": needed})
        return
    lacking = " and ".join(f"{count} more {label}" for label, count in needed.items() if count)
    say(f"store  {folder}")
    for label, count in totals.items():
        say(f"{label:5}  {count}")
    say(f"ready  no: every verdict is unsure until it learns {lacking}" if lacking else "ready  yes")
    if leans_on_shared:
        say(f"The shared store has a say until this one has {ENOUGH_ALONE} of each label.")


@command.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@store_options
@json_option
def backup(file: Path, as_json: bool, store: str | None, user: str | None) -> None:
    """Copy the store to FILE, safely even while it is in use.

    To restore it, put FILE in an empty folder as messages.sqlite.

    \b
    textnb mail backup copy.sqlite
    """
    from textnb.mail.store import USERS, Store

    totals = Store(folder_of(store, user)).backup(file)
    if not user and (folder_of(store) / USERS).is_dir():
        note(f"each user's own store, in {folder_of(store) / USERS}, needs a backup of its own")
    if as_json:
        say_json({"file": str(file), **totals._asdict()})
    else:
        note(f"wrote {file}: {totals.spam} spam, {totals.ham} ham")


@command.command()
@click.option("--keep", required=True, type=click.IntRange(1), metavar="N", help="How many messages remain.")
@store_options
@json_option
def expire(keep: int, as_json: bool, store: str | None, user: str | None) -> None:
    """Forget the oldest lessons, and shrink the store.

    Neither label is cut to less than a quarter of N.

    \b
    textnb mail expire --keep 20000
    """
    from textnb.mail.store import Store

    opened = Store(folder_of(store, user))
    forgotten, totals = opened.expire(keep), opened.totals()
    if as_json:
        say_json({"forgotten": forgotten, **totals._asdict()})
    else:
        say(f"{forgotten} forgotten; {totals.spam} spam and {totals.ham} ham remain")


@command.command()
@store_option
@click.option("--port", type=click.IntRange(0, 65535), help="Listen on this TCP port. Default: 783.")
@click.option("--host", metavar="ADDRESS", help="Listen on this address. Default: 127.0.0.1.")
@click.option("--socket", "path", type=click.Path(path_type=Path), help="Listen on this Unix socket instead.")
@click.option("--allow-tell", is_flag=True, help="Let any client learn and forget, as `spamc -L` does.")
@click.option("--per-user", is_flag=True, help="Keep a store for each user name that clients give.")
@click.option("--timeout", type=_SECONDS, default=30, metavar="SECONDS", help="For a whole request. Default: 30.")
@click.option("--max-size", type=_BYTES, default=64 << 20, metavar="BYTES", help="Of a message. Default: 64 MiB.")
@cutoff_options
def serve(store: str | None, port: int | None, host: str | None, path: Path | None, **settings: Any) -> None:
    """Answer spamc, Exim and other spamd clients, until stopped by a signal.

    \b
    textnb mail serve --port 7830 --allow-tell
    spamc -p 7830 -c < message.eml
    """
    from textnb.mail.server import Server, on_port, on_socket
    from textnb.mail.service import Service

    if path and (host or port is not None):
        raise click.UsageError("Give either --socket, or --host and --port.")
    cutoffs = cutoffs_of(settings["spam_cutoff"], settings["ham_cutoff"])
    service = Service(
        folder_of(store), cutoffs=cutoffs, per_user=settings["per_user"], allow_tell=settings["allow_tell"]
    )
    server = Server(service, timeout=settings["timeout"], max_bytes=settings["max_size"])
    for number in signal.SIGTERM, signal.SIGINT:
        signal.signal(number, lambda *_: server.stop())
    with on_socket(path) if path else on_port(host or "127.0.0.1", 783 if port is None else port) as listener:
        if settings["allow_tell"] and not (path or ip_address(listener.getsockname()[0]).is_loopback):
            note("warning: the protocol has no passwords, so any machine that reaches this port can train the filter")
        note(f"listening on {path or '{}:{}'.format(*listener.getsockname())}")
        server.serve(listener)
