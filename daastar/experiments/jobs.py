"""Many training runs, one after another or side by side."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from multiprocessing import active_children, get_context, parent_process
from pathlib import Path
from threading import Thread
from typing import Generic, NamedTuple, TypeVar

from daastar.errors import CRASHED, InputError

Config = TypeVar("Config")
Result = TypeVar("Result")


class Job(NamedTuple, Generic[Config]):
    """One run of a study."""

    row: str
    part: str | None  # of the data, such as a family, a scene left out or a route
    folder: Path
    config: Config


def run_jobs(
    train: Callable[[Job[Config]], Result], jobs: Sequence[Job[Config]], at_once: int = 1
) -> Iterator[tuple[Job[Config], Result]]:
    """Call `train` on each job, and yield the job and its result as soon as it is done.

    Args:
        train: With several at once, it and its results must be picklable.
        jobs: They start in this order.
        at_once: How many processes to train in. With 1, this one does.
    """
    if at_once < 1:
        raise InputError(f"--jobs must be at least 1, not {at_once}")
    if at_once == 1:
        yield from ((job, train(job)) for job in jobs)
        return
    others = set(active_children())  # The caller's own processes are not ours to end.
    with ProcessPoolExecutor(at_once, get_context("spawn"), _end_with_parent) as pool:
        running = {pool.submit(train, job): job for job in jobs}
        workers = set(active_children()) - others
        try:
            for future in as_completed(running):
                yield running[future], future.result()
        except BrokenExecutor:
            raise ChildProcessError(
                "a run was killed, perhaps for lack of memory; resume with fewer --jobs"
            ) from None
        finally:  # After an error or Ctrl-C no further run starts, and those under way can be resumed.
            for worker in workers:
                worker.kill()


def _end_with_parent() -> None:
    """A worker that outlived a killed parent would write into the folder of the run that resumes it."""

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(CRASHED)

    Thread(target=watch, daemon=True).start()
