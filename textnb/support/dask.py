"""Running tasks on a Dask cluster, with its failures and its workers' warnings told here."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeAlias, TypeVar

from textnb.errors import TextnbError, import_extra

if TYPE_CHECKING:
    from distributed import Client

Result = TypeVar("Result")
Scheduler: TypeAlias = "str | Client"

_WAIT_SECONDS = 20

log = logging.getLogger(__name__)


class Noted(NamedTuple, Generic[Result]):
    result: Result
    warnings: list[str]

    def told(self) -> Result:
        for warning in self.warnings:
            log.warning(warning)
        return self.result


def noted(work: Callable[..., Result], *arguments: Any) -> Noted[Result]:
    """For a worker: the result, with the warnings of this thread alone, since it may run several tasks."""
    warnings: list[str] = []
    thread, handler, ours = threading.get_ident(), logging.Handler(logging.WARNING), logging.getLogger("textnb")
    handler.addFilter(lambda record: record.thread == thread)
    handler.emit = lambda record: warnings.append(record.getMessage())  # type: ignore[method-assign]
    ours.addHandler(handler)
    try:
        return Noted(work(*arguments), warnings)
    finally:
        ours.removeHandler(handler)


def note_progress(doing: str, done: int, shards: int) -> None:
    if done % -(-shards // 10) == 0:
        log.info(f"{doing} {done:,} of {shards:,} shards")


@contextlib.contextmanager
def connected(scheduler: Scheduler) -> Iterator["Client"]:
    distributed, dask = import_extra("distributed", "cluster"), import_extra("dask", "cluster")
    with contextlib.ExitStack() as stack:
        stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}))
        client = scheduler
        if isinstance(scheduler, str):
            try:
                client = stack.enter_context(distributed.Client(scheduler, timeout=_WAIT_SECONDS, set_as_default=False))
                client.wait_for_workers(1, timeout=_WAIT_SECONDS)
            except (OSError, ValueError) as error:
                raise TextnbError(f"{scheduler}: no Dask scheduler with a worker answers there ({error})") from None
        try:
            yield client
        except distributed.KilledWorker as error:
            raise TextnbError("a shard killed several workers in turn; give them more memory, or split it") from error
        except distributed.client.FutureCancelledError as error:
            raise TextnbError("the scheduler was lost; start it, and run this again") from error
