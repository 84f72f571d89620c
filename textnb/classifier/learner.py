"""How a classifier learns, forgets and merges: each change puts new, unchanging knowledge in place of the old."""

import threading
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

from textnb.errors import TextnbError
from textnb.files.atomic import StrPath
from textnb.files.model_file import write_model
from textnb.labels import Labels
from textnb.models.base import Predictor
from textnb.models.counts import Counts
from textnb.support.arrays import Array

Batches = Iterable[Sequence[Any]]


class Changeable(Protocol):
    @property
    def counts(self) -> Counts: ...
    def trained(self, batches: Batches) -> Self: ...
    def learnt(self, batches: Batches) -> Self: ...
    def forgotten(self, batches: Batches) -> Self: ...
    def merged(self, other: Self) -> Self: ...
    def require_changeable(self) -> None: ...
    def to_saved(self) -> tuple[dict[str, Any], dict[str, Array]]: ...


Known = TypeVar("Known", bound=Changeable)


class Learner(Predictor, Generic[Known]):
    kind: ClassVar[str]  # "text" or "table", as the model file has it
    knowledge_: Known
    # The names of the columns that training read, which the commands look for first in other files.
    columns: Mapping[str, Any] = {}

    @abstractmethod
    def _blank(self) -> Known:
        """The settings, checked, with nothing learnt."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self.fit_batches([(X, y, sample_weight)])

    def fit_batches(self, batches: Batches) -> Self:
        """Train on a stream of (documents, labels) or (documents, labels, weights), without holding it all."""
        self.knowledge_ = self._blank().trained(batches)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn more. New words, values and labels may come at any time, so `classes` is never needed."""
        return self.learn_batches([(X, y, sample_weight)])

    def learn_batches(self, batches: Batches) -> Self:
        with self._updating():
            if self.__sklearn_is_fitted__():
                self.knowledge_ = self.knowledge_.learnt(batches)
            else:
                blank = self._blank()
                blank.require_changeable()
                self.knowledge_ = blank.trained(batches)
        return self

    def forget(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Take documents back exactly. If one was never learnt with its label and weight, nothing changes."""
        return self.forget_batches([(X, y, sample_weight)])

    def forget_batches(self, batches: Batches) -> Self:
        with self._updating():
            self.knowledge_ = self._knowledge().forgotten(batches)
        return self

    def merge(self, other: "Learner[Any]") -> Self:
        """Add what another classifier with the same settings has learnt."""
        if getattr(other, "kind", None) != self.kind:
            raise TextnbError(f"a {type(other).__name__} cannot be merged into a {self.kind} model")
        with self._updating():
            self.knowledge_ = self._knowledge().merged(other._knowledge())
        return self

    @property
    def labels(self) -> Labels:
        return self._knowledge().counts.labels

    def save(self, path: StrPath) -> None:
        """Write one file, whole or not at all. `textnb.load` opens it."""
        header, arrays = self._knowledge().to_saved()
        write_model(path, {"kind": self.kind, "columns": dict(self.columns), **header}, arrays)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def _knowledge(self) -> Known:
        self._require_fitted()
        return self.knowledge_

    def _updating(self) -> Any:
        """Updates take turns, or one would be lost. Readers need no lock."""
        return vars(self).setdefault("_lock", threading.Lock())


def require_alike(ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> None:
    """Refuse to merge models whose settings differ."""
    for name in ours:
        if ours[name] != theirs[name]:
            values = f"({ours[name]!r:.40} and {theirs[name]!r:.40})"
            raise TextnbError(f"the models differ in {name} {values}; train them with the same settings")
