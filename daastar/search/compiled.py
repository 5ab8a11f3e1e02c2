"""Decorators that compile kernels with Numba, and functions that spread them over threads."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cache
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from daastar.errors import is_interrupt
from daastar.memory import collector_paused
from daastar.search.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

CHUNKS_PER_THREAD = 2  # Searches differ in length, but each chunk makes a thread wait for the GIL.
CHUNK_VALUES = 2**21  # A kernel cannot be interrupted, and searches this many cells in well under a second.


def kernel(function: Function, **options: Any) -> Function:
    """Compile `function` on first use, to run without the GIL, and keep the machine code on disk."""
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher: Any = numba.njit(function, **options)
    with suppress(RuntimeError):  # No folder is writable: compile afresh in each process.
        dispatcher._cache = KernelCache(function, dispatcher.targetoptions)
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """Compile a small helper into its callers. A real call would count references to every array passed."""
    return kernel(function, inline="always")


def borrowing(function: Function) -> Function:
    """Compile a helper without reference counts, if it is too large to inline. It may make no array."""
    return kernel(function, _nrt=False)


def run_threaded(
    batch_kernel: Callable[..., None], count: int, *args: Any, threads: int | None = None
) -> None:
    """Cover `range(count)` with calls of `batch_kernel(first, stop, *args)`, on several threads.

    Ctrl-C takes effect between calls. The largest array in `args` tells how much work an item is, and so how
    many items a call may take. Numba's own `prange` kills forked workers and changes torch's thread count.
    """
    threads = _thread_count(threads, count)
    values = max([arg.size for arg in args if isinstance(arg, np.ndarray)], default=0)
    chunks = max(threads * CHUNKS_PER_THREAD if threads > 1 else 1, -(-values // CHUNK_VALUES))
    if min(chunks, count) <= 1:
        return batch_kernel(0, count, *args)
    size = -(-count // chunks)
    firsts = range(0, count, size)
    map_threaded(lambda first: batch_kernel(first, min(first + size, count), *args), firsts, threads)


def map_threaded(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int | None = None
) -> list[Result]:
    """Apply `function`, which should spend its time without the GIL, to each item, on several threads.

    After Ctrl-C or an error no further item is begun. Of several errors, the earliest item's is raised.
    """
    results: list[Any] = [None] * len(items)
    errors: dict[int, Exception] = {}
    waiting = iter(range(len(items)))

    def work() -> None:
        try:
            for n in waiting:
                results[n] = function(items[n])
        except Exception as error:
            if is_interrupt(error):
                raise KeyboardInterrupt from None
            errors[n] = error
        finally:
            deque(waiting, maxlen=0)  # Leave nothing for the other threads to begin.

    others = [_pool(os.getpid()).submit(work) for _ in range(_thread_count(threads, len(items)) - 1)]
    work()
    for other in others:
        if not other.cancel():
            other.result()
    if errors:
        raise errors[min(errors)]
    return results


def _thread_count(wanted: int | None, items: int) -> int:
    return min(wanted or numba.config.NUMBA_NUM_THREADS, items)  # type: ignore[attr-defined]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="daastar")


class _PauseCollector(event.Listener):
    """Keeps the garbage collector from scanning the compiler's objects, which all live on."""

    def __init__(self) -> None:
        self._pauses: list[ExitStack] = []  # A kernel's callees are compiled in the middle of it.

    def on_start(self, compilation: event.Event) -> None:
        self._pauses.append(pause := ExitStack())
        if compilation.data["dispatcher"].__module__.startswith("daastar."):
            pause.enter_context(collector_paused())

    def on_end(self, compilation: event.Event) -> None:
        self._pauses.pop().close()


event.register("numba:compile", _PauseCollector())
