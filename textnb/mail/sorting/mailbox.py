"""What the sorter needs of a mailbox, be it a Maildir or an IMAP account."""

import datetime
from collections.abc import Iterator, Sequence
from typing import Protocol

from textnb.errors import TextnbError
from textnb.mail.sorting.roles import Role

READ_BYTES = 512 << 10  # of each message; what lies further in is nearly always an attachment


class DisconnectedError(TextnbError):
    """The mailbox is out of reach for now. The last request may or may not have been carried out."""


class RefusedError(TextnbError):
    """The mailbox would not do one thing, and may still do others."""


class GoneError(TextnbError):
    """The message had left its folder before it could be moved."""


class Mailbox(Protocol):
    """A key names one message in one folder, and never another, though the message may get a new key.

    Only `move` and `remove` change anything.
    """

    address: str  # the same however the mailbox was named

    def folders(self) -> dict[str, Role]:
        """Each folder that can hold mail. `INBOX` is among them, and the chief junk folder comes before any other."""

    def keys(self, folder: str, *, flagged: bool = False, read_before: datetime.date | None = None) -> set[str]:
        """The messages that are not marked deleted: all, the flagged, or those that came before a day and are read."""

    def read(self, folder: str, keys: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        """The key and the first `READ_BYTES` of each message that is still there."""

    def move(self, folder: str, key: str, target: str) -> str | None:
        """Give its new key, if that is known. If this is cut short, the message is in either folder or in both."""

    def remove(self, folder: str, key: str) -> None:
        """Finish a move that was cut short, by removing the original if it is still there."""

    def wait(self, seconds: float) -> None:
        """Return when the inbox may have changed since `keys` listed it, and at the latest after `seconds`."""

    def close(self) -> None:
        """Let go of any connection. The next request makes a new one."""
