"""Ordered work on threads, for kernels that release the GIL."""

import contextlib
import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import Any, Generic, TypeVar, cast

from textnb.errors import TextnbError

Item = TypeVar("Item")
Result = TypeVar("Result")

_limiting = threading.Lock()
_working_out: dict[tuple[int, str], threading.Lock] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_working_out.clear)


class cached(Generic[Result]):
    """Like `functools.cached_property`, but threads wait only for one that is working out the same value.

    In Python 3.11 that has one lock for all instances, which a forked child could find held for ever; later, none.
    """

    def __init__(self, method: Callable[[Any], Result]) -> None:
        self._method, self.__doc__ = method, method.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> Result:
        if instance is None:
            return cast(Result, self)
        name, values = self._method.__name__, vars(instance)
        with _working_out.setdefault((id(instance), name), threading.Lock()):
            try:
                if name not in values:
                    values[name] = self._method(instance)
            finally:
                _working_out.pop((id(instance), name), None)
        return cast(Result, values[name])


def wait_for_before_fork(acquire: Callable[[], object], release: Callable[[], object]) -> None:
    """A child has none of its parent's other threads, so it could never take a lock that one of them held."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=acquire, after_in_parent=release, after_in_child=release)


def thread_count() -> int:
    """TEXTNB_THREADS, or else every core that this process may use."""
    if setting := os.environ.get("TEXTNB_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise TextnbError(f"TEXTNB_THREADS is {setting!r}; set it to a whole number from 1")
        return int(setting)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_groups(items: Iterable[Item], weight: Callable[[Item], int], full: int) -> Iterator[list[Item]]:
    """A group ends as soon as it weighs `full`. The last has the rest, which may be nothing."""
    group, total = [], 0
    for item in items:
        group.append(item)
        total += weight(item)
        if total >= full:
            yield group
            group, total = [], 0
    yield group


def in_order(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    most_waiting: int | None = None,
    weight: Callable[[Item], int] = lambda item: 1,
) -> Iterator[Result]:
    """Like `map`, on threads. It reads only a few items ahead, so memory does not follow the input.

    Where items are large, `most_waiting` keeps it from following the number of cores either.
    `weight` says how many items one counts for.
    """
    items = iter(items)
    first = list(islice(items, 2))
    if len(first) < 2 or (threads := thread_count()) == 1:
        yield from map(work, chain(first, items))
        return
    # A pool for each call, because a lasting one would be dead in a forked child.
    pool = ThreadPoolExecutor(threads)
    running: deque[tuple[Future[Result], int]] = deque()
    try:
        for item in chain((first.pop(0) for _ in range(2)), items):
            running.append((pool.submit(work, item), weight(item)))
            while sum(amount for _, amount in running) > (most_waiting or threads + 1):
                yield running.popleft()[0].result()
        while running:
            yield running.popleft()[0].result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextlib.contextmanager
def single_threaded_algebra() -> Iterator[None]:
    """NumPy's own threads gain nothing on small matrices, and spin on the cores that ours need."""
    if not _limiting.acquire(blocking=False):  # another thread has set the limit, and will lift it
        yield
        return
    try:
        with _thread_pools().limit(limits=1, user_api="blas"):
            yield
    finally:
        _limiting.release()


@functools.cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
