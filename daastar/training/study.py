"""A whole table: train every method and seed on every part of a dataset, then score them together."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass, field, replace
from multiprocessing import active_children, get_context, parent_process
from pathlib import Path
from threading import Thread
from typing import Any, Literal, NamedTuple

import numba
import torch
from jsonargparse import ArgumentError, ArgumentParser

from daastar.data import Split, folds, open_split
from daastar.errors import InputError
from daastar.evaluation import Entrant, at_qualities, score
from daastar.files import file_or_shipped
from daastar.memory import reuse_freed_memory
from daastar.metrics.table import Table, tabulate
from daastar.planner.model import Planner
from daastar.planner.quality import AS_TRAINED
from daastar.search.layer import METHODS
from daastar.training.config import read_yaml, refuse_code
from daastar.training.folder import WEIGHTS
from daastar.training.run import finished_run, silence_lightning

Parts = Literal["together", "families", "folds"]


class Job(NamedTuple):
    method: str
    part: str | None  # a family or a scene left out
    folder: Path
    arguments: list[str]


@dataclass
class Study:
    """What a file in configs/tables holds."""

    config: str  # the training config that every run starts from
    seeds: list[int] = field(default_factory=lambda: [0])
    parts: Parts = "together"  # one model for all the data, for each family, or for each scene left out
    # Each row's overrides of the config
    methods: dict[str, dict[str, Any]] = field(
        default_factory=lambda: {method: {"model.method": method} for method in METHODS}
    )
    paper: dict[str, dict[str, float]] = field(default_factory=dict)  # published figures, by row and column

    @staticmethod
    def load(name: str) -> "Study":
        file = file_or_shipped(name, "configs/tables", ".yaml")
        parser = ArgumentParser(exit_on_error=False)
        parser.add_class_arguments(Study)
        try:
            study = Study(**parser.parse_object(read_yaml(file)).as_dict())
        except ArgumentError as error:
            raise InputError(f"{file}: {error}") from error
        for method, overrides in study.methods.items():
            refuse_code(overrides, file)
            if not re.fullmatch(r"\w[\w .+-]*", method):
                raise InputError(
                    f"{file}: {method!r} names a folder, so it may hold only letters, digits and .+-_"
                )
        return study

    def jobs(self, data: str, out: Path, overrides: Sequence[str] = ()) -> list[Job]:
        """Every run. `overrides` are further arguments of `daastar train`."""
        option = {"families": "--data.family", "folds": "--data.holdout"}.get(self.parts)
        jobs = []
        for part in self._part_names(data):
            for seed in dict.fromkeys(self.seeds):
                for method, settings in self.methods.items():
                    folder = out / re.sub(r"[/\\]|^\.", "_", part or "") / method / f"seed{seed}"
                    own = {"model.name": method, "data.path": data, "seed_everything": seed} | settings
                    arguments = ["--config", self.config, *(f"--{key}={_word(x)}" for key, x in own.items())]
                    arguments += [*overrides, f"--trainer.default_root_dir={folder}"]
                    jobs.append(
                        Job(method, part, folder, [*arguments, *([f"{option}={part}"] if part else [])])
                    )
        return jobs

    def table(
        self,
        jobs: Sequence[Job],
        data: str,
        split: Split,
        beside: Sequence[Entrant],
        qualities: Sequence[float] = (AS_TRAINED,),
    ) -> Table:
        """Score each part with its own runs, beside other planners. Parts count alike in the overall rows."""
        scores = {}
        for part in dict.fromkeys(job.part for job in jobs):
            trained = [
                Entrant(job.method, Planner.load(job.folder / WEIGHTS)) for job in jobs if job.part == part
            ]
            sets = open_split(data, split, holdout=part if self.parts == "folds" else None)
            if self.parts == "families":
                sets = [problem_set for problem_set in sets if problem_set.family == part]
            entrants = [*beside, *at_qualities(trained, qualities)]
            own = score(sets, entrants, authors_ep=any("Ep-authors" in row for row in self.paper.values()))
            for family, family_scores in own.items():
                if self.parts == "folds":
                    family = f"{part}" if len(own) == 1 else f"{part}: {family}"
                scores[family] = family_scores
        table = tabulate([entrant.name for entrant in entrants], scores, pooled=self.parts == "together")
        return replace(table, paper=self.paper)

    def _part_names(self, data: str) -> Sequence[str | None]:
        if self.parts == "families":
            return list(dict.fromkeys(problem_set.family for problem_set in open_split(data, "val")))
        return folds(data) if self.parts == "folds" else [None]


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


def _word(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
