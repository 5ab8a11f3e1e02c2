"""Settings of the C allocator and of the garbage collector."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


@contextmanager
def collector_paused() -> Iterator[None]:
    """For a large import or a compilation, a fifth of which would go to scanning objects that all live on."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def reuse_freed_memory() -> None:
    """Or glibc hands large freed tensors back to the system, and each step faults their pages in again.

    It cannot be undone, so it is for the commands that own their process.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 2**28)
        mallopt(M_TRIM_THRESHOLD, 2**30)
