"""Cheap processes: one worker imports torch and Lightning, and each process under test is a fork of it."""

import os
import signal
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context

HUNG_SECONDS = 600


def in_worker(function, *arguments):
    return _worker().submit(function, *arguments).result()


@cache
def _worker():
    return ProcessPoolExecutor(1, get_context("spawn"), prepare)


def prepare():
    """Thread pools do not survive a fork, so there must be none."""
    os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"], "1"))
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    os.environ.update(GLOO_SOCKET_IFNAME=loopback, no_proxy="127.0.0.1", CUDA_VISIBLE_DEVICES="")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # Background jobs inherit it ignored.
    import torch._dynamo  # noqa: F401  # Every optimiser imports it.

    import daastar.training  # noqa: F401


def start(function, *arguments, log):
    """Fork a process that calls the function and exits with its result. It prints to `log`."""
    if pid := os.fork():
        return pid
    status = 1
    try:
        signal.alarm(HUNG_SECONDS)
        sys.stdout = sys.stderr = log.open("w", buffering=1)
        for descriptor in (1, 2):
            os.dup2(sys.stdout.fileno(), descriptor)
        status = function(*arguments) or 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def wait(pid):
    """The exit status, or minus the signal that ended the process."""
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
