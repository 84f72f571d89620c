"""How kernels are compiled.

Kernels allocate nothing: their callers pass in arrays of the right size. That spares them reference counting,
and keeps the first compilation short. Numba checks no bounds, so each kernel states what makes it safe.
"""

import contextlib
import functools
import hashlib
import logging
import numbers
import pickle
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import caching, cgutils, config, event, types
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic

from textnb.support.threads import wait_for_before_fork

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# Inside a kernel, this gives a number the type of Python's own integers there.
signed = cast(Callable[[Any], int], np.int64)


class _KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's own cache, made quicker to read and harder to outdate."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import its whole compiler, which takes a quarter of a second and loading never needs."""
        try:
            return self._load_overload(signature, context)
        except (OSError, EOFError, pickle.UnpicklingError, AttributeError, ImportError):
            with contextlib.suppress(OSError):  # it is damaged, or names a type that an upgrade has removed
                self.flush()

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(Exception):  # such as on a full disk
            super().save_overload(signature, result)

    def _index_key(self, signature: Any, generator: Any) -> Any:
        """Numba notices a change to a kernel's own file, but not to what it takes from others."""
        return super()._index_key(signature, generator), _ingredients(self._py_func), config.BOUNDSCHECK


@functools.cache
def _ingredients(function: Any) -> str:
    """A hash of a function's code, of the numbers that it names, and of those of the compiled functions it calls."""
    code = function.__code__
    named = [function.__globals__.get(name) for name in code.co_names]
    parts = [_ingredients(it.py_func) for it in named if hasattr(it, "py_func")]
    parts += [repr(it) for it in (*code.co_consts, *named) if isinstance(it, numbers.Number | str | tuple)]
    return hashlib.sha256(repr([code.co_code, code.co_names, parts]).encode()).hexdigest()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code for the next run."""
    compiled = numba.njit(**_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # no folder can be written, so each process compiles afresh
        compiled._cache = _KernelCache(function)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(**_OPTIONS, forceinline=True, no_cpython_wrapper=True)(function))


def _prefetch(_typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(start, [arguments[1]]), cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(hint, [address, *map(cgutils.int32_t, (0, 3, 1))])  # a read, kept in every cache, of data

    return types.void(array, index), generate


# Asks the processor for array[index] ahead of its use. It never faults, whatever the index.
prefetch: Callable[[Any, Any], None] = intrinsic(_prefetch)


class _CompilingNotice(event.Listener):  # type: ignore[misc]
    """Says once why the first run is slow."""

    given = False

    def on_start(self, started: Any) -> None:
        compiled = started.data["dispatcher"]
        if not self.given and compiled.py_func.__module__.startswith("textnb."):
            self.given, kept = True, isinstance(compiled._cache, _KernelCache)
            later = "later runs start at once" if kept else "to do so only once, set NUMBA_CACHE_DIR to a folder"
            logging.getLogger(__name__).info(f"compiling for this machine; {later}")

    def on_end(self, ended: Any) -> None:
        pass


wait_for_before_fork(global_compiler_lock.acquire, global_compiler_lock.release)
event.register("numba:compile", _CompilingNotice())
