"""Learning and judging mail, on a store that other threads and processes may be using."""

import threading
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from textnb.files.atomic import StrPath
from textnb.files.mail.fields import Mail
from textnb.mail.corrected import SummedTerms
from textnb.mail.features import Keys, keys_of, named_terms
from textnb.mail.model import StoreModel, drop_stale_cache
from textnb.mail.store import Effect, Store, Transaction
from textnb.mail.verdict import LEAST_MESSAGES, Cutoffs, Verdict

_MESSAGES_AT_ONCE = 64  # whose arrays stay in the processor's cache


class SpamFilter:
    """Judges and learns messages, which are given as `textnb.read_message` returns them.

    Parameters
    ----------
    folder : the store, which is made when it first learns
    cutoffs : the probabilities from which a message is spam or ham; by default `Cutoffs()`
    """

    def __init__(self, folder: StrPath, *, cutoffs: Cutoffs | None = None) -> None:
        self.store = Store(Path(folder))
        self.cutoffs = cutoffs or Cutoffs()
        self._model = StoreModel(self.store)
        self._model_lock = threading.Lock()

    def learn(self, mails: Sequence[Mail], *, spam: bool) -> list[Effect]:
        """Each is "learnt", "moved" from the other label, or already "known". All are on disk on return."""
        keys, bounds, _ = keys_of(mails)
        features = (keys[start:end].astype("<u8").tobytes() for start, end in pairwise(bounds))
        rows = list(zip(map(_identities, mails), features, strict=True))
        with self.store.writing() as messages:
            changes = [messages.add(_held_as(messages, *known_as), row, is_spam=spam) for known_as, row in rows]
        if "moved" in changes:
            drop_stale_cache(self.store)
        return changes

    def forget(self, mails: Sequence[Mail]) -> list[Effect]:
        """Each is "forgotten", or was "unknown"."""
        if not self.store.exists():
            return ["unknown"] * len(mails)
        identities = list(map(_identities, mails))
        with self.store.writing() as messages:
            changes = [messages.remove(_held_as(messages, *known_as)) for known_as in identities]
        drop_stale_cache(self.store)
        return changes

    def check(self, mails: Sequence[Mail]) -> list[Verdict]:
        verdicts = []
        for start in range(0, len(mails), _MESSAGES_AT_ONCE):
            some = mails[start : start + _MESSAGES_AT_ONCE]
            scores, trained = self._score(keys_of(some))
            for mail, score in zip(some, scores.log_odds.tolist(), strict=True):
                verdicts.append(self.cutoffs.judge(score, trained=trained, complete=mail.complete))
        return verdicts

    def evidence(self, mail: Mail, *, most: int = 15) -> list[tuple[str, float]]:
        """The strongest features, such as `subject:free cash`, and what each adds. All add up to the score."""
        keys = keys_of([mail])
        return named_terms(mail, keys, self._score(keys)[0].terms, most=most)

    def _score(self, keys: Keys) -> tuple[SummedTerms, bool]:
        with self._model_lock:
            self._model.update()
            return self._model.score(keys), min(self._model.totals) >= LEAST_MESSAGES


def _identities(mail: Mail) -> tuple[bytes, bytes | None]:
    return mail.identity(), mail.former_identity()


def _held_as(messages: Transaction, identity: bytes, former: bytes | None) -> bytes:
    """A message that was learnt into a store of format 1 keeps the identity that it had there."""
    return former if former and messages.holds(former) else identity
