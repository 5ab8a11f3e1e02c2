"""Whole programs that do one small job, from start to exit: with the kernels cached, and compiling them."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import torch
from PIL import Image

from benchmarks.speed import inputs, neural_astar
from benchmarks.speed.flying import MINIGRID
from benchmarks.speed.search import batch
from benchmarks.speed.timing import Row, command, program, race, timed


def saved(free: np.ndarray, scratch: Path) -> tuple:
    """The picture, then the start's and the goal's numbers."""
    Image.fromarray(free).save(picture := scratch / f"{len(free)}.png")
    return picture, *np.ravel(inputs.far_apart(free[None]))


def plan(picture: Path, *ends: int) -> partial:
    return command("plan", picture, "--start", *ends[:2], "--goal", *ends[2:])


def rows(scratch: Path) -> Iterator[Row]:
    small, town, large = (
        saved(free, scratch) for free in (inputs.mpd_maps(1)[0], *map(inputs.city, (256, 4096)))
    )
    torch.save(batch(32), step := scratch / "batch.pt")

    def exact(problem: tuple) -> dict:
        return {"pyastar2d": program("plan_pyastar2d", *problem)}

    def learned(problem: tuple) -> tuple:
        theirs = {neural_astar.NAME: program("plan_neural_astar", inputs.PUBLISHED_WEIGHTS, *problem)}
        return partial(plan(*problem), "--checkpoint=mpd"), neural_astar.if_present(theirs)

    layer = neural_astar.if_present({neural_astar.NAME: program("step_neural_astar", step)})
    env, minigrid = (program("step_environment", name) for name in ("daastar.rl:UrbanGrid-v0", MINIGRID))
    for compiling, *title, ours, peers in (
        (False, "an exact path", "Python", "32²", program("plan_daastar", *small), exact(small)),
        (True, "an exact path", "command", "256²", plan(*town), exact(town)),
        (False, "an exact path", "command", "4096²", plan(*large), exact(large)),
        (True, "a learned path", "command", "32²", *learned(small)),
        (False, "a learned path", "command", "256²", *learned(town)),
        (True, "a search and its gradient", "Python", "64 of 32²", program("step_daastar", step), layer),
        (True, "an environment's step", "Gymnasium", "`UrbanGrid-v0`", env, {"MiniGrid": minigrid}),
    ):
        yield (cached := Row(*title, *race(ours, peers)))
        if compiling:
            seconds = timed(partial(ours, NUMBA_CACHE_DIR=mkdtemp(dir=scratch)))
            yield cached._replace(job="the same, compiling", seconds=seconds)
