"""A whole table: train every method and seed on every part of a dataset, then score them together."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from daastar.data import Split, folds, open_split
from daastar.errors import InputError
from daastar.evaluation import Candidate, at_qualities, score
from daastar.files import file_or_shipped
from daastar.metrics.table import Table, tabulate
from daastar.planner.model import Planner
from daastar.planner.quality import AS_TRAINED
from daastar.search.layer import METHODS
from daastar.settings import typed
from daastar.training.config import refuse_code
from daastar.training.folder import WEIGHTS
from daastar.training.jobs import Job
from daastar.yaml_files import read_yaml

Parts = Literal["together", "families", "folds"]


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
        study = typed(Study, read_yaml(file), str(file))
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
        beside: Sequence[Candidate],
        qualities: Sequence[float] = (AS_TRAINED,),
    ) -> Table:
        """Score each part with its own runs, beside other planners. Parts count alike in the overall rows."""
        scores = {}
        for part in dict.fromkeys(job.part for job in jobs):
            trained = [
                Candidate(job.method, Planner.load(job.folder / WEIGHTS)) for job in jobs if job.part == part
            ]
            sets = open_split(data, split, holdout=part if self.parts == "folds" else None)
            if self.parts == "families":
                sets = [problem_set for problem_set in sets if problem_set.family == part]
            candidates = [*beside, *at_qualities(trained, qualities)]
            own = score(sets, candidates, authors_ep=any("Ep-authors" in row for row in self.paper.values()))
            for family, family_scores in own.items():
                if self.parts == "folds":
                    family = f"{part}" if len(own) == 1 else f"{part}: {family}"
                scores[family] = family_scores
        table = tabulate(
            [candidate.name for candidate in candidates], scores, pooled=self.parts == "together"
        )
        return replace(table, paper=self.paper)

    def _part_names(self, data: str) -> Sequence[str | None]:
        if self.parts == "families":
            return list(dict.fromkeys(problem_set.family for problem_set in open_split(data, "val")))
        return folds(data) if self.parts == "folds" else [None]


def _word(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
