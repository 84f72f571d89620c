"""Learning and judging mail, on a store that other threads and processes may be using."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from textnb.files.atomic import StrPath
from textnb.files.mail.fields import Mail
from textnb.mail.features import Keys, keys_of, named_terms
from textnb.mail.packing import packed
from textnb.mail.store import Effect, Store, Totals, Transaction
from textnb.mail.upkeep import KeptModel
from textnb.mail.verdict import ENOUGH_ALONE, LEAST_MESSAGES, Cutoffs, Verdict
from textnb.support.arrays import Floats

_MESSAGES_AT_ONCE = 64  # whose arrays stay in the processor's cache


class _Scores(NamedTuple):
    log_odds: Floats  # of each message
    terms: Floats  # of each key
    likeness: Floats  # of each message
    trained: bool


class SpamFilter:
    """Judges and learns messages, which are given as `textnb.read_message` returns them.

    Parameters
    ----------
    folder : the store, which is made when it first learns
    cutoffs : the probabilities from which a message is spam or ham; by default `Cutoffs()`
    shared : a filter to start from, which has less say as this one's store grows, and never learns through it
    background : after a lesson, answer from a patched model while a thread fits the new one, as a server should
    """

    def __init__(
        self,
        folder: StrPath,
        *,
        cutoffs: Cutoffs | None = None,
        shared: "SpamFilter | None" = None,
        background: bool = False,
    ) -> None:
        self.store = Store(Path(folder))
        self.cutoffs = cutoffs or Cutoffs()
        self.shared = shared
        self._model = KeptModel(self.store, background=background)

    def learn(self, mails: Sequence[Mail], *, spam: bool) -> list[Effect]:
        """Learn the messages `mails` as spam, or as ham if `spam` is false. All are on disk when it returns.

        Returns
        -------
        For each message, "learnt", or "moved" if it had the other label, or "known" if it had this one already.
        """
        keys, bounds, _ = keys_of(mails)
        features = (packed(keys[start:end]) for start, end in pairwise(bounds))
        rows = list(zip(map(_identities, mails), features, strict=True))
        with self.store.writing() as messages:
            return [messages.add(_held_as(messages, *known_as), row, is_spam=spam) for known_as, row in rows]

    def forget(self, mails: Sequence[Mail]) -> list[Effect]:
        """Forget the messages `mails`. For each it returns "forgotten", or "unknown" if it had not been learnt."""
        if not self.store.exists():
            return ["unknown"] * len(mails)
        identities = list(map(_identities, mails))
        with self.store.writing() as messages:
            return [messages.remove(_held_as(messages, *known_as)) for known_as in identities]

    def expire(self, *, keep: int) -> int:
        """Forget the oldest lessons until `keep` remain, and say how many went.

        No label is cut to less than a quarter of `keep`, as whole folders are often learnt one after the other.
        """
        return self.store.expire(keep)

    def backup(self, path: StrPath) -> Totals:
        """Write a sound copy of the store to `path`, even while it is in use. It returns the copy's totals."""
        return self.store.backup(Path(path))

    def check(self, mails: Sequence[Mail]) -> list[Verdict]:
        """Judge the messages `mails`.

        Returns
        -------
        A verdict for each. Its `label` is "spam", "ham" or "unsure", its `probability` is that of spam, and its `score`
        is the log odds of spam. Its `doubt` is None, or the reason why it is unsure whatever the score.
        """
        verdicts = []
        for start in range(0, len(mails), _MESSAGES_AT_ONCE):
            some = mails[start : start + _MESSAGES_AT_ONCE]
            scores = self._score(keys_of(some))
            for mail, score in zip(some, scores.log_odds.tolist(), strict=True):
                verdicts.append(self.cutoffs.judge(score, trained=scores.trained, complete=mail.complete))
        return verdicts

    def evidence(self, mail: Mail, *, most: int = 15) -> list[tuple[str, float]]:
        """Why the message `mail` gets its score, as pairs of a name and an amount, which add up to that score.

        The `most` strongest features come first, with names such as `subject:free cash`. The rest are summed by field.
        """
        keys = keys_of([mail])
        scores = self._score(keys)
        named = named_terms(mail, keys, scores.terms, most=most)
        likeness = float(scores.likeness[0])
        bias = float(scores.log_odds[0] - scores.terms.sum()) - likeness
        others = ("(likeness to the spam learnt)", likeness), ("(any message)", bias)
        return named + [(name, term) for name, term in others if term]

    def _score(self, keys: Keys) -> _Scores:
        own = self._model.excerpt(keys)
        alone, scarcer = own.score(), min(own.totals)
        shared = self.shared._model.excerpt(keys) if self.shared and scarcer < ENOUGH_ALONE else None
        if shared is None or min(shared.totals) < LEAST_MESSAGES:
            return _Scores(*alone, trained=scarcer >= LEAST_MESSAGES)
        shared.bayes.add_counts(own.bayes)  # so that the very first lessons count, even if all are of one label
        together = shared.score()
        own_say = max(0, scarcer - LEAST_MESSAGES) / (ENOUGH_ALONE - LEAST_MESSAGES)
        log_odds, terms, likeness = (
            own_say * mine + (1 - own_say) * ours for mine, ours in zip(alone, together, strict=True)
        )
        return _Scores(log_odds, terms, likeness, trained=True)


def _identities(mail: Mail) -> tuple[bytes, bytes | None]:
    return mail.identity(), mail.former_identity()


def _held_as(messages: Transaction, identity: bytes, former: bytes | None) -> bytes:
    """A message that was learnt into a store of format 1 keeps the identity that it had there."""
    return former if former and messages.holds(former) else identity
