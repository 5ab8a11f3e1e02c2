"""The classical rows of a table, and TransPath's focal search, over batches of 2D problems."""

from collections.abc import Callable
from typing import Any

import numpy as np

from daastar.errors import InputError
from daastar.search.best_first import Method, best_first
from daastar.search.compiled import inlined, kernel, run_threaded
from daastar.search.fields import compute_fields
from daastar.search.frontier import NONE
from daastar.search.grid import flat_points, plain, read_grid
from daastar.search.lattice import (
    FLOAT_STEPS,
    UNIT_STEPS,
    Lattice,
    free_moves,
    grid_distance,
    locate,
    make_lattice,
)
from daastar.search.lines import draw_lines
from daastar.search.paths import PAD, Searched, join_paths
from daastar.search.workspace import Workspace, ancestry, forget, make_workspace

BASELINES = {
    "astar": Method(euclidean=True),
    "weighted-astar": Method(greed=2.0, euclidean=True),
    "theta-star": Method(euclidean=True, any_angle=True),
    "dijkstra": Method(greed=0.0, euclidean=True),
}


def search_baseline(
    name: str,
    passable: np.ndarray,
    start: np.ndarray,
    goal: np.ndarray,
    *,
    neighbors: int,
    corner_cutting: bool,
) -> Searched:
    """Run one of `BASELINES` on (N, H, W) maps, with steps of 1 and √2 and a Euclidean heuristic."""
    if name not in BASELINES:
        raise InputError(f"no baseline is named {name!r}: choose from {', '.join(BASELINES)}")
    lattice = make_lattice(passable.shape[1:], neighbors, corner_cutting, FLOAT_STEPS)
    method = BASELINES[name]._replace(lines_cut_corners=lattice.corner_cutting)
    return _search_batch(_baseline_batch, lattice, passable, start, goal, method)


def focal_search(
    probability: np.ndarray,
    passable: np.ndarray,
    start: np.ndarray,
    goal: np.ndarray,
    *,
    neighbors: int,
    corner_cutting: bool,
    bound: float = 100.0,
) -> Searched:
    """TransPath's search: close the likeliest open cell whose g + h is at most `bound` times the least."""
    if not bound >= 1:
        raise InputError(f"bound must be at least 1, not {bound}")
    if probability.shape != passable.shape or np.isnan(probability).any():
        raise InputError(f"probability must have the maps' shape {passable.shape}, and no NaN")
    lattice = make_lattice(passable.shape[1:], neighbors, corner_cutting, FLOAT_STEPS)
    likelihood = plain(probability, np.float32).reshape(len(passable), -1)
    return _search_batch(_focal_batch, lattice, passable, start, goal, likelihood, float(bound))


def optimal_costs(
    true_cost: np.ndarray, start: np.ndarray, goal: np.ndarray, *, neighbors: int, corner_cutting: bool
) -> np.ndarray:
    """(N,): the least sum of cell costs over a path, with both ends and no diagonal factor; else inf."""
    costs = true_cost.astype(np.float64)
    costs[costs == 0] = 1e-200  # a true cost of 0 is a free ride, not a wall
    grids = read_grid(costs, batched=True)
    if grids.cost is None:
        grids = grids._replace(unit=costs[grids.free].max(initial=0))  # and 255 is a cost, not white
    lattice = make_lattice(costs.shape[1:], neighbors, corner_cutting, UNIT_STEPS)
    fields = compute_fields(grids, lattice, flat_points("goal", goal, grids.free).tolist())
    return (fields + costs).reshape(len(costs), -1)[
        np.arange(len(costs)), flat_points("start", start, grids.free)
    ]


def _search_batch(
    batch_kernel: Callable[..., np.ndarray],
    lattice: Lattice,
    passable: np.ndarray,
    start: np.ndarray,
    goal: np.ndarray,
    *settings: Any,
) -> Searched:
    free = plain(passable, np.bool_)
    ends = flat_points("start", start, free), flat_points("goal", goal, free)
    closed = np.zeros(free.shape, bool)
    flat = len(free), lattice.height * lattice.width
    parts = {}

    def search_share(first: int, stop: int) -> None:
        parts[first] = batch_kernel(
            first,
            stop,
            lattice,
            free.reshape(flat),
            *ends,
            closed.reshape(flat),
            make_workspace(flat[1]),
            *settings,
        )

    run_threaded(search_share, len(free))
    return Searched(join_paths([parts[first] for first in sorted(parts)]), closed)


