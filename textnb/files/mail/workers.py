"""Reading many messages on several processes, since parsing holds the GIL.

These are plain subprocesses: forking is unsafe beside threads, and `multiprocessing` would otherwise run the
user's script again in each. loky starts more slowly, outlives a killed parent, and cannot run in a Dask worker.
"""

import contextlib
import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from queue import SimpleQueue

from textnb.errors import TextnbError
from textnb.files.mail.fields import Mail, read_message
from textnb.files.mail.mailboxes import RawMessage
from textnb.support.threads import in_groups, in_order, thread_count

Mails = list[tuple[str, Mail]]  # each message with its path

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
    idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()
    with contextlib.ExitStack() as running:
        for _ in range(min(thread_count(), _MOST_PROCESSES)):
            idle.put(running.enter_context(_start()))
        yield from in_order(
            lambda batch: _read_elsewhere(batch, idle),
            chain(first, batches),
            most_waiting=_AHEAD_BYTES,
            weight=lambda batch: sum(map(_cost, batch)),
        )


def _cost(message: RawMessage) -> int:
    return max(len(message.content), _MESSAGE_BYTES)


def _read(batch: list[RawMessage]) -> Mails:
    return [(path, read_message(content)) for path, content in batch]


def _start() -> subprocess.Popen[bytes]:
    # In a group of its own it is spared Ctrl-C, and ends when its input does.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        process_group=0,
        pipesize=1 << 20,
    )


def _read_elsewhere(batch: list[RawMessage], idle: SimpleQueue[subprocess.Popen[bytes]]) -> Mails:
    worker = idle.get()
    assert worker.stdin and worker.stdout
    try:
        worker.stdin.write(pickle.dumps([content for _, content in batch]))
        worker.stdin.flush()
        mails = pickle.load(worker.stdout)
    except (BrokenPipeError, EOFError, pickle.UnpicklingError):
        raise TextnbError(f"the process that was reading on from {batch[0].path} was ended; is memory short?") from None
    finally:
        idle.put(worker)
    return [(path, Mail._make(mail)) for (path, _), mail in zip(batch, mails, strict=True)]


def _serve() -> None:
    gc.set_threshold(20_000)  # little here makes cycles
    with contextlib.suppress(EOFError, BrokenPipeError, pickle.UnpicklingError), os.fdopen(1, "wb") as replies:
        while True:
            # Plain tuples are far quicker to pickle than named ones.
            replies.write(pickle.dumps([tuple(read_message(raw)) for raw in pickle.load(sys.stdin.buffer)]))
            replies.flush()


if __name__ == "__main__":
    _serve()
