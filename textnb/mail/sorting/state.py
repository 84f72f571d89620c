"""What the sorter remembers between runs. It knows a message by a hash alone."""

import contextlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from textnb.errors import TextnbError

_VERSION = 1
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE places (folder TEXT, key BLOB, identity BLOB NOT NULL, PRIMARY KEY (folder, key));
    CREATE TABLE labels (label INTEGER PRIMARY KEY AUTOINCREMENT, folder TEXT NOT NULL UNIQUE);
    CREATE TABLE lessons (identity BLOB PRIMARY KEY, label TEXT NOT NULL);
    CREATE TABLE marks (mark TEXT, identity BLOB, PRIMARY KEY (mark, identity));
    CREATE TABLE journal (number INTEGER PRIMARY KEY, run, identity, folder, stage, key, originals, copies);
    CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    PRAGMA user_version = {_VERSION};
    COMMIT;
"""

Places = dict[str, dict[str, bytes]]  # each message's identity, by folder and key


class Mark(StrEnum):
    PLACED = "placed"  # the person has chosen a place for it, so the sorter never does
    LEFT = "left"  # it was judged, and left in the inbox


class Stage(StrEnum):
    FILING = "filing"
    FILED = "filed"
    UNDOING = "undoing"
    OVER = "over"  # it was undone, or the person has moved the message on


class Entry(NamedTuple):
    """One move in the journal. The last three fields tell how far it got, if it was cut short."""

    number: int | None
    run: int
    identity: bytes
    folder: str  # where the sorter filed it
    stage: Stage
    key: str = ""  # of the original
    originals: int = 0  # the messages with this identity in the folder that it leaves
    copies: int = 0  # and in the folder that it goes to, beforehand


class State:
    """Changes reach the disk together, at `commit`."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def commit(self) -> None:
        self._database.commit()

    def places(self) -> Places:
        places: Places = {}
        for folder, key, identity in self._database.execute("SELECT * FROM places"):
            places.setdefault(folder, {})[_from_blob(key)] = identity
        return places

    def add_place(self, folder: str, key: str, identity: bytes) -> None:
        self._database.execute("REPLACE INTO places VALUES (?, ?, ?)", [folder, _as_blob(key), identity])

    def drop_places(self, folder: str, keys: Iterable[str]) -> None:
        rows = ((folder, _as_blob(key)) for key in keys)
        self._database.executemany("DELETE FROM places WHERE folder = ? AND key = ?", rows)

    def labels(self, folders: Iterable[str]) -> dict[str, str]:
        """The label of each folder, which it keeps when it is renamed."""
        query = "INSERT INTO labels (folder) SELECT ?1 WHERE ?1 NOT IN (SELECT folder FROM labels)"
        wanted = set(folders)
        self._database.executemany(query, ([folder] for folder in sorted(wanted)))
        rows = self._database.execute("SELECT * FROM labels")
        return {folder: str(label) for label, folder in rows if folder in wanted}

    def rename(self, old: str, new: str) -> None:
        for table in "labels", "journal":
            self._database.execute(f"UPDATE OR REPLACE {table} SET folder = ? WHERE folder = ?", [new, old])

    def lessons(self) -> dict[bytes, str]:
        """The label that each message was learnt with."""
        return dict(self._database.execute("SELECT * FROM lessons"))

    def set_lessons(self, lessons: Mapping[bytes, str | None]) -> None:
        self._database.executemany("DELETE FROM lessons WHERE identity = ?", ([identity] for identity in lessons))
        self._database.executemany("INSERT INTO lessons VALUES (?, ?)", (row for row in lessons.items() if row[1]))

    def marked(self, mark: Mark) -> set[bytes]:
        return {identity for (identity,) in self._database.execute("SELECT identity FROM marks WHERE mark = ?", [mark])}

    def mark(self, mark: Mark, identities: Iterable[bytes]) -> None:
        self._database.executemany("REPLACE INTO marks VALUES (?, ?)", ((mark, identity) for identity in identities))

    def clear(self, mark: Mark) -> None:
        self._database.execute("DELETE FROM marks WHERE mark = ?", [mark])

    def journal(self) -> list[Entry]:
        rows = self._database.execute("SELECT * FROM journal ORDER BY number")
        return [
            Entry(number, run, identity, folder, Stage(stage), _from_blob(key), originals, copies)
            for number, run, identity, folder, stage, key, originals, copies in rows
        ]

    def write(self, entry: Entry) -> Entry:
        """Add an entry, or replace the one with its number."""
        row = [_as_blob(value) if name == "key" else value for name, value in entry._asdict().items()]
        written = self._database.execute("REPLACE INTO journal VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        return entry._replace(number=written.lastrowid)

    def strike(self, entry: Entry) -> None:
        self._database.execute("DELETE FROM journal WHERE number = ?", [entry.number])

    def fact(self, name: str) -> Any:
        found = self._database.execute("SELECT value FROM facts WHERE name = ?", [name]).fetchone()
        return json.loads(found[0]) if found else None

    def set_fact(self, name: str, value: object) -> None:
        self._database.execute("REPLACE INTO facts VALUES (?, ?)", [name, json.dumps(value)])


@contextlib.contextmanager
def opened(path: Path) -> Iterator[State]:
    """What is not committed when the block ends is dropped."""
    path.touch(mode=0o600)
    try:
        with contextlib.closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA synchronous = EXTRA")
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > _VERSION:
                raise TextnbError(f"{path} was written by a later textnb; upgrade to use it")
            if not version:
                database.executescript(_SCHEMA)
            yield State(database)
    except sqlite3.OperationalError as error:
        raise TextnbError(f"{path}: {error}; check its permissions and the free space") from None
    except sqlite3.DatabaseError as error:
        raise TextnbError(f"{path} is damaged ({error}); restore it, or remove its folder to start afresh") from None


def _as_blob(key: str) -> bytes:
    """A Maildir's key is a file's name, which need not be valid text."""
    return key.encode(errors="surrogateescape")


def _from_blob(blob: bytes) -> str:
    return blob.decode(errors="surrogateescape")
