import contextlib
import functools
import itertools

import pytest

from tests.mail.sorting import dovecot
from tests.mail.sorting.people import Person
from textnb import ImapMailbox, Maildir, Sorter

CAPABILITIES = {"imap": "", "no MOVE": "IMAP4rev1 UIDPLUS IDLE", "no UIDPLUS": "IMAP4rev1"}
_users = (f"user{number}" for number in itertools.count())


@pytest.fixture(scope="package")
def servers():
    with contextlib.ExitStack() as started:
        yield functools.cache(lambda kind: started.enter_context(dovecot.running(CAPABILITIES[kind])))


class Account(Person):
    """A person with a Maildir, or with an account on one kind of server."""

    def __init__(self, store, server):
        self.store, self.server, self.user = store, server, next(_users)
        if server:
            super().__init__(server.maildir(self.user), server.hand_over)
        else:
            super().__init__(store.parent / "Maildir")
        self.address = server.url(self.user) if server else str(self.root)
        self.command = "mail", "sort", self.address, "--store", str(store)

    def sorter(self, **options):
        mailbox = ImapMailbox(self.address, lambda: dovecot.PASSWORD) if self.server else Maildir(self.root)
        return Sorter(mailbox, self.store, **options)

    def renumber(self):
        """Without its own files, Dovecot gives every folder a new UIDVALIDITY, and numbers its messages from 1."""
        for number, listing in enumerate(list(self.root.rglob("dovecot-uidlist"))):
            for file in listing.parent.glob("dovecot*"):
                file.unlink()
            listing.write_text(f"3 V{next(self._numbers) + number} N1\n")
            self._hand_over(listing)


@pytest.fixture
def account(request, servers, tmp_path, monkeypatch):
    """A Maildir, unless the test names a kind of server."""
    if (kind := getattr(request, "param", "maildir")) == "maildir":
        return Account(tmp_path / "store", None)
    if not dovecot.PROGRAM:
        pytest.skip("Dovecot is not installed")
    monkeypatch.setenv("SSL_CERT_FILE", str(servers(kind).authority))
    monkeypatch.setenv("TEXTNB_PASSWORD", dovecot.PASSWORD)
    return Account(tmp_path / "store", servers(kind))


@pytest.fixture
def fetched(monkeypatch):
    """Gathers the folder of each message that is read."""
    folders = []

    def counting(read):
        def counted(self, folder, keys):
            folders.extend([folder] * len(keys))
            return read(self, folder, keys)

        return counted

    for kind in Maildir, ImapMailbox:
        monkeypatch.setattr(kind, "read", counting(kind.read))
    return folders