@inlined
def _record(
    lattice: Lattice,
    work: Workspace,
    count: int,
    goal: int,
    closed: np.ndarray,
    paths: np.ndarray,
    problem: int,
) -> np.ndarray:
    """Note a finished search in `closed` and in `paths`, which is replaced if it is too short."""
    cells = draw_lines(lattice, ancestry(work, goal))
    if len(cells) > paths.shape[1]:
        shorter, paths = paths, np.full((len(paths), len(cells), 2), PAD, np.int32)
        for earlier in range(problem):
            for i in range(shorter.shape[1]):
                paths[earlier, i, 0], paths[earlier, i, 1] = shorter[earlier, i, 0], shorter[earlier, i, 1]
    for i in range(len(cells)):
        _, paths[problem, i, 0], paths[problem, i, 1] = locate(lattice, cells[i])
    for i in range(count):
        closed[work.visited[i]] = True
    forget(work, count)
    return paths


@kernel
def _baseline_batch(
    first: int,
    stop: int,
    lattice: Lattice,
    free: np.ndarray,
    start: np.ndarray,
    goal: np.ndarray,
    closed: np.ndarray,
    work: Workspace,
    method: Method,
) -> np.ndarray:
    paths = np.full((stop - first, 1, 2), PAD, np.int32)
    uniform = np.empty(0, np.float32)
    for n in range(first, stop):
        count = best_first(lattice, free[n], uniform, 1.0, method, start[n], goal[n], work)
        paths = _record(lattice, work, count, goal[n], closed[n], paths, n - first)
    return paths


@kernel
def _focal_batch(
    first: int,
    stop: int,
    lattice: Lattice,
    free: np.ndarray,
    start: np.ndarray,
    goal: np.ndarray,
    closed: np.ndarray,
    work: Workspace,
    probability: np.ndarray,
    bound: float,
) -> np.ndarray:
    paths = np.full((stop - first, 1, 2), PAD, np.int32)
    for n in range(first, stop):
        count = _focal(lattice, free[n], probability[n], bound, start[n], goal[n], work)
        paths = _record(lattice, work, count, goal[n], closed[n], paths, n - first)
    return paths


@inlined
def _focal(
    lattice: Lattice,
    free: np.ndarray,
    probability: np.ndarray,
    bound: float,
    start: int,
    goal: int,
    work: Workspace,
) -> int:
    """Each step reads the whole open list: it is short, and the choice has two criteria."""
    spent, parent, closed, _ = work
    _, goal_row, goal_col = locate(lattice, goal)
    opened, estimate = np.empty(len(free), np.int64), np.empty(len(free))
    spent[start], parent[start], opened[0], estimate[start] = 0.0, NONE, start, 0.0
    waiting, count = 1, 0
    while waiting:
        limit, best = np.inf, NONE
        for i in range(waiting):
            limit = min(limit, estimate[opened[i]])
        for i in range(waiting):
            cell, rival = opened[i], opened[max(best, 0)]
            likelier = (probability[cell], -cell) > (probability[rival], -rival)
            if estimate[cell] / bound <= limit and (best == NONE or likelier):
                best = i
        waiting -= 1
        cell, opened[best] = opened[best], opened[waiting]
        here = spent[cell]
        spent[cell], closed[count] = -here, cell
        count += 1
        if cell == goal:
            break
        _, row, col = locate(lattice, cell)
        around = free_moves(lattice, free, cell, 0, row, col)
        for move in lattice.moves:
            neighbor, offer = cell + move.offset, here + move.length
            if around & move.needs == move.needs and offer < spent[neighbor]:
                if spent[neighbor] == np.inf:
                    opened[waiting] = neighbor
                    waiting += 1
                spent[neighbor], parent[neighbor] = offer, cell
                ahead = grid_distance(
                    lattice.diagonal, 0, goal_row - row - move.row, goal_col - col - move.col
                )
                estimate[neighbor] = offer + ahead
    for i in range(waiting):
        spent[opened[i]] = np.inf
    return count
