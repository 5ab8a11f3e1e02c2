"""Labelling maps with shortest paths."""

import math
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from daastar.data.arrays import mask_image
from daastar.data.problems import Layout
from daastar.data.starts import band_bits
from daastar.data.walks import MOVES, follow
from daastar.search.compiled import inlined, kernel, run_threaded
from daastar.search.fields import cost_to_go_batch
from daastar.search.paths import PAD

TIE = 1e-6  # Costs this close, relative to their size, differ by rounding alone.


def largest_region(passable: np.ndarray) -> np.ndarray:
    """The largest 4-connected set of free cells, as a mask."""
    count, regions = cv2.connectedComponents(passable.astype(np.uint8), connectivity=4)
    if count == 2:  # the walls, and one region
        return regions != 0
    return regions == np.bincount(regions[passable], minlength=1).argmax() if passable.any() else passable


def random_cell(mask: np.ndarray, rng: np.random.Generator) -> tuple[int, int]:
    cells = np.flatnonzero(mask)
    return divmod(int(cells[rng.integers(len(cells))]), mask.shape[1])


def corner_goal(region: np.ndarray, rng: np.random.Generator) -> tuple[int, int]:
    """A cell of the region, within a corner square of a quarter of the side if there is one."""
    in_corners = region & _corners(region.shape)
    return random_cell(in_corners if in_corners.any() else region, rng)


@lru_cache(maxsize=8)
def _corners(shape: tuple[int, ...]) -> np.ndarray:
    rows, cols = (np.minimum(np.arange(side), np.arange(side)[::-1]) < side // 4 for side in shape)
    return rows[:, None] & cols


def policy_columns(
    passable: np.ndarray, layout: Layout, rng: np.random.Generator, regions: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """The MPD recipe on (N, H, W) maps: a goal, a random best move at each cell, and the bands of starts.

    `regions` are the maps' largest, if they are known already.
    """
    largest = map(largest_region, passable) if regions is None else regions
    goal = np.array([corner_goal(region, rng) for region in largest])
    steps = moves_to_go(passable, goal, layout)
    luck = rng.random(passable.shape, np.float32)
    policy = _policy(steps, passable, luck, layout.neighbors, layout.corner_cutting, 1.0)
    return {"image": mask_image(passable), "goal": goal, "policy": policy, "bands": band_bits(steps)}


def moves_to_go(passable: np.ndarray, goal: np.ndarray, layout: Layout) -> np.ndarray:
    """How many moves each cell of (N, H, W) maps is from its goal; inf where there is no way."""
    return cost_to_go_batch(passable, goal, **layout.moves, unit_steps=True)


def random_shortest(
    steps: np.ndarray, start: np.ndarray, layout: Layout, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """For a walk that picks among the best moves at random: its chance of each cell, and one such path."""
    longest = int(steps[np.arange(len(steps)), *start.T].max())
    visits, paths = np.zeros(steps.shape, np.float32), np.full((len(steps), longest + 1, 2), PAD, np.int32)
    luck = rng.random(paths.shape[:2])
    _spread(steps, start, layout.neighbors, layout.corner_cutting, luck, visits, paths)
    return visits, paths


def shortest_paths(
    cost: np.ndarray, start: np.ndarray, goal: np.ndarray, *, unit_steps: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Padded paths and cost-to-go fields, with 8 moves and corners cut. A path is empty if there is none.

    A cost of 0 is a wall. Ties go to the first of `MOVES`.
    """
    to_go = cost_to_go_batch(cost, goal, neighbors=8, corner_cutting=True, unit_steps=unit_steps)
    luck = np.zeros(cost.shape, np.float32)
    policy = _policy(to_go, cost, luck, 8, True, 1.0 if unit_steps else math.sqrt(2))
    solved = np.isfinite(to_go[np.arange(len(cost)), *start.T])
    paths = follow(policy, np.where(solved[:, None], start, goal), goal)
    paths[~solved] = -1
    return paths, to_go


@inlined
def _list_best(
    to_go: np.ndarray,
    cost: np.ndarray,
    row: int,
    col: int,
    neighbors: int,
    corner_cutting: bool,
    diagonal: float,
    best: np.ndarray,
) -> int:
    """Put the moves that start a shortest path from one cell into `best`, and count them."""
    ties, here = 0, to_go[row, col]
    allowance = min(TIE * here, 0.01)
    for move in range(len(MOVES)):  # A constant count is unrolled.
        to_row, to_col = row + MOVES[move, 0], col + MOVES[move, 1]
        if move >= neighbors or not (0 <= to_row < to_go.shape[0] and 0 <= to_col < to_go.shape[1]):
            continue
        if not corner_cutting and not (cost[to_row, col] and cost[row, to_col]):
            continue
        there = np.uint32(to_row), np.uint32(to_col)
        total = to_go[there] + cost[there] * (diagonal if move >= 4 else 1.0)
        best[np.uint8(ties)] = move  # The next one overwrites it unless it counts, which saves a branch.
        ties += total - here <= allowance
    return ties


def _policy(to_go: np.ndarray, cost: np.ndarray, *settings: Any) -> np.ndarray:
    policy = np.zeros(to_go.shape, np.uint8)
    run_threaded(_best_moves, len(to_go), policy, to_go, cost.astype(np.float32), *settings)
    return policy


@kernel
def _best_moves(
    first: int,
    stop: int,
    policy: np.ndarray,
    to_go: np.ndarray,
    cost: np.ndarray,
    luck: np.ndarray,
    neighbors: int,
    corner_cutting: bool,
    diagonal: float,
) -> None:
    """At each cell a move that starts a shortest path; `luck`, in [0, 1), picks among equals."""
    best = np.empty(8, np.uint8)
    for n in range(first, stop):
        own, own_cost = to_go[n], cost[n]
        for row, col in np.ndindex(own.shape):
            if 0 < own[row, col] < np.inf:
                ties = _list_best(own, own_cost, row, col, neighbors, corner_cutting, diagonal, best)
                policy[n, row, col] = best[int(np.float64(luck[n, row, col]) * ties)]


@kernel
def _spread(
    steps: np.ndarray,
    start: np.ndarray,
    neighbors: int,
    corner_cutting: bool,
    luck: np.ndarray,
    visits: np.ndarray,
    paths: np.ndarray,
) -> None:
    """Pass each cell's chance on to its best neighbours, one distance after another. The path goes along."""
    best, queue = np.empty(8, np.uint8), np.empty((steps[0].size, 2), np.int64)
    for n in range(len(steps)):
        own = steps[n]
        reachable, queued = own < np.inf, np.zeros(own.shape, np.bool_)
        queue[0], paths[n, 0], visits[n, start[n, 0], start[n, 1]] = start[n], start[n], 1
        head, tail, walked = 0, 1, 0
        while own[queue[head, 0], queue[head, 1]] > 0:
            row, col = queue[head, 0], queue[head, 1]
            ties = _list_best(own, reachable, row, col, neighbors, corner_cutting, 1.0, best)
            on_path = row == paths[n, walked, 0] and col == paths[n, walked, 1]
            taken = int(luck[n, walked] * ties) if on_path else -1
            for tie in range(ties):
                to_row, to_col = row + MOVES[best[tie], 0], col + MOVES[best[tie], 1]
                visits[n, to_row, to_col] += visits[n, row, col] / ties
                if not queued[to_row, to_col]:
                    queued[to_row, to_col], queue[tail, 0], queue[tail, 1] = True, to_row, to_col
                    tail += 1
                if tie == taken:
                    walked += 1
                    paths[n, walked, 0], paths[n, walked, 1] = to_row, to_col
            head += 1
