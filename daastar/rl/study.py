"""A comparison of agents: train each row with every seed, and tabulate how soon they converge."""

import math
import re
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from daastar.errors import InputError
from daastar.files import file_or_shipped
from daastar.rl.config import Config
from daastar.rl.evaluation import Summary, agent_pilot, fly, one_thread
from daastar.rl.settings import read_mapping, typed
from daastar.rl.storage import SavedAgent

COSTS = {"episodes": "Episodes", "env_steps": "Steps", "seconds": "Seconds"}
MAX_RUNS = 10_000

Cells = list[list[str]]
Value = bool | int | float | str | list[int | float | str] | None


class Job(NamedTuple):
    row: str
    folder: Path
    config: Config


class Median(NamedTuple):
    """A run that did not converge counts with all that it spent, which makes the median a lower bound."""

    value: float
    exact: bool

    @staticmethod
    def of(summaries: Sequence[Summary], cost: str) -> "Median":
        value = statistics.median(one[cost] for one in summaries)
        unbounded = statistics.median(one[cost] if one["converged"] else math.inf for one in summaries)
        return Median(value, value == unbounded)

    def text(self, decimals: int) -> str:
        return f"{'' if self.exact else '> '}{self.value:,.{decimals}f}"

    def over(self, other: "Median") -> str:
        bound = {(True, True): "", (False, True): "> ", (True, False): "< "}.get((self.exact, other.exact))
        return "-" if bound is None else f"{bound}{self.value / other.value:.2f}x"


@dataclass(frozen=True)
class Study:
    """What a file in configs/rl/studies holds. Overrides have dotted names, and `config` names the base."""

    rows: dict[str, dict[str, Value]]  # each row's overrides
    shared: dict[str, Value] = field(default_factory=dict)  # those of all rows
    seeds: tuple[int, ...] = (0,)
    routes: tuple[dict[str, Value], ...] = ()  # Each row is run on each of these, and its figures are pooled.
    ratios: tuple[tuple[str, str], ...] = ()  # pairs of rows: the first's costs over the second's
    noisy_flights: int = 0  # of each converged agent, with its final exploration noise

    def __post_init__(self) -> None:
        for name in self.rows:
            if not re.fullmatch(r"\w[\w ,.+-]*", name):
                raise InputError(f"{name!r} names a folder, so it may hold only letters, digits and ,.+-_")
        if unknown := [name for pair in self.ratios for name in pair if name not in self.rows]:
            raise InputError(f"ratios names {unknown[0]!r}, which is not a row")
        if not 0 < len(self.rows) * len(self.seeds) * max(len(self.routes), 1) <= MAX_RUNS:
            raise InputError(f"a study must have from 1 to {MAX_RUNS:,} runs")

    @staticmethod
    def load(name: str) -> "Study":
        file = file_or_shipped(name, "configs/rl/studies", ".yaml")
        return typed(Study, read_mapping(file), str(file))

    def jobs(self, out: Path, overrides: Mapping[str, Any], only: Sequence[str] = ()) -> list[Job]:
        if unknown := [name for name in only if name not in self.rows]:
            raise InputError(f"the study has no row {unknown[0]!r}; it has {'; '.join(self.rows)}")
        jobs = []
        for seed in dict.fromkeys(self.seeds):
            for number, route in enumerate(self.routes or [{}]):
                for row in dict.fromkeys(only or self.rows):
                    own = self.shared | self.rows[row] | route | {"training.seed": seed} | dict(overrides)
                    folder = out / row / (f"route{number}-" * bool(route) + f"seed{seed}")
                    jobs.append(Job(row, folder, Config.load(str(own.pop("config", None)), own)))
        return jobs

    def tables(self, jobs: Sequence[Job], summaries: Sequence[Summary]) -> list[tuple[str, Cells]]:
        """Titles and cells, with the header first."""
        rows: dict[str, list[Summary]] = {}
        for job, summary in zip(jobs, summaries, strict=True):
            flights = self._noisy_flights(job) if summary["converged"] and self.noisy_flights else []
            rows.setdefault(job.row, []).append(summary | {"clean": flights})
        costs = [["Agent", "Converged", *COSTS.values(), "Most episodes", "Arrives", "Excess energy"]]
        costs[0] += ["Clean under noise"] * bool(self.noisy_flights)
        for row, runs in rows.items():
            excess = [one["excess_energy"] for one in runs if one["score"] and "excess_energy" in one]
            clean = [flight for one in runs for flight in one["clean"]]
            cells = [row, f"{sum(one['converged'] for one in runs)} of {len(runs)}"]
            cells += [Median.of(runs, cost).text(int(cost == "seconds")) for cost in COSTS]
            cells += [f"{max(one['episodes'] for one in runs):,}", str(sum(one["score"] > 0 for one in runs))]
            cells += [f"{statistics.mean(excess):.1f}%" if excess else "-"]
            cells += [f"{statistics.mean(clean):.1%} of {len(clean)}" if clean else "-"]
            costs.append(cells[: len(costs[0])])
        ratios = [["Ratio", *COSTS.values()]]
        for slow, quick in self.ratios:
            if slow in rows and quick in rows:
                figures = (Median.of(rows[slow], cost).over(Median.of(rows[quick], cost)) for cost in COSTS)
                ratios.append([f"{slow} over {quick}", *figures])
        return [("Medians up to convergence", costs), ("Ratios of the medians", ratios)][
            : 1 + (len(ratios) > 1)
        ]

    def _noisy_flights(self, job: Job) -> list[bool]:
        """Whether each arrives with no collision. The noise is the same for all agents."""
        env = job.config.flying_env(shield=False, collision_ends=True)
        agent = SavedAgent.load(job.folder).agent_for(env)
        with one_thread():
            flights = fly(env, agent_pilot(agent, agent.settings.final_noise), self.noisy_flights)
        return [flight["score"] > 0 for flight in flights]
