"""From a score to spam, ham or unsure, and the header that says so."""

import math
import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from textnb.errors import TextnbError
from textnb.files.mail.headers import BLANK_LINE, MBOX_FROM

LEAST_MESSAGES = 20  # of each label, before any verdict but unsure
ENOUGH_ALONE = 200  # of each label, from which a user's store needs nothing of the shared one

_OUR_HEADER = re.compile(rb"^x-textnb[ \t]*:.*(?:\n[ \t].*)*\n?", re.IGNORECASE | re.MULTILINE)
_SPAMD_HEADERS = re.compile(rb"^x-spam-(?:flag|status)[ \t]*:.*(?:\n[ \t].*)*\n?", re.IGNORECASE | re.MULTILINE)
# What must stay first: an mbox line, and any line that would otherwise continue our header.
_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?(?:%b.*\n)?(?:[ \t].*\n)*+" % MBOX_FROM)


class Verdict(NamedTuple):
    label: Literal["spam", "ham", "unsure"]
    score: float  # the log-odds of spam
    doubt: str | None = None  # why it is unsure whatever the score

    @property
    def probability(self) -> float:
        return 1 / (1 + math.exp(min(-self.score, 700)))


@dataclass(frozen=True, kw_only=True)
class Cutoffs:
    """The probabilities of spam at which a `SpamFilter` decides. Between the two, it is unsure.

    Parameters
    ----------
    spam : a message is spam from this probability up
    ham : a message is ham up to this probability
    """

    spam: float = 0.97
    ham: float = 0.3

    def __post_init__(self) -> None:
        if not (0.5 < self.spam < 1 and 0 < self.ham <= self.spam):
            raise TextnbError("the spam cut-off must be between 0.5 and 1, and the ham cut-off from 0 up to it")

    def judge(self, score: float, *, trained: bool, complete: bool) -> Verdict:
        if not trained:
            return Verdict("unsure", score, "too little training")
        if score >= _log_odds(self.spam):
            return Verdict("spam", score)
        if not complete:
            return Verdict("unsure", score, "past a limit")
        return Verdict("ham" if score <= _log_odds(self.ham) else "unsure", score)

    def points(self, verdict: Verdict) -> float:
        """SpamAssassin's scale, to one decimal, on which spam and only spam reaches 5.0."""
        points = math.floor(50 * verdict.score / _log_odds(self.spam)) / 10
        if verdict.label == "spam":
            return max(points, 5.0)
        return 0.0 if verdict.doubt else min(points, 4.9)


def _log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))


def stamped(raw: bytes, verdict: Verdict, *, points: float | None = None) -> bytes:
    """The message with our header first, without any that it came with, and otherwise byte for byte.

    With `points`, the same goes for the two headers of spamd.
    """
    opening = _OPENING.match(raw)
    start = opening.end() if opening else 0
    rest = raw[start:]
    blank = BLANK_LINE.search(b"\n" + rest)
    end = blank.start() if blank else len(rest)
    ending = "\r\n" if rest[: rest.find(b"\n") + 1].endswith(b"\r\n") else "\n"
    added = [f"X-Textnb: {verdict.label}; probability={verdict.probability:.4f}"]
    kept = _OUR_HEADER.sub(b"", rest[:end])
    if points is not None:
        added += _spamd_headers(verdict, points)
        kept = _SPAMD_HEADERS.sub(b"", kept)
    return b"".join([raw[:start], ending.join([*added, ""]).encode(), kept, rest[end:]])


def _spamd_headers(verdict: Verdict, points: float) -> list[str]:
    """Only spam has the flag, since many rules ask no more than whether it is there."""
    status = f"score={points:.1f} required=5.0 tests=TEXTNB_{verdict.label.upper()}"
    if verdict.label == "spam":
        return ["X-Spam-Flag: YES", f"X-Spam-Status: Yes, {status}"]
    return [f"X-Spam-Status: No, {status}"]
