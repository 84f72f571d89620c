"""What comes of reading one document."""

from typing import NamedTuple

DAMAGED = "damaged, or not what its name says"
ENCRYPTED = "locked with a password"


class Extract(NamedTuple):
    text: str
    problem: str = ""  # why the text is empty or incomplete; documents are counted by it, so it gives no detail


class Unreadable(Exception):
    """Its argument is the problem."""
