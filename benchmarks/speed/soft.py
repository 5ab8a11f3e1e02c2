"""The soft search's loss and gradient, beside the maximum-entropy solver of P2T (Deo and Trivedi 2020)."""

import os
import sys
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType

import torch

from benchmarks.speed import inputs
from benchmarks.speed.timing import Row, duration, megabytes, race, reset_peak, timed
from daastar import path_nll

TURN = 0, 0.6, 3.3, 4.1, 6.5
BATCH = 32


def problems(count: int, side: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Random costs, and the diagonal from the centre to a corner."""
    cost = torch.from_numpy(inputs.rng.uniform(2.2, 5.2, (count, side, side)).astype("float32"))
    return cost, torch.arange(side // 2, side)[None, :, None].expand(count, -1, 2)


def ours(cost: torch.Tensor, paths: torch.Tensor) -> None:
    turn = torch.tensor(TURN, requires_grad=True)
    path_nll(cost.detach().requires_grad_(), paths, turn=turn).sum().backward()


def p2t(side: int) -> dict:
    """Its expected visits, which are its gradient. It has no turn costs. Its table is built beforehand."""
    if not (source := os.environ.get("BENCHMARK_P2T")):
        return {}
    sys.path.insert(0, f"{source}/models")
    sys.modules["utils"] = ModuleType("utils")  # The solver imports its plotting helpers, and uses none.
    solver = import_module("rl")
    process = solver.MDP((side, side), horizon=int(1.6 * side), actions=8)

    def solve(cost: torch.Tensor, _: torch.Tensor) -> None:
        at_goal = torch.full_like(cost, -1e4)
        at_goal[:, -1, -1] = 0
        solver.solve(process, torch.stack([-cost, at_goal], dim=1), (side // 2, side // 2))

    return {"P2T": solve}


def rows(scratch: Path) -> Iterator[Row | str]:
    for side, rounds in ((25, 15), (64, 3)):
        batch = problems(BATCH, side)
        own = race(ours, {}, [batch], rounds=31)[0]
        peers = {name: race(solve, {}, [batch], rounds=rounds)[0] for name, solve in p2t(side).items()}
        yield Row("loss and gradient, with turn costs", "Python", f"{BATCH} of {side}²", own, peers)
    yield "\n| One map | Time | For each cell | Memory added | For each cell |\n|---|--:|--:|--:|--:|"
    for side in (128, 256, 512, 1024):
        job, before = partial(ours, *problems(1, side)), reset_peak()
        seconds, added = timed(job), megabytes() - before
        memory = f"{added:.0f} MB | {added * 2**20 / side**2:.0f} B"
        yield f"| {side}² | {duration(seconds)} | {duration(seconds / side**2)} | {memory} |"
