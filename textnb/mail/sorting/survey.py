"""Where every message is now, found by reading only those that are new to their folder."""

import logging
import pickle
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import IO

from textnb.files.mail.fields import Mail, read_message
from textnb.files.mail.folders import INBOX
from textnb.mail.sorting.identity import identity_of
from textnb.mail.sorting.mailbox import Mailbox, RefusedError
from textnb.mail.sorting.roles import Role
from textnb.mail.sorting.state import State

log = logging.getLogger(__name__)

_REPORT_SECONDS = 10


class Survey:
    """What it reads is kept in `spool`, a file with no name, so that a run fetches nothing twice and leaves no text."""

    def __init__(self, mailbox: Mailbox, state: State, roles: Mapping[str, Role], spool: IO[bytes]) -> None:
        self.roles = roles
        self.unread: set[str] = set()  # folders that would not open, and are taken to be unchanged
        self.listed: dict[str, set[str]] = {}  # each folder's keys, even of messages that could not be read
        self.where: defaultdict[bytes, dict[str, list[str]]] = defaultdict(dict)  # keys, by identity and folder
        self._mailbox, self._state, self._spool = mailbox, state, spool
        self._offsets: dict[bytes, int] = {}
        self._reported_at = time.monotonic()
        before = state.places()
        self.places = {folder: self._contents(folder, before.get(folder, {})) for folder in roles}
        for folder, contents in self.places.items():
            for key, identity in contents.items():
                self.where[identity].setdefault(folder, []).append(key)
        for folder, contents in before.items():
            if new_name := self._new_name(folder, set(contents.values()), before):
                state.rename(folder, new_name)
        for folder in before.keys() | roles.keys():
            then, now = before.get(folder, {}), self.places.get(folder, {})
            state.drop_places(folder, then.keys() - now.keys())
            for key in now.keys() - then.keys():
                state.add_place(folder, key, now[key])
        state.commit()

    def keys(self, identity: bytes, folder: str) -> list[str]:
        return self.where[identity].get(folder, [])

    def fetch(self, identities: Iterable[bytes]) -> list[bytes]:
        """Make these ready for `mail`, and give those that are. A message may have gone meanwhile."""
        identities, wanted = list(identities), defaultdict(list)
        for identity in identities:
            if identity not in self._offsets and self.where[identity]:
                folder, keys = next(iter(self.where[identity].items()))
                wanted[folder].append(keys[0])
        for folder, keys in wanted.items():
            try:
                self._read(folder, keys)
            except RefusedError as error:
                log.warning("%s", error.for_command)
        return [identity for identity in identities if identity in self._offsets]

    def mail(self, identity: bytes) -> Mail:
        self._spool.seek(self._offsets[identity])
        mail: Mail = pickle.load(self._spool)
        return mail

    def note_move(self, identity: bytes, source: str, key: str, target: str, new_key: str | None) -> None:
        """A message whose new key is not known is found by the next survey."""
        self.note_removal(identity, source, key)
        self.where[identity].setdefault(target, []).append(new_key or "")
        if new_key:
            self.places[target][new_key] = identity
            self._state.add_place(target, new_key, identity)

    def note_removal(self, identity: bytes, folder: str, key: str) -> None:
        if self.places[folder].pop(key, None):
            self.keys(identity, folder).remove(key)
            if not self.keys(identity, folder):
                del self.where[identity][folder]
            self._state.drop_places(folder, [key])

    def _contents(self, folder: str, known: dict[str, bytes]) -> dict[str, bytes]:
        """Oldest first, as far as the keys tell."""
        try:
            self.listed[folder] = self._mailbox.keys(folder)
            keys = sorted(self.listed[folder], key=_age)
            found = known | self._read(folder, [key for key in keys if key not in known])
        except RefusedError as error:
            if folder == INBOX:
                raise
            log.warning("%s", error.for_command)
            self.unread.add(folder)
            return dict(known)
        return {key: found[key] for key in keys if key in found}

    def _read(self, folder: str, keys: list[str]) -> dict[str, bytes]:
        identities = {}
        for key, content in self._mailbox.read(folder, keys):
            identities[key] = identity = identity_of(content)
            self._offsets[identity] = self._spool.seek(0, 2)
            pickle.dump(read_message(content), self._spool)
            if time.monotonic() > self._reported_at + _REPORT_SECONDS:
                log.info("reading %s: %s of %s messages", folder, f"{len(identities):,}", f"{len(keys):,}")
                self._reported_at = time.monotonic()
        return identities

    def _new_name(self, folder: str, identities: set[bytes], known_folders: Iterable[str]) -> str | None:
        """A folder was renamed if its mail has left it, and most is in one new folder."""
        if folder == INBOX or any(folder in self.where[identity] for identity in identities):
            return None
        homes = Counter(home for identity in identities for home in self.where[identity])
        new_homes = (home for home, count in homes.most_common() if count > len(identities) / 2)
        return next((home for home in new_homes if home != INBOX and home not in known_folders), None)


def _age(key: str) -> tuple[list[int], str]:
    """UIDs rise, and a Maildir's names begin with the time."""
    return [int(number) for number in re.findall("[0-9]+", key)[:2]], key
