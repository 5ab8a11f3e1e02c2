"""The classical planners of a table, and TransPath's focal search, over batches of 2D problems."""

from collections.abc import Callable
from typing import Any

import numpy as np

from daastar.errors import InputError
from daastar.search.best_first import Variant, best_first
from daastar.search.compiled import inlined, kernel, run_threaded
from daastar.search.fields import compute_fields
from daastar.search.focal import focal
from daastar.search.grid import flat_points, plain, read_grid
from daastar.search.lattice import FLOAT_STEPS, UNIT_STEPS, Lattice, locate, make_lattice
from daastar.search.lines import draw_lines
from daastar.search.paths import PAD, Searched, join_paths
from daastar.search.workspace import Workspace, ancestry, forget, make_workspace

BASELINES = {
    "astar": Variant(euclidean=True),
    "weighted-astar": Variant(heuristic_weight=2.0, euclidean=True),
    "theta-star": Variant(euclidean=True, any_angle=True),
    "dijkstra": Variant(heuristic_weight=0.0, euclidean=True),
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
    """Run a classical planner on a batch, with steps of 1 and √2 and a Euclidean heuristic.

    Args:
        name: "astar", "weighted-astar" (with a weight of 2), "theta-star" or "dijkstra".
        passable: (N, H, W), True where free.
        start: (N, 2) cells, as (row, col).
        goal: The same.
        neighbors: 4 or 8.
        corner_cutting: Whether a diagonal move may pass a blocked cell beside it.

    Returns:
        The paths and the closed cells. Theta*'s lines are drawn as cells.

    Raises:
        InputError: If the name is unknown, or an end is blocked or off its map.
    """
    if name not in BASELINES:
        raise InputError(f"no baseline is named {name!r}: choose from {', '.join(BASELINES)}")
    lattice = make_lattice(passable.shape[1:], neighbors, corner_cutting, FLOAT_STEPS)
    variant = BASELINES[name]._replace(lines_cut_corners=lattice.corner_cutting)
    return _search_batch(_baseline_batch, lattice, passable, start, goal, variant)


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
    """Run TransPath's focal search (Kirilenko et al. 2023) on a batch.

    Args:
        probability: (N, H, W): how likely each cell is to lie on the path.
        passable: (N, H, W), True where free.
        start: (N, 2) cells, as (row, col).
        goal: The same.
        neighbors: 4 or 8.
        corner_cutting: Whether a diagonal move may pass a blocked cell beside it.
        bound: Only open cells whose g + h is at most this many times the least may be closed.

    Returns:
        The paths and the closed cells.

    Raises:
        InputError: If `bound` is below 1, a probability is NaN, or an end is blocked or off its map.
    """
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
    """Compute the (N,) least costs of paths on (N, H, W) true costs, as the game datasets count them.

    A path costs the sum over its cells, with both ends and no factor for a diagonal. With no path the cost is
    inf.
    """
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

    def search_chunk(first: int, stop: int, free: np.ndarray) -> None:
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

    run_threaded(search_chunk, len(free), free)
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
    """Write a finished search to `closed` and `paths`. Returns `paths`, or a longer copy if need be."""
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
    variant: Variant,
) -> np.ndarray:
    paths = np.full((stop - first, 1, 2), PAD, np.int32)
    uniform = np.empty(0, np.float32)
    for n in range(first, stop):
        count = best_first(lattice, free[n], uniform, 1.0, variant, start[n], goal[n], work)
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
        count = focal(lattice, free[n], probability[n], bound, start[n], goal[n], work)
        paths = _record(lattice, work, count, goal[n], closed[n], paths, n - first)
    return paths
