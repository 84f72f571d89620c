"""Reading many messages on several processes, since parsing holds the GIL.

These are plain subprocesses: forking is unsafe beside threads, and `multiprocessing` would otherwise run the
user's script again in each.
"""

import contextlib
import gc
import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from queue import Empty, SimpleQueue

from textnb.errors import TextnbError
from textnb.files.mail.fields import Mail, read_message
from textnb.files.mail.mailboxes import RawMessage
from textnb.support.threads import thread_count

Batch = list[tuple[str, Mail]]  # each message with its path

_BATCH_BYTES = 2 << 20
_BATCHES_WORTH_PROCESSES = 3
_AHEAD_BYTES = 48 << 20  # enough to keep the processes busy while the caller loads its kernels
_MESSAGE_BYTES = 2000  # what even an empty message is reckoned to cost
_MOST_PROCESSES = 8  # one process cannot feed more


def read_batches(messages: Iterable[RawMessage]) -> Iterator[Batch]:
    """The messages in their order."""
    batches = _batched(messages)
    first = list(islice(batches, _BATCHES_WORTH_PROCESSES))
    if len(first) < _BATCHES_WORTH_PROCESSES or thread_count() == 1:
        yield from map(_read, chain(first, batches))
        return
    idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()
    with contextlib.ExitStack() as running:

        def read_elsewhere(batch: list[RawMessage]) -> Batch:
            try:
                worker = idle.get_nowait()
            except Empty:
                worker = running.enter_context(_start())
            read = _ask(worker, batch)
            idle.put(worker)
            return read

        pool = ThreadPoolExecutor(min(thread_count(), _MOST_PROCESSES))
        try:
            waiting: deque[tuple[Future[Batch], int]] = deque()
            for batch in chain(first, batches):
                waiting.append((pool.submit(read_elsewhere, batch), sum(map(_cost, batch))))
                while sum(cost for _, cost in waiting) > _AHEAD_BYTES and len(waiting) > 2:
                    yield waiting.popleft()[0].result()
            while waiting:
                yield waiting.popleft()[0].result()
        finally:
            pool.shutdown(cancel_futures=True)


def _cost(message: RawMessage) -> int:
    return max(len(message.content), _MESSAGE_BYTES)


def _batched(messages: Iterable[RawMessage]) -> Iterator[list[RawMessage]]:
    batch, size = [], 0
    for message in messages:
        batch.append(message)
        size += _cost(message)
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _read(batch: list[RawMessage]) -> Batch:
    return [(path, read_message(content)) for path, content in batch]


def _start() -> "subprocess.Popen[bytes]":
    # In a group of its own it is spared Ctrl-C, and ends when its input does.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        process_group=0,
        pipesize=1 << 20,
    )


def _ask(worker: "subprocess.Popen[bytes]", batch: list[RawMessage]) -> Batch:
    assert worker.stdin and worker.stdout
    try:
        worker.stdin.write(pickle.dumps([content for _, content in batch]))
        worker.stdin.flush()
        mails = pickle.load(worker.stdout)
    except (BrokenPipeError, EOFError, pickle.UnpicklingError):
        raise TextnbError(f"the process that was reading on from {batch[0].path} was ended; is memory short?") from None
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
