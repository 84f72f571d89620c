"""The SQLite file that remembers each learnt message: its identity, its label and its features."""

import contextlib
import hashlib
import os
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from textnb.errors import TextnbError

VERSION = 1
_APPLICATION_ID = int.from_bytes(b"txnb")
_WAIT_SECONDS = 120
_CLOCK_STEP_SECONDS = 2  # within which two writes may give a file the same time
_SCHEMA = (
    # A stamp is random, and rows are only added at the end. So the Nth stamp tells whether the first N have changed.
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
Row = tuple[int, bytes]  # whether it is spam, and its keys as little-endian 64-bit numbers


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
    return folder / "users" / hashlib.sha256(user.encode(errors="surrogateescape")).hexdigest()[:32]


class Transaction:
    """One unchanging view of the messages, in the order that they were learnt."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def totals(self) -> Totals:
        found = self._database.execute("SELECT spam, ham FROM totals").fetchone()
        if not found or not all(type(count) is int and count >= 0 for count in found):
            raise sqlite3.DatabaseError("its totals make no sense")
        return Totals(*found)

    def mark(self, count: int) -> tuple[int, int]:
        """Equal marks mean the same first `count` messages, with the same labels."""
        return count, self._nth(count)[1]

    def shuffled(self, count: int) -> Iterator[Row]:
        """The first `count` messages, in an order that depends on their content alone."""
        query = "SELECT is_spam, features FROM messages WHERE +position <= ? ORDER BY identity"
        return self._database.execute(query, [self._nth(count)[0]])

    def after(self, count: int) -> Iterator[Row]:
        query = "SELECT is_spam, features FROM messages WHERE position > ? ORDER BY position"
        return self._database.execute(query, [self._nth(count)[0]])

    def last_labels(self, count: int) -> list[bool]:
        """Whether each of the last `count` messages is spam, from the last one back."""
        query = "SELECT is_spam FROM messages ORDER BY position DESC LIMIT ?"
        return [bool(is_spam) for (is_spam,) in self._database.execute(query, [count])]

    def holds(self, identity: bytes) -> bool:
        return bool(self._database.execute("SELECT 1 FROM messages WHERE identity = ?", [identity]).fetchone())

    def add(self, identity: bytes, features: bytes, *, is_spam: bool) -> Effect:
        found = self._database.execute("SELECT is_spam FROM messages WHERE identity = ?", [identity]).fetchone()
        if found == (is_spam,):
            return "known"
        self.remove(identity)
        query = "INSERT INTO messages (identity, is_spam, features) VALUES (?, ?, ?)"
        self._database.execute(query, [identity, is_spam, features])
        return "moved" if found else "learnt"

    def remove(self, identity: bytes) -> Effect:
        removed = self._database.execute("DELETE FROM messages WHERE identity = ?", [identity])
        return "forgotten" if removed.rowcount else "unknown"

    def _nth(self, count: int) -> tuple[int, int]:
        """The position and stamp of a message, or zeros. It is sought from the end, to which it is always near."""
        total = sum(self.totals())
        query = "SELECT position, stamp FROM messages ORDER BY position DESC LIMIT 1 OFFSET ?"
        found = self._database.execute(query, [total - count]).fetchone() if 0 < count <= total else None
        return found or (0, 0)


class Store:
    """Holds no connection, so threads and processes may share it. Only writing creates anything."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / "messages.sqlite"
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
            database.execute("BEGIN IMMEDIATE")
            if not self._has_schema(database):
                _create_schema(database)
            yield Transaction(database)
            database.execute("COMMIT")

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
            raise TextnbError(f"{self.path} is damaged ({error}); restore it from a copy, or learn anew") from None

    def _has_schema(self, database: sqlite3.Connection) -> bool:
        (application,) = database.execute("PRAGMA application_id").fetchone()
        if application != _APPLICATION_ID:
            if database.execute("SELECT 1 FROM sqlite_master").fetchone():
                raise TextnbError(f"{self.path} is not a textnb mail store; choose another folder")
            return False
        if database.execute("PRAGMA user_version").fetchone()[0] > VERSION:
            raise TextnbError(f"{self.path} was written by a later textnb; upgrade to use it")
        return True


def _create_schema(database: sqlite3.Connection) -> None:
    for statement in _SCHEMA:
        database.execute(statement)
