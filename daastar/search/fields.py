"""Cost-to-go fields: the least cost of going from every cell to a goal."""

import numpy as np

from daastar.search.best_first import Variant, best_first
from daastar.search.compiled import run_threaded
from daastar.search.delta_stepping import bucket_width, delta_stepping
from daastar.search.grid import Grid, flat_points, read_grid
from daastar.search.lattice import EXACT_STEPS, UNIT_STEPS, Lattice, make_lattice
from daastar.search.pairing_heap import NONE
from daastar.search.workspace import Workspace, make_lists


def cost_to_go_batch(
    cost_or_passable: np.ndarray,
    goal: np.ndarray,
    *,
    neighbors: int | None,
    corner_cutting: bool,
    unit_steps: bool = False,
) -> np.ndarray:
    """Compute the least cost from every cell to the goal, on each of N maps.

    Args:
        cost_or_passable: (N, H, W) or (N, Z, H, W) masks or costs, as `find_path` takes them. A move costs
            its length times the entered cell's cost.
        goal: (N, 2) or (N, 3) cells.
        neighbors: 4 or 8 in 2D, 6 or 26 in 3D, or None for all.
        corner_cutting: Whether a diagonal move may pass a blocked cell beside it.
        unit_steps: Whether a diagonal move has length 1 too.

    Returns:
        float64 fields of the maps' shape, with inf where the goal cannot be reached.

    Raises:
        InputError: If a cost is NaN or negative, or a goal is blocked or off its map.
    """
    if not len(cost_or_passable):
        return np.empty(cost_or_passable.shape)
    grids = read_grid(cost_or_passable, batched=True)
    lengths = UNIT_STEPS if unit_steps else EXACT_STEPS
    lattice = make_lattice(grids.free.shape[1:], neighbors, corner_cutting, lengths)
    return compute_fields(grids, lattice, flat_points("goal", goal, grids.free).tolist())


def compute_fields(grids: Grid, lattice: Lattice, goals: list[int]) -> np.ndarray:
    """Compute one field for each flat index in `goals`, on as many maps in `grids`. Nothing is checked."""
    count, delta = len(goals), bucket_width(grids)
    fields = np.full(grids.free.shape, np.inf)
    free, cost, g_cost = (array.reshape(count, -1) for array in (grids.free, grids.flat_cost, fields))

    def fill(first: int, stop: int, g_cost: np.ndarray) -> None:
        scratch = make_lists(free.shape[1])
        for n in range(first, stop):
            problem, work = (lattice, free[n], cost[n], grids.max_cost), Workspace(g_cost[n], *scratch)
            if delta is None:
                best_first(*problem, Variant(heuristic_weight=0.0), goals[n], NONE, work)
                np.abs(g_cost[n], out=g_cost[n])
            else:
                delta_stepping(*problem, 0.0, delta, goals[n], NONE, work)

    run_threaded(fill, count, g_cost)
    return fields if grids.unit == 1 else np.multiply(fields, grids.unit, out=fields)
