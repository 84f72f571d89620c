"""Dovecot's keywords, such as a mail program's tags. A file's name has a letter for each, which differs by folder."""

import contextlib
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from string import ascii_lowercase

from textnb.files.atomic import atomic_write
from textnb.mail.sorting.mailbox import RefusedError

_LIST = "dovecot-keywords"
_LOCK = "dovecot-uidlist.lock"  # which whoever changes the list must hold
_ENTRY = re.compile(rb"^(\d{1,2}) (.+)", re.MULTILINE)
_LOCK_SECONDS = 10


def translated(flags: str, source: Path, target: Path) -> str:
    """The flags that mean in the folder `target` what these do in `source`. It lists there any keyword that is new."""
    if not any(map(str.islower, flags)) or not (source / _LIST).exists():
        return flags
    keywords = [keyword for letter, keyword in _listed(source).items() if letter in flags]
    if not {keyword.lower() for keyword in keywords} <= _letters(target).keys():
        _add(keywords, target)
    letters = _letters(target)
    return "".join(sorted([*filter(str.isupper, flags), *(letters[keyword.lower()] for keyword in keywords)]))


def _listed(folder: Path) -> dict[str, bytes]:
    """Each letter's keyword."""
    entries = _ENTRY.findall((folder / _LIST).read_bytes()) if (folder / _LIST).exists() else []
    return {ascii_lowercase[int(number)]: keyword for number, keyword in entries if int(number) < len(ascii_lowercase)}


def _letters(folder: Path) -> dict[bytes, str]:
    return {keyword.lower(): letter for letter, keyword in _listed(folder).items()}


def _add(keywords: list[bytes], folder: Path) -> None:
    with _locked(folder):
        listed, known = _listed(folder), _letters(folder)
        new = [keyword for keyword in keywords if keyword.lower() not in known]
        free = [letter for letter in ascii_lowercase if letter not in listed]
        if len(new) > len(free):
            raise RefusedError(f"{folder} has no letter left for a message's keywords; sort this mailbox over IMAP")
        listed |= zip(free, new, strict=False)
        with atomic_write(folder / _LIST, mode=folder.stat().st_mode & 0o666) as file:
            file.writelines(b"%d %b\n" % (ascii_lowercase.index(letter), listed[letter]) for letter in sorted(listed))
        if hasattr(os, "geteuid") and os.geteuid() == 0:  # or the mailbox's owner could not read it
            os.chown(folder / _LIST, folder.stat().st_uid, folder.stat().st_gid, follow_symlinks=False)


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    deadline = time.monotonic() + _LOCK_SECONDS
    while True:
        try:
            (folder / _LOCK).touch(exist_ok=False)
            break
        except FileExistsError:
            if time.monotonic() > deadline:
                raise RefusedError(f"{folder} is locked by Dovecot; try again later") from None
            time.sleep(0.05)
    try:
        yield
    finally:
        (folder / _LOCK).unlink(missing_ok=True)
