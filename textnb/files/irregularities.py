"""Whatever a reader skips, replaces or merges is counted and located here."""

import logging
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import islice

_PLACES_SHOWN = 3


class Irregularities:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._places: defaultdict[str, list[str]] = defaultdict(list)
        self._lock = threading.Lock()

    def add(self, event: str, count: int, places: Iterable[str]) -> None:
        """`event` is a plural, such as "rows skipped for having no label". Few places are looked at."""
        if count:
            with self._lock:
                self.counts[event] += count
                self._places[event] += islice(places, _PLACES_SHOWN - len(self._places[event]))

    def include(self, part: "Irregularities", where: str) -> None:
        """Those of a part of the input. `where` goes before each of its places."""
        for event, count in part.counts.items():
            self.add(event, count, (where + place for place in part._places[event]))

    def report(self, name: str) -> None:
        for event, count in self.counts.items():
            places = ", ".join(self._places[event]) + (", ..." if count > len(self._places[event]) else "")
            logging.getLogger(__name__).warning(f"{name}: {event}: {count:,} ({places})")
