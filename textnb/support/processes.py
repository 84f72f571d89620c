"""A function run in other processes, for work that holds the GIL, or that may crash or never end.

These are plain subprocesses: forking is unsafe beside threads, and `multiprocessing` would otherwise run the
user's script again in each. loky starts more slowly, outlives a killed parent, and cannot run in a Dask worker.
"""

import contextlib
import faulthandler
import gc
import os
import pickle
import pkgutil
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from textnb.errors import TextnbError

Item = TypeVar("Item")
Result = TypeVar("Result")
Worker = subprocess.Popen[bytes]

_PIPE_BYTES = 1 << 20
_READY = b"\1"


class Ended(NamedTuple):
    """In place of a result: the process did not survive its item."""

    out_of_time: bool


class ProcessPool(Generic[Item, Result]):
    """Any number of threads may call `map`. Processes start as they are needed, up to `size`, and are used again.

    `work` is a function at the top of a module. `seconds` is the most that it may take over one item.
    """

    def __init__(self, work: Callable[[Item], Result], size: int, *, seconds: float | None = None) -> None:
        self._work, self._seconds = f"{work.__module__}:{work.__name__}", seconds
        self._vacancies = threading.Semaphore(size)
        self._idle: list[Worker] = []
        self.close = weakref.finalize(self, _stop_all, self._idle)

    def map(self, items: Sequence[Item]) -> list[Result | Ended]:
        """The items go to one process together. If one of them ends it, the rest go to another."""
        results: list[Result | Ended] = []
        while len(results) < len(items):
            with self._vacancies:
                results += self._until_ended(items[len(results) :])
        return results

    def _until_ended(self, items: Sequence[Item]) -> list[Result | Ended]:
        worker = self._take()
        assert worker.stdin and worker.stdout
        results: list[Result | Ended] = []
        began = time.monotonic()
        try:
            worker.stdin.write(pickle.dumps(items))
            worker.stdin.flush()
            for _ in items:
                results.append(pickle.load(worker.stdout))
                began = time.monotonic()
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            _stop(worker)
            # The process starts its clock a little before the previous result has arrived here.
            return [*results, Ended(self._seconds is not None and time.monotonic() - began > self._seconds / 2)]
        except BaseException:
            _stop(worker)
            raise
        self._idle.append(worker)
        return results

    def _take(self) -> Worker:
        with contextlib.suppress(IndexError):
            while (worker := self._idle.pop()).poll() is not None:
                _stop(worker)
            return worker
        return _start(self._work, self._seconds)


def _start(work: str, seconds: float | None) -> Worker:
    # In a group of its own it is spared Ctrl-C, and ends when its input does.
    worker = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, work, str(seconds or 0)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        process_group=0,
    )
    assert worker.stdin and worker.stdout
    if sys.platform == "linux":
        import fcntl

        with contextlib.suppress(OSError):  # wide pipes are quicker, but each user may have only so many
            for pipe in worker.stdin, worker.stdout:
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    if worker.stdout.read(1) != _READY:  # no item is to blame
        _stop(worker)
        raise TextnbError(f"could not start a process for {work}; is memory short, or a library missing?")
    return worker


def _stop(worker: Worker) -> None:
    with contextlib.suppress(BrokenPipeError), worker:
        worker.kill()


def _stop_all(workers: list[Worker]) -> None:
    while workers:
        _stop(workers.pop())


def _serve(work: Callable[[object], object], seconds: float) -> None:
    gc.set_threshold(20_000)  # parsers make many objects and few cycles
    with (
        contextlib.suppress(EOFError, BrokenPipeError, pickle.UnpicklingError),
        os.fdopen(os.dup(1), "wb") as replies,
        open(os.devnull, "w") as nowhere,  # noqa: PTH123
    ):
        os.dup2(nowhere.fileno(), 1)  # what a library prints must not pass for a reply
        replies.write(_READY)
        replies.flush()
        while True:
            for item in pickle.load(sys.stdin.buffer):
                if seconds:  # this watchdog needs no GIL, so it also ends a loop in compiled code
                    faulthandler.dump_traceback_later(seconds, exit=True, file=nowhere)
                result = work(item)
                faulthandler.cancel_dump_traceback_later()
                replies.write(pickle.dumps(result))
                replies.flush()


if __name__ == "__main__":
    _serve(pkgutil.resolve_name(sys.argv[1]), float(sys.argv[2]))
