"""Time the search's forward and backward pass beside Neural A*'s `DifferentiableAstar`, and weigh its memory.

python benchmarks/differentiable_search.py [--peer PATH/TO/differentiable_astar.py]
"""

import argparse
import importlib.util
import os
import resource
import statistics
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch

from daastar import angular_astar

BATCH = 64


def problems(tiles: int) -> tuple[torch.Tensor, ...]:
    """Random costs on MPD test maps, tiled, between random far-apart cells of the largest free region."""
    import cv2

    rng = np.random.default_rng(0)
    files = sorted(Path(os.environ["DAASTAR_SHARED"], "data/mpd").glob("*.npz"))
    pool = np.concatenate([np.load(file)["arr_8"] for file in files]).astype(np.uint8)
    maps, starts, goals = [], [], []
    for _ in range(BATCH):
        free = np.block([[pool[rng.integers(len(pool))] for _ in range(tiles)] for _ in range(tiles)])
        regions = cv2.connectedComponents(free, connectivity=4)[1]
        cells = np.argwhere(regions == np.bincount(regions[free > 0]).argmax())
        goal = rng.choice(cells)
        by_distance = cells[np.abs(cells - goal).max(axis=1).argsort()]
        maps.append(free > 0), goals.append(goal), starts.append(rng.choice(by_distance[len(cells) // 2 :]))
    cost = rng.random((BATCH, *maps[0].shape), np.float32)
    return tuple(torch.from_numpy(np.array(array)) for array in (cost, starts, goals, maps))


def ours(cost, start, goal, passable, kappa=0.0) -> torch.Tensor:
    steps = cost[0].numel() // 4
    return angular_astar(
        cost, start, goal, passable, kappa=kappa, corner_cutting=True, max_steps=steps
    ).history


def load_peer(file: Path):
    spec = importlib.util.spec_from_file_location("peer", file)
    module = sys.modules["peer"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    search = module.DifferentiableAstar(Tmax=0.25).train()

    def peer(cost, start, goal, passable) -> torch.Tensor:
        marks = torch.zeros(2, *cost.shape)
        for mark, point in zip(marks, (start, goal), strict=True):
            mark[torch.arange(BATCH), point[:, 0], point[:, 1]] = 1
        return search(*(plane[:, None] for plane in (cost, *marks, passable.float()))).histories[:, 0]

    return peer


def step_seconds(search, batch, repeats: int) -> tuple[float, torch.Tensor]:
    """The median time of a forward and a backward pass, and the history."""
    upstream, times = torch.randn(batch[0].shape), []
    for _ in range(repeats):
        cost = batch[0].clone().requires_grad_()
        began = time.perf_counter()
        history = search(cost, *batch[1:])
        history.backward(upstream)
        times.append(time.perf_counter() - began)
    return statistics.median(times), history.detach()


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, help="differentiable_astar.py of omron-sinicx/neural-astar")
    peer_file = parser.parse_args().peer
    batches = {32 * tiles: problems(tiles) for tiles in (1, 2)}
    step_seconds(ours, [tensor[:1] for tensor in batches[32]], 1)  # Loads the kernels.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak, on Linux.
    before = peak_megabytes()
    step_seconds(ours, batches[64], 20)
    print(f"the search adds {peak_megabytes() - before:.0f} MB at 64 x 64; {torch.get_num_threads()} threads")
    for side, batch in batches.items():
        seconds, history = step_seconds(ours, batch, 300)
        angular = step_seconds(partial(ours, kappa=0.5), batch, 300)[0]
        line = f"{side} x {side}: {seconds * 1e3:.2f} ms ({angular * 1e3:.2f} ms with the angle term)"
        if peer_file:
            peer_seconds, peer_history = step_seconds(load_peer(peer_file), batch, 5 if side == 32 else 3)
            same = (history == peer_history).flatten(1).all(dim=1).sum()
            line += f"; peer {peer_seconds * 1e3:.0f} ms, {peer_seconds / seconds:.0f}x"
            line += f", peak {peak_megabytes():.0f} MB; same closed cells on {same} of {BATCH}"
        print(line)


if __name__ == "__main__":
    main()
