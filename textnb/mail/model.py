"""The model that a store's messages give. It is a function of them alone, so a forgotten one leaves no trace.

Most of the messages are *settled*: they are learnt in a shuffled order, since a folder of spam and then one of
ham would mislead the correction, and the result is kept in a file. The few since are learnt one at a time on top.
"""

import contextlib
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from textnb import __version__
from textnb.errors import TextnbError
from textnb.files.model_file import read_header, read_model, write_model
from textnb.mail.corrected import CorrectedBayes, SectionedDocuments, SummedTerms
from textnb.mail.features import SHARES, Keys, sections_of
from textnb.mail.store import Row, Store, Totals, Transaction
from textnb.support.arrays import Array, bounds_of
from textnb.text.strings import Strings
from textnb.text.table import StringTable

_ALWAYS_SETTLED = 512
_BLOCK_MESSAGES = 256


def _settled_mark(messages: Transaction) -> tuple[int, int]:
    """All but at most 1 in 32 of each label.

    It rises in steps that grow with the store, so a learn's share of the work does not.
    """
    totals = messages.totals()
    if sum(totals) <= _ALWAYS_SETTLED:
        return messages.mark(sum(totals))
    spam, ham = (count % (1 << max(0, count.bit_length() - 6)) for count in totals)
    unsettled = 0
    for is_spam in messages.last_labels(spam + ham):
        spam, ham = spam - is_spam, ham - (not is_spam)
        if min(spam, ham) < 0:
            break
        unsettled += 1
    return messages.mark(sum(totals) - unsettled)


class StoreModel:
    """Not safe for one thread to `update` while others use it."""

    def __init__(self, store: Store) -> None:
        self.totals = Totals(0, 0)
        self._store = store
        self._revision = object()
        self._table, self._bayes = StringTable(), CorrectedBayes(SHARES)
        self._settled = self._learnt = (0, 0)

    def update(self) -> None:
        """Catch up with the store."""
        if (revision := self._store.revision()) != self._revision:
            with self._store.reading() as messages:
                self._catch_up(messages)
                self.totals, self._revision = messages.totals(), revision

    def score(self, keys: Keys) -> SummedTerms:
        """Each message's log-odds of spam, and what each key adds."""
        columns = self._table.find(_as_strings(keys.keys))
        return self._bayes.score(SectionedDocuments(columns, sections_of(keys.keys), keys.bounds))

    def _catch_up(self, messages: Transaction) -> None:
        total = sum(messages.totals())
        latest = messages.mark(total)
        if latest == self._learnt:
            return
        settled = _settled_mark(messages)
        done = self._learnt[0]
        only_added = settled == self._settled and messages.mark(done) == self._learnt
        self._learnt = (-1, 0)  # in case of an error below
        if not only_added:
            self._settle(messages, settled)
            done = settled[0]
        for row in messages.after(done):
            self._learn([row])
        self._settled, self._learnt = settled, latest

    def _settle(self, messages: Transaction, mark: tuple[int, int]) -> None:
        path, header = _cache_path(self._store), _cache_header(mark)
        with contextlib.suppress(OSError, KeyError, ValueError):
            if read_header(path) == header:
                found, arrays = read_model(path)
                if found == header:
                    self._table = StringTable.of(_as_strings(arrays["keys"].view(np.uint64)))
                    self._bayes.restore(arrays)
                    return
        self._table, self._bayes = StringTable(), CorrectedBayes(SHARES)
        self._learn(messages.shuffled(mark[0]))
        if mark[0] > _ALWAYS_SETTLED:
            keys = self._table.strings().data[: 8 * len(self._table)].view(np.int64)
            # No forget can end while `messages` is open, so none can miss this file. A read-only store does without.
            with contextlib.suppress(OSError):
                path.unlink(missing_ok=True)
                path.touch(mode=0o600)
                write_model(path, header, {"keys": keys, **self._bayes.to_arrays(len(keys))})
                path.chmod(0o600)  # in case another process removed the empty one meanwhile

    def _learn(self, rows: Iterable[Row]) -> None:
        blocks = list(self._numbered(iter(rows)))
        for documents, labels in blocks:
            self._bayes.count(documents, labels)
        for documents, labels in blocks:
            self._bayes.correct(documents, labels)

    def _numbered(self, rows: Iterator[Row]) -> Iterator[tuple[SectionedDocuments, Array]]:
        while block := list(islice(rows, _BLOCK_MESSAGES)):
            if not all(is_spam in (0, 1) and type(keys) is bytes and not len(keys) % 8 for is_spam, keys in block):
                raise TextnbError(f"{self._store.path} is damaged; restore it from a copy, or learn anew")
            labels, features = zip(*block, strict=True)
            keys, bounds = np.frombuffer(b"".join(features), "<u8"), bounds_of([len(each) // 8 for each in features])
            yield (
                SectionedDocuments(self._table.add(_as_strings(keys)), sections_of(keys), bounds),
                np.array(labels, np.int64),
            )


def drop_stale_cache(store: Store) -> None:
    """Remove the settled model if a message that it learnt from is gone."""
    path = _cache_path(store)
    with store.reading() as messages, contextlib.suppress(OSError, TextnbError):
        if read_header(path) == _cache_header(_settled_mark(messages)):
            return
    path.unlink(missing_ok=True)


def _as_strings(keys: Array) -> Strings:
    return Strings.of_keys(np.concatenate([keys, np.zeros(1, np.uint64)]))


def _cache_path(store: Store) -> Path:
    return store.folder / "model.cache"


def _cache_header(mark: tuple[int, int]) -> dict[str, object]:
    return {"kind": "mail cache", "release": __version__, "mark": list(mark)}
