"""A Maildir and its folders, whether they are dot folders (Maildir++) or nested ones."""

import contextlib
import datetime
import os
import re
import secrets
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from textnb.errors import TextnbError
from textnb.files.atomic import StrPath
from textnb.files.mail.folders import INBOX, from_imap_utf7
from textnb.files.mail.mailboxes import begins_as_mail
from textnb.files.source import Source
from textnb.mail.sorting.keywords import translated
from textnb.mail.sorting.mailbox import READ_BYTES, GoneError, RefusedError
from textnb.mail.sorting.roles import FolderPath, Role, roles_of

_FLAGS = re.compile(r"[:;!]2,([A-Za-z]*).*")  # where a name cannot hold a colon, programs use one of the others
_SIZES = re.compile(r",[SW]=\d+")
_ONLY_FOR_DOVECOT = (b"Dovecot-LZ4\r", b"CRYPTED\x03\x07")
_POLL_SECONDS = 0.5
_CLOCK_STEP_SECONDS = 2  # by which a folder's time may be rounded down


class Maildir:
    """Mail on disk, for `Sorter`.

    Parameters
    ----------
    path : a Maildir, which is the inbox, or a folder of Maildirs, of which one is named INBOX
    """

    def __init__(self, path: StrPath) -> None:
        self._root = Path(path).resolve()
        self.address = str(self._root)
        self._places: dict[str, Path] = {}
        self._files: dict[str, dict[str, str]] = {}  # by folder and key, as last seen
        self._inbox_listed_at = 0.0
        if INBOX not in self.folders():
            raise TextnbError(f"{path} is not a Maildir: neither it nor an INBOX in it has the folders cur and new")

    def folders(self) -> dict[str, Role]:
        found = dict(_maildirs(self._root, (), set()))
        self._places, roles = {}, {}
        for path, role in roles_of(dict.fromkeys(found, ())).items():
            name = INBOX if role is Role.INBOX else "/".join(path)
            if name not in roles:
                self._places[name], roles[name] = found[path], role
        return roles

    def keys(self, folder: str, *, flagged: bool = False, read_before: datetime.date | None = None) -> set[str]:
        def is_wanted(file: str) -> bool:
            flags = found[1] if (found := _FLAGS.search(file)) else ""
            if "T" in flags or (flagged and "F" not in flags):
                return False
            return read_before is None or ("S" in flags and _arrival(file) < read_before)

        if folder == INBOX:
            self._inbox_listed_at = time.time()
        return {key for key, file in self._listed(folder).items() if is_wanted(file)}

    def read(self, folder: str, keys: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        for key in keys:
            with contextlib.suppress(GoneError, FileNotFoundError, PermissionError):
                yield key, _start_of(self._file(folder, key))

    def move(self, folder: str, key: str, target: str) -> str:
        file = self._file(folder, key)
        # A new name can replace no other file, and drops the UID that mbsync keeps in the old one.
        new_key = f"{int(time.time())}.R{secrets.token_hex(12)}.textnb{''.join(_SIZES.findall(key))}"
        ending = file.name.removeprefix(key)
        try:
            if found := _FLAGS.match(ending):
                flags = translated(found[1], self._places[folder], self._places[target])
                ending = ending[: found.start(1)] + flags + ending[found.end(1) :]
            file.rename(self._places[target] / file.parent.name / (new_key + ending))
        except OSError as error:
            raise RefusedError(f"cannot move mail to {target}: {error.strerror}") from None
        return new_key

    def remove(self, folder: str, key: str) -> None:
        """A rename is whole or not at all, so it leaves no original."""

    def wait(self, seconds: float) -> None:
        def changed_at() -> float:
            return max((self._places[INBOX] / part).stat().st_mtime for part in ("new", "cur"))

        deadline = time.monotonic() + seconds
        time.sleep(min(_POLL_SECONDS, seconds))
        while time.monotonic() < deadline and changed_at() < self._inbox_listed_at - _CLOCK_STEP_SECONDS:
            time.sleep(_POLL_SECONDS)

    def close(self) -> None:
        """There is no connection."""

    def _listed(self, folder: str) -> dict[str, str]:
        files = {}
        try:
            for part in "new", "cur":  # in the order that a message passes through them
                with os.scandir(self._places[folder] / part) as entries:
                    for entry in entries:
                        if not entry.name.startswith(".") and entry.is_file():
                            files[_FLAGS.sub("", entry.name)] = entry.path
        except OSError as error:
            raise RefusedError(f"cannot read {folder}: {error.strerror}") from None
        self._files[folder] = files
        return files

    def _file(self, folder: str, key: str) -> Path:
        """A mail program renames the file whenever its flags change."""
        file = self._files.get(folder, {}).get(key)
        if file and not Path(file).exists():
            file = self._listed(folder).get(key)
        if not file:
            raise GoneError(f"a message has left {folder}")
        return Path(file)


def _maildirs(folder: Path, path: FolderPath, seen: set[Path]) -> Iterator[tuple[FolderPath, Path]]:
    """A link to a folder that was found already is only another name for it."""
    if folder.resolve() in seen or not os.access(folder, os.R_OK | os.X_OK) or not folder.is_dir():
        return
    seen.add(folder.resolve())
    if is_maildir := (folder / "cur").is_dir() and (folder / "new").is_dir():
        yield path or (INBOX,), folder
    elif not path and not any(inside.name.upper() == INBOX for inside in folder.iterdir()):
        return  # a mistyped path, such as the home folder, is not searched
    for inside in sorted(folder.iterdir(), key=lambda inside: (inside.is_symlink(), inside.name)):
        if not (is_maildir and inside.name in ("cur", "new", "tmp")):
            name = inside.name.encode(errors="backslashreplace").decode()  # it may not be valid text
            names = name[1:].split(".") if name.startswith(".") else [name]
            yield from _maildirs(inside, (*path, *map(from_imap_utf7, names)), seen)


def _start_of(file: Path) -> bytes:
    """Dovecot may keep a message compressed."""
    with file.open("rb") as opened:
        content = opened.read(READ_BYTES)
    if content.startswith(_ONLY_FOR_DOVECOT):
        raise TextnbError(f"{file} is encrypted or packed by Dovecot, which alone can read it; sort over IMAP")
    if not begins_as_mail(content):
        with contextlib.suppress(TextnbError):  # damaged, so it is judged as it is
            return next(Source(file, str(file)).pieces(), b"")[:READ_BYTES]
    return content


def _arrival(file: str) -> datetime.date:
    try:
        return datetime.date.fromtimestamp(Path(file).stat().st_mtime)
    except FileNotFoundError:  # renamed since it was listed
        return datetime.date.min
