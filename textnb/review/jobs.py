"""Long work, done one piece at a time while the page goes on."""

import logging
import threading
from collections.abc import Callable

from textnb.errors import TextnbError
from textnb.review.cards import Json

log = logging.getLogger(__name__)


def problem_of(error: Exception) -> str:
    """A line for the page."""
    if isinstance(error, TextnbError):
        return error.for_command
    if isinstance(error, OSError):
        return f"{error.filename or 'the disk'}: {error.strerror}; mend that and try again"
    log.error(f"the review failed: {error!r}")
    return f"something went wrong ({type(error).__name__}); your answers are safe, so start the review again"


class Job:
    """`work` says what it is doing by setting `stage`, and how far it has come by setting `share_done`."""

    def __init__(self, work: Callable[["Job"], Json]) -> None:
        self.stage = "Starting"
        self.share_done: Callable[[], float | None] = lambda: None
        self.result: Json | None = None
        self.problem: str | None = None
        self._thread = threading.Thread(target=self._run, args=[work], daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def wait(self) -> Json:
        self._thread.join()
        if self.result is None:
            raise TextnbError(self.problem)
        return self.result

    def to_json(self) -> Json:
        if self.is_running:
            return {"running": True, "stage": self.stage, "share": self.share_done()}
        return {"running": False, "result": self.result, "problem": self.problem}

    def _run(self, work: Callable[["Job"], Json]) -> None:
        try:
            self.result = work(self)
        except Exception as error:
            self.problem = problem_of(error)
