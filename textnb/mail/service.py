"""What each spamd verb does."""

import contextlib
import functools
import logging
from pathlib import Path

from textnb.files.mail.fields import Mail, read_message
from textnb.files.mail.headers import BLANK_LINE
from textnb.mail import protocol
from textnb.mail.protocol import BAD_REQUEST, UNAVAILABLE, Refusal, Request
from textnb.mail.spam_filter import SpamFilter
from textnb.mail.store import user_folder
from textnb.mail.verdict import Cutoffs, Verdict, stamped

_log = logging.getLogger(__name__)

_LOGGED_CHARACTERS = 100  # of a user's name
_MODELS_IN_MEMORY = 32
_REPORTED_FEATURES = 5
_REPORTED_CHARACTERS = 60


class Service:
    def __init__(
        self, folder: Path, *, cutoffs: Cutoffs | None = None, per_user: bool = False, allow_tell: bool = False
    ) -> None:
        self._folder, self._per_user, self._allow_tell = folder, per_user, allow_tell
        self._shared = SpamFilter(folder, cutoffs=cutoffs, background=True)
        users_filter = functools.partial(SpamFilter, cutoffs=cutoffs, shared=self._shared, background=True)
        self._filter_in = functools.lru_cache(_MODELS_IN_MEMORY)(users_filter)
        # A store that cannot be read fails now, and the first client does not wait for the kernels or the model.
        self._shared.check([read_message("Subject: café".encode())])

    def answer(self, request: Request) -> bytes:
        if request.verb in ("PING", "SKIP"):
            return protocol.PONG if request.verb == "PING" else b""
        user = request.headers.get("user") if self._per_user else None
        spam_filter = self._filter_in(user_folder(self._folder, user)) if user else self._shared
        if request.verb == "TELL":
            return self._tell(request, spam_filter)
        mail = read_message(request.message)
        (verdict,) = spam_filter.check([mail])
        spam, points, body = verdict.label == "spam", spam_filter.cutoffs.points(verdict), b""
        _record(request, mail, f"verdict={verdict.label} probability={verdict.probability:.4f}")
        if request.verb == "SYMBOLS":
            body = f"TEXTNB_{verdict.label.upper()}".encode()
        elif request.verb == "REPORT" or (request.verb == "REPORT_IFSPAM" and spam):
            body = _report(spam_filter, mail, verdict)
        elif request.verb in ("PROCESS", "HEADERS"):
            body = stamped(request.message, verdict, points=points)
            if request.verb == "HEADERS" and (blank := BLANK_LINE.search(body)):
                body = body[: blank.end()]
        return protocol.scan_reply(request, spam=spam, points=points, body=body)

    def _tell(self, request: Request, spam_filter: SpamFilter) -> bytes:
        if not self._allow_tell:
            raise Refusal(UNAVAILABLE, "Learning is off; start the server with --allow-tell")
        to_set, to_remove = request.targets("set"), request.targets("remove")
        label = request.headers.get("message-class", "").lower()
        if to_set & to_remove:
            raise Refusal(BAD_REQUEST, "Set and Remove name the same target")
        mail = read_message(request.message)
        if "local" in to_set:
            if label not in ("spam", "ham") or not request.message.strip():
                raise Refusal(BAD_REQUEST, "Set needs a message, and a Message-class of spam or ham")
            (effect,) = spam_filter.learn([mail], spam=label == "spam")
            _record(request, mail, f"lesson={label} effect={effect}")
            return protocol.reply([] if effect == "known" else ["DidSet: local"])
        if "local" in to_remove:
            (effect,) = spam_filter.forget([mail])
            _record(request, mail, f"lesson=forget effect={effect}")
            return protocol.reply(["DidRemove: local"] if effect == "forgotten" else [])
        return protocol.reply([])


def _record(request: Request, mail: Mail, outcome: str) -> None:
    """Nothing of the message is logged but its size and a hash, by which a lesson is matched with its verdict."""
    user = request.headers.get("user", "")[:_LOGGED_CHARACTERS]
    with contextlib.suppress(OSError):  # a full log must not stop the mail
        _log.info("%s message=%s bytes=%d user=%r", outcome, mail.identity().hex()[:12], len(request.message), user)


def _report(spam_filter: SpamFilter, mail: Mail, verdict: Verdict) -> bytes:
    """Short and in ASCII, because Exim puts it in a header."""
    doubt = f" ({verdict.doubt})" if verdict.doubt else ""
    lines = [f"textnb: {verdict.label}; probability={verdict.probability:.4f}{doubt}"]
    for name, term in spam_filter.evidence(mail, most=_REPORTED_FEATURES):
        lines.append(f"{term:+.2f} {name[:_REPORTED_CHARACTERS]}")
    return "\n".join([*lines, ""]).encode("ascii", "backslashreplace")
