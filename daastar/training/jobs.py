"""Many training runs, one after another or side by side."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from multiprocessing import active_children, get_context, parent_process
from pathlib import Path
from threading import Thread
from typing import NamedTuple

import numba
import torch

from daastar.memory import reuse_freed_memory
from daastar.training.run import finished_run, silence_lightning


class Job(NamedTuple):
    method: str
    part: str | None  # a family or a scene left out
    folder: Path
    arguments: list[str]


def complete(jobs: Sequence[Job], at_once: int = 1) -> Iterator[Job]:
    """Train what is unfinished, and yield each job as it is done.

    Under DDP every process goes through all the jobs, and only the first one yields them.
    """
    if at_once == 1:
        for job in jobs:
            if finished_run(job.arguments).trainer.is_global_zero:
                yield job
        return
    threads = max(torch.get_num_threads() // at_once, 1)
    with ProcessPoolExecutor(at_once, get_context("spawn"), _start_worker, (threads,)) as pool:
        running = {pool.submit(_train_in_worker, job): job for job in jobs}
        try:
            for future in as_completed(running):
                future.result()
                yield running[future]
        except BrokenExecutor:
            raise ChildProcessError(
                "a run was killed, perhaps for lack of memory; resume with fewer --jobs"
            ) from None
        finally:  # After an error or Ctrl-C no further run starts, and those under way can be resumed.
            for worker in active_children():
                worker.kill()


def _train_in_worker(job: Job) -> None:
    finished_run([*job.arguments, "--trainer.enable_progress_bar=false"], alone=True)


def _start_worker(threads: int) -> None:
    torch.set_num_threads(threads)
    numba.config.NUMBA_NUM_THREADS = threads  # type: ignore[attr-defined]
    reuse_freed_memory()
    silence_lightning()
    # A worker that outlived a killed parent would write into the folder of the run that resumes it.
    Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := parent_process():
        parent.join()
        os._exit(1)
