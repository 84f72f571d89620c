"""The SQLite file that remembers each learnt message: its identity, its label and its features."""

import contextlib
import hashlib
import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from textnb.errors import TextnbError
from textnb.files.atomic import atomic_write, is_among

VERSION = 2
USERS = "users"  # the folder, in a shared store, of the users' own
_APPLICATION_ID = int.from_bytes(b"txnb")
_PAGE_BYTES = 1024  # a message is a page or two, so larger ones would be left part empty
_IDENTITY_BYTES = 16
_WAIT_SECONDS = 120
_CLOCK_STEP_SECONDS = 2  # within which two writes may give a file the same time
_SCHEMA = (
    # A stamp is random, and rows are only added at the end. So whoever has seen a stamp has seen all before it.
    """CREATE TABLE messages (
        position INTEGER PRIMARY KEY,
        identity BLOB NOT NULL UNIQUE,
        is_spam INTEGER NOT NULL CHECK (is_spam IN (0, 1)),
        stamp INTEGER NOT NULL DEFAULT (random()),
        features BLOB NOT NULL)""",
    "CREATE TABLE totals AS SELECT 0 AS spam, 0 AS ham",
    """CREATE TRIGGER added AFTER INSERT ON messages BEGIN
        UPDATE totals SET spam = spam + new.is_spam, ham = ham + 1 - new.is_spam; END""",
    """CREATE TRIGGER removed AFTER DELETE ON messages BEGIN
        UPDATE totals SET spam = spam - old.is_spam, ham = ham - 1 + old.is_spam; END""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
)

Effect = Literal["learnt", "moved", "known", "forgotten", "unknown"]


class Row(NamedTuple):
    identity: bytes
    stamp: int
    is_spam: int
    features: bytes  # its keys, packed


class Totals(NamedTuple):
    spam: int
    ham: int


def default_folder() -> Path:
    """TEXTNB_STORE, or else the user's data folder."""
    if setting := os.environ.get("TEXTNB_STORE"):
        return Path(setting)
    import platformdirs

    return platformdirs.user_data_path("textnb", appauthor=False) / "mail"


def user_folder(folder: Path, user: str) -> Path:
    """Where one user's own store is. The name comes over the wire, so only its hash is used."""
    return folder / USERS / hashlib.sha256(user.encode(errors="surrogateescape")).hexdigest()[:32]


class Transaction:
    """One unchanging view of the messages, in the order that they were learnt."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.has_forgotten = False

    def totals(self) -> Totals:
        found = self._database.execute("SELECT spam, ham FROM totals").fetchone()
        if not found or not all(type(count) is int and count >= 0 for count in found):
            raise sqlite3.DatabaseError("its totals make no sense")
        return Totals(*found)

    def newest_first(self) -> Iterator[Row]:
        self.totals()  # which are checked too
        is_format_1 = _version(self._database) == 1
        query = "SELECT identity, stamp, is_spam, features FROM messages ORDER BY position DESC"
        for identity, stamp, is_spam, features in self._database.execute(query):
            kinds = type(identity), type(stamp), type(features)
            if kinds != (bytes, int, bytes) or len(identity) != _IDENTITY_BYTES or is_spam not in (0, 1):
                raise sqlite3.DatabaseError("a message makes no sense")
            yield Row(identity, stamp, is_spam, _from_format_1(features) if is_format_1 else features)

    def identities(self) -> set[bytes]:
        return {identity for (identity,) in self._database.execute("SELECT identity FROM messages")}

    def holds(self, identity: bytes) -> bool:
        return bool(self._database.execute("SELECT 1 FROM messages WHERE identity = ?", [identity]).fetchone())

    def add(self, identity: bytes, features: bytes, *, is_spam: bool) -> Effect:
        found = self._database.execute("SELECT is_spam FROM messages WHERE identity = ?", [identity]).fetchone()
        if found == (is_spam,):
            return "known"
        self._database.execute("DELETE FROM messages WHERE identity = ?", [identity])
        query = "INSERT INTO messages (identity, is_spam, features) VALUES (?, ?, ?)"
        self._database.execute(query, [identity, is_spam, features])
        return "moved" if found else "learnt"

    def remove(self, identity: bytes) -> Effect:
        removed = self._database.execute("DELETE FROM messages WHERE identity = ?", [identity])
        self.has_forgotten |= bool(removed.rowcount)
        return "forgotten" if removed.rowcount else "unknown"

    def remove_oldest(self, keep: int) -> int:
        """All but `keep`, of which a quarter is reserved for each label. Says how many went."""
        totals = self.totals()
        spare, excess = [totals.ham - keep // 4, totals.spam - keep // 4], sum(totals) - keep
        oldest: list[bytes] = []
        for identity, is_spam in self._database.execute("SELECT identity, is_spam FROM messages ORDER BY position"):
            if len(oldest) < excess and spare[is_spam] > 0:
                spare[is_spam] -= 1
                oldest.append(identity)
        for identity in oldest:
            self.remove(identity)
        return len(oldest)


class Store:
    """Holds no connection, so threads and processes may share it. Only writing creates anything."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / "messages.sqlite"
        self.cache = folder / "model.cache"
        self._address = f"{self.path.absolute().as_uri()}?mode=rw"

    @contextlib.contextmanager
    def reading(self) -> Iterator[Transaction]:
        with contextlib.ExitStack() as opened:
            database = opened.enter_context(self._connected(self._address)) if self.exists() else None
            if database:
                database.execute("BEGIN")
            if not (database and self._has_schema(database)):
                database = opened.enter_context(self._connected(":memory:"))
                _create_schema(database)
            yield Transaction(database)

    @contextlib.contextmanager
    def writing(self) -> Iterator[Transaction]:
        """All or nothing, and on disk when the block ends."""
        if not self.exists():
            for folder in reversed([self.folder, *self.folder.parents]):
                if not folder.is_dir():
                    folder.mkdir(mode=0o700, exist_ok=True)
            # Never open a file that exists: closing it would drop the locks that other threads hold on it.
            with contextlib.suppress(FileExistsError):
                self.path.touch(mode=0o600, exist_ok=False)
        with self._connected(self._address) as database:
            database.execute("PRAGMA synchronous = EXTRA")
            database.execute("PRAGMA secure_delete = ON")
            database.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
            database.execute("BEGIN IMMEDIATE")
            if not self._has_schema(database):
                _create_schema(database)
            if is_format_1 := _version(database) == 1:
                _migrate(database)
            messages = Transaction(database)
            yield messages
            database.execute("COMMIT")
        if messages.has_forgotten or is_format_1:
            self.cache.unlink(missing_ok=True)
        if is_format_1:
            self._shrink()

    def totals(self) -> Totals:
        with self.reading() as messages:
            return messages.totals()

    def expire(self, keep: int) -> int:
        if keep < 1:
            raise TextnbError(f"--keep is {keep}; give a number of messages from 1")
        if not self.exists():
            return 0
        with self.writing() as messages:
            removed = messages.remove_oldest(keep)
        if removed:
            self._shrink()
        return removed

    def backup(self, path: Path) -> Totals:
        """A damaged store is refused, so it cannot take the place of a sound copy."""
        if not any(self.totals()):
            raise TextnbError(f"{self.folder} has learnt nothing, so there is nothing to back up")
        if is_among(path, [self.path]):
            raise TextnbError(f"{path} is the store itself; name another file")
        if path.is_dir() or (path.is_file() and path.stat().st_size and not _is_a_store(path)):
            raise TextnbError(f"{path} exists and is not a copy of a mail store; name another file")
        # The learners wait only for this first copy, however slow the way to `path` is.
        with tempfile.TemporaryDirectory() as folder:
            copy = Store(Path(folder))
            with self._connected(self._address) as database:
                database.execute("VACUUM INTO ?", [str(copy.path)])
            with copy.path.open("rb") as source, atomic_write(path, mode=0o600) as file:
                shutil.copyfileobj(source, file)
            return copy.totals()

    def damaged(self, cause: Exception) -> TextnbError:
        return TextnbError(f"{self.path} is damaged ({cause}); restore it from a copy, or learn anew")

    def _shrink(self) -> None:
        """Give free pages back to the disk. Without room for that, later lessons fill them."""
        with self._connected(self._address) as database, contextlib.suppress(sqlite3.OperationalError):
            database.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
            database.execute("VACUUM")

    def revision(self) -> object:
        """Equal values mean that nothing was written in between. It is far quicker to ask than to read."""
        with contextlib.suppress(OSError):
            status = self.path.stat()
            if time.time() - max(status.st_mtime, status.st_ctime) > _CLOCK_STEP_SECONDS:
                return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return object()

    def exists(self) -> bool:
        try:
            self.path.stat()
        except FileNotFoundError:
            return False
        except NotADirectoryError:
            raise TextnbError(f"{self.folder} is not a folder; a mail store is one") from None
        return True

    @contextlib.contextmanager
    def _connected(self, address: str) -> Iterator[sqlite3.Connection]:
        try:
            with contextlib.closing(
                sqlite3.connect(address, timeout=_WAIT_SECONDS, isolation_level=None, uri=True)
            ) as database:
                yield database
        except sqlite3.OperationalError as error:
            raise TextnbError(f"{self.path}: {error}; check its permissions and the free space") from None
        except sqlite3.DatabaseError as error:
            raise self.damaged(error) from None

    def _has_schema(self, database: sqlite3.Connection) -> bool:
        (application,) = database.execute("PRAGMA application_id").fetchone()
        if application != _APPLICATION_ID:
            if database.execute("SELECT 1 FROM sqlite_master").fetchone():
                raise TextnbError(f"{self.path} is not a textnb mail store; choose another folder")
            return False
        if _version(database) > VERSION:
            raise TextnbError(f"{self.path} was written by a later textnb; upgrade to use it")
        return True


def _is_a_store(path: Path) -> bool:
    address = f"{path.absolute().as_uri()}?immutable=1"
    with contextlib.suppress(sqlite3.Error), contextlib.closing(sqlite3.connect(address, uri=True)) as database:
        return bool(database.execute("PRAGMA application_id").fetchone() == (_APPLICATION_ID,))
    return False


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _migrate(database: sqlite3.Connection) -> None:
    """From format 1, within the caller's transaction."""
    for (position,) in database.execute("SELECT position FROM messages").fetchall():
        (features,) = database.execute("SELECT features FROM messages WHERE position = ?", [position]).fetchone()
        database.execute("UPDATE messages SET features = ? WHERE position = ?", [_from_format_1(features), position])
    database.execute(f"PRAGMA user_version = {VERSION}")


def _from_format_1(features: bytes) -> bytes:
    """It held long keys, as they are. The imports are slow, and `mail status` needs none of them."""
    import numpy as np

    from textnb.mail.features import shortened
    from textnb.mail.packing import packed

    if type(features) is not bytes or len(features) % 8:
        raise sqlite3.DatabaseError("a message makes no sense")
    return packed(shortened(np.frombuffer(features, "<u8")))


def _create_schema(database: sqlite3.Connection) -> None:
    for statement in _SCHEMA:
        database.execute(statement)
