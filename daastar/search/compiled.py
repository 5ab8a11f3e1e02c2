"""How kernels are compiled, cached on disk and spread over threads."""

import hashlib
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.core.types import unliteral

from daastar.memory import collector_paused

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

CHUNKS_PER_THREAD = 2  # Searches differ in length, but each chunk makes a thread wait for the GIL.


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first use, without the GIL, and keep the result on disk."""
    options |= {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher: Any = _Kernel(function, targetoptions=options)
    with suppress(RuntimeError):  # No folder is writable: compile afresh in each process.
        dispatcher._cache = _CalleeAwareCache(function)
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """For the small helpers of a hot loop: a real call would count references to every array passed."""
    return kernel(function, inline="always")


def borrowing(function: Function) -> Function:
    """For a helper that makes no array, and has too many branches for Numba to drop its reference counts."""
    return kernel(function, _nrt=False)


def run_threaded(
    batch_kernel: Callable[..., None], count: int, *args: Any, threads: int | None = None
) -> None:
    """Cover `range(count)` with calls of `batch_kernel(first, stop, *args)`, on several threads.

    Numba's own `prange` kills forked workers and changes torch's thread count.
    """
    threads = min(threads or numba.config.NUMBA_NUM_THREADS, count)  # type: ignore[attr-defined]
    if threads <= 1:
        return batch_kernel(0, count, *args)
    size = -(-count // (threads * CHUNKS_PER_THREAD))
    firsts = iter(range(0, count, size))

    def work() -> None:
        for first in firsts:
            batch_kernel(first, min(first + size, count), *args)

    others = [_pool(os.getpid()).submit(work) for _ in range(threads - 1)]
    work()
    for other in others:
        if not other.cancel():
            other.result()


def map_threaded(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int | None = None
) -> list[Result]:
    """For a function that spends its time without the GIL."""
    results: list[Any] = [None] * len(items)

    def map_share(first: int, stop: int) -> None:
        results[first:stop] = map(function, items[first:stop])

    run_threaded(map_share, len(items), threads=threads)
    return results


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="daastar")


class _Kernel(CPUDispatcher):
    """Numba's dispatcher, with less to wait for on a first call."""

    def compile(self, sig: Any) -> Any:
        with collector_paused():
            return super().compile(sig)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """A constant argument would get the callee compiled once more, for that value."""
        return super().get_call_template(tuple(map(unliteral, args)), kws)


class _CalleeAwareCache(FunctionCache):
    """Numba watches a kernel's own file only. This also watches the files whose kernels it imports."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba would first import and index all of its compiler, where loading needs only the runtime."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        sources = sorted(_source_files(self._py_func, set()))
        digest = hashlib.sha256(b"".join(Path(source).read_bytes() for source in sources)).hexdigest()
        return (*super()._index_key(sig, codegen), digest)


def _source_files(function: Any, seen: set[str]) -> set[str]:
    if function.__code__.co_filename not in seen:
        seen.add(function.__code__.co_filename)
        for value in list(function.__globals__.values()):
            if isinstance(value, Dispatcher):
                _source_files(value.py_func, seen)
    return seen
