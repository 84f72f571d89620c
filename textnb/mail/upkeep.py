"""Keeping a model in step with its store: by a patch, from the cache file, or by fitting it again."""

import contextlib
import threading

from textnb import __version__
from textnb.errors import TextnbError
from textnb.files.model_file import read_model, write_model
from textnb.mail.features import Keys
from textnb.mail.model import MOST_PATCHES, Excerpt, SpamModel, fitted_arrays
from textnb.mail.packing import DamagedKeysError
from textnb.mail.store import Store
from textnb.support.arrays import Array

_FITTED_AT_ONCE = 500  # so few messages need neither a cache nor a thread
_ALWAYS_FITTED = 10_000  # a larger store takes seconds to fit, so its patches stay until there are enough
_CACHE_HEADER = {"kind": "mail cache", "release": __version__, "layout": 5}

_one_fit_at_a_time = threading.Lock()  # in the background, so that the clients keep the other cores


class KeptModel:
    """Threads may share it. With `background`, the model that it has answers until a new one is fitted."""

    def __init__(self, store: Store, *, background: bool) -> None:
        self._store, self._background = store, background
        self._model: SpamModel | None = None
        self._revision = object()
        self._lock = threading.Lock()
        self._fitting: threading.Thread | None = None

    def excerpt(self, keys: Keys) -> Excerpt:
        with self._lock:
            revision = self._store.revision()
            if self._model is None or revision != self._revision:
                model, self._model = self._model, None  # an error may leave it half patched
                try:
                    self._model, self._revision = self._caught_up(model), revision
                except DamagedKeysError as error:
                    raise self._store.damaged(error) from None
            return self._model.excerpt(keys)

    def _caught_up(self, model: SpamModel | None) -> SpamModel:
        if model is not None and self._patch(model):
            return model
        if model is None or not self._may_stand_in(model):
            model = self._cached()  # which another process may have fitted
            if model is not None and self._patch(model):
                return model
        if model is None or not self._may_stand_in(model):
            return self._fitted()
        if not self._fitting:
            self._fitting = threading.Thread(target=self._fit_and_replace, daemon=True)
            self._fitting.start()
        return model

    def _may_stand_in(self, model: SpamModel) -> bool:
        return self._background and len(model) > _FITTED_AT_ONCE

    def _patch(self, model: SpamModel) -> bool:
        """Says whether the model is now as good as a new one."""
        with self._store.reading() as messages:
            total = sum(messages.totals())
            caught_up = model.catch_up(messages.newest_first(), total)
        return caught_up and model.patches <= (MOST_PATCHES if total > _ALWAYS_FITTED else 0)

    def _fit_and_replace(self) -> None:
        model = None  # after an error, the next caller fits one itself and so meets the error
        try:
            with _one_fit_at_a_time, contextlib.suppress(TextnbError, OSError):
                model = self._fitted()
        finally:
            with self._lock:
                self._model, self._revision, self._fitting = model, object(), None

    def _fitted(self) -> SpamModel:
        with self._store.reading() as messages:
            rows = list(messages.newest_first())
        arrays = fitted_arrays(rows)
        if len(rows) > _FITTED_AT_ONCE:
            # No forget can end while the store is being read, so none can miss this file.
            with self._store.reading() as messages:
                if messages.identities() >= {row.identity for row in rows}:
                    self._write_cache(arrays)
        return SpamModel(arrays)

    def _write_cache(self, arrays: dict[str, Array]) -> None:
        with contextlib.suppress(OSError):  # a read-only or full store does without
            self._store.cache.unlink(missing_ok=True)
            write_model(self._store.cache, _CACHE_HEADER, arrays, mode=0o600)

    def _cached(self) -> SpamModel | None:
        with contextlib.suppress(OSError, KeyError, ValueError):
            header, arrays = read_model(self._store.cache)
            if header == _CACHE_HEADER:
                return SpamModel(arrays)
        return None
