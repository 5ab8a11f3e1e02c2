"""Calls into the Neural A* authors' package, which `--peer` locates."""

import os
import sys
from importlib.util import module_from_spec, spec_from_file_location
from types import SimpleNamespace

import torch

SOURCE = os.environ["BENCHMARK_PEER"]
NAME = "Neural A\\*"
if SOURCE:
    sys.path.append(SOURCE)


def if_present(jobs: dict) -> dict:
    return jobs if SOURCE else {}


def planes(free, start, goal) -> tuple[torch.Tensor, ...]:
    """The map and one-hot ends, each (B, 1, H, W)."""
    free = torch.as_tensor(free).float()
    marks = torch.zeros(2, *free.shape)
    for mark, point in zip(marks, map(torch.as_tensor, (start, goal)), strict=True):
        mark[torch.arange(len(free)), point[:, 0], point[:, 1]] = 1
    return tuple(plane[:, None] for plane in (free, *marks))


def layer() -> torch.nn.Module:
    """Loaded alone, without the seconds that the package's encoders take to import."""
    spec = spec_from_file_location("peer_layer", f"{SOURCE}/neural_astar/planner/differentiable_astar.py")
    spec.loader.exec_module(module := sys.modules.setdefault(spec.name, module_from_spec(spec)))
    return module.DifferentiableAstar(Tmax=0.25).train()


def planner(weights, batched: bool = False) -> torch.nn.Module:
    """Of its two searches, the priority queue is the quicker on one problem, and the other on a batch."""
    from neural_astar.planner import NeuralAstar

    model, state = NeuralAstar(use_differentiable_astar=batched), torch.load(weights, "cpu")["state_dict"]
    model.load_state_dict(
        {name.removeprefix("planner."): x for name, x in state.items() if name.startswith("planner.")}
    )
    return model.eval().requires_grad_(False)


def trainee():
    """Their LightningModule, with the settings of their training script."""
    from neural_astar.planner import NeuralAstar
    from neural_astar.utils.training import PlannerModule

    return PlannerModule(NeuralAstar(Tmax=0.25), SimpleNamespace(params=SimpleNamespace(lr=1e-3)))


def loader(file, split: str, batch: int, starts: int = 1):
    from neural_astar.utils.data import create_dataloader

    return create_dataloader(str(file), split, batch, starts, shuffle=split == "train")


def evaluate(file, weights) -> tuple[float, float]:
    """The share of shortest paths and of search saved, on 15 starts of each test map."""
    from neural_astar.planner import VanillaAstar

    planners, counts = (planner(weights, batched=True), VanillaAstar().eval()), []
    for free, starts, goal, _ in loader(file, "test", 5, 15):
        problems = free.repeat_interleave(15, 0), starts.flatten(0, 1)[:, None], goal.repeat_interleave(15, 0)
        counts.append(torch.stack([x.sum((1, 2, 3)) for plan in planners for x in plan(*problems)[:2]]))
    closed, length, plain_closed, plain_length = torch.cat(counts, dim=1)
    return (length == plain_length).float().mean().item(), (1 - closed / plain_closed).clamp(
        min=0
    ).mean().item()
