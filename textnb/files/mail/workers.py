"""Reading many messages on several processes, since parsing holds the GIL."""

import contextlib
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from textnb.errors import TextnbError
from textnb.files.mail.fields import Mail, read_message
from textnb.files.mail.mailboxes import RawMessage
from textnb.support.processes import Ended, ProcessPool
from textnb.support.threads import in_groups, in_order, thread_count

Mails = list[tuple[str, Mail]]  # each message with its path
_PlainMails = list[tuple[dict[str, str], str, bool, bytes | None]]  # far quicker to pickle than named tuples

_BATCH_BYTES = 2 << 20
_BATCHES_WORTH_PROCESSES = 3
_AHEAD_BYTES = 48 << 20  # enough to keep the processes busy while the caller loads its kernels
_MESSAGE_BYTES = 2000  # what even an empty message is reckoned to cost
_MOST_PROCESSES = 8  # one process cannot feed more


def read_batches(messages: Iterable[RawMessage]) -> Iterator[Mails]:
    """The messages in their order."""
    batches = filter(None, in_groups(messages, _cost, _BATCH_BYTES))
    first = list(islice(batches, _BATCHES_WORTH_PROCESSES))
    if len(first) < _BATCHES_WORTH_PROCESSES or thread_count() == 1:
        yield from map(_read, chain(first, batches))
        return
    with contextlib.closing(ProcessPool(_read_plainly, _MOST_PROCESSES)) as pool:
        yield from in_order(
            lambda batch: _read_elsewhere(batch, pool),
            chain(first, batches),
            most_waiting=_AHEAD_BYTES,
            weight=lambda batch: sum(map(_cost, batch)),
        )


def _cost(message: RawMessage) -> int:
    return max(len(message.content), _MESSAGE_BYTES)


def _read(batch: list[RawMessage]) -> Mails:
    return [(path, read_message(content)) for path, content in batch]


def _read_plainly(contents: list[bytes]) -> _PlainMails:
    return [read_message(content)[:] for content in contents]


def _read_elsewhere(batch: list[RawMessage], pool: ProcessPool[list[bytes], _PlainMails]) -> Mails:
    (mails,) = pool.map([[content for _, content in batch]])
    if isinstance(mails, Ended):
        raise TextnbError(f"the process that was reading on from {batch[0].path} was ended; is memory short?")
    return [(path, Mail._make(mail)) for (path, _), mail in zip(batch, mails, strict=True)]
