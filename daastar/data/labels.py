"""Labelling maps with shortest paths."""

import math

import cv2
import numpy as np

from daastar.data.arrays import mask_image
from daastar.data.problems import Layout
from daastar.data.starts import band_bits
from daastar.data.walks import MOVES, follow
from daastar.search.compiled import kernel
from daastar.search.fields import cost_to_go_batch

TIE = 1e-6  # Costs this close, relative to their size, differ by rounding alone.


def largest_region(passable: np.ndarray) -> np.ndarray:
    """The largest 4-connected set of free cells, as a mask."""
    _, regions = cv2.connectedComponents(passable.astype(np.uint8), connectivity=4)
    return regions == np.bincount(regions[passable], minlength=1).argmax() if passable.any() else passable


def random_cell(mask: np.ndarray, rng: np.random.Generator) -> tuple[int, int]:
    cells = np.flatnonzero(mask)
    return divmod(int(cells[rng.integers(len(cells))]), mask.shape[1])


def corner_goal(passable: np.ndarray, rng: np.random.Generator) -> tuple[int, int]:
    """A cell of the largest region, within a corner square of a quarter of the side if there is one."""
    region = largest_region(passable)
    rows, cols = (np.minimum(np.arange(side), np.arange(side)[::-1]) < side // 4 for side in passable.shape)
    in_corners = region & rows[:, None] & cols
    return random_cell(in_corners if in_corners.any() else region, rng)


def policy_columns(passable: np.ndarray, layout: Layout, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """The MPD recipe on (N, H, W) maps: a goal, a random best move at each cell, and the bands of starts."""
    goal = np.array([corner_goal(grid, rng) for grid in passable])
    steps = cost_to_go_batch(
        passable, goal, neighbors=layout.neighbors, corner_cutting=layout.corner_cutting, unit_steps=True
    )
    luck = rng.random(passable.shape, np.float32)
    policy = _best_moves(
        steps, passable.astype(np.float32), luck, layout.neighbors, layout.corner_cutting, 1.0
    )
    return {"image": mask_image(passable), "goal": goal, "policy": policy, "bands": band_bits(steps)}


def shortest_paths(
    cost: np.ndarray, start: np.ndarray, goal: np.ndarray, *, unit_steps: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Padded paths and cost-to-go fields, with 8 moves and corners cut. A path is empty if there is none.

    A cost of 0 is a wall. Ties go to the first of `MOVES`.
    """
    to_go = cost_to_go_batch(cost, goal, neighbors=8, corner_cutting=True, unit_steps=unit_steps)
    luck = np.zeros(cost.shape, np.float32)
    policy = _best_moves(to_go, cost.astype(np.float32), luck, 8, True, 1.0 if unit_steps else math.sqrt(2))
    solved = np.isfinite(to_go[np.arange(len(cost)), *start.T])
    paths = follow(policy, np.where(solved[:, None], start, goal), goal)
    paths[~solved] = -1
    return paths, to_go


@kernel
def _best_moves(
    to_go: np.ndarray,
    cost: np.ndarray,
    luck: np.ndarray,
    neighbors: int,
    corner_cutting: bool,
    diagonal: float,
) -> np.ndarray:
    """At each cell a move that starts a shortest path; `luck`, in [0, 1), picks among equals."""
    count, height, width = to_go.shape
    policy = np.zeros(to_go.shape, np.uint8)
    best = np.empty(8, np.uint8)
    for n, row, col in np.ndindex(count, height, width):
        if not 0 < to_go[n, row, col] < np.inf:
            continue
        ties = 0
        for move in range(neighbors):
            to_row, to_col = row + MOVES[move, 0], col + MOVES[move, 1]
            if not (0 <= to_row < height and 0 <= to_col < width):
                continue
            if not corner_cutting and not (cost[n, to_row, col] and cost[n, row, to_col]):
                continue
            total = to_go[n, to_row, to_col] + cost[n, to_row, to_col] * (diagonal if move >= 4 else 1.0)
            if total - to_go[n, row, col] <= min(TIE * to_go[n, row, col], 0.01):
                best[ties] = move
                ties += 1
        policy[n, row, col] = best[int(np.float64(luck[n, row, col]) * ties)]
    return policy
