"""Cost-to-go fields: the least cost of going from every cell to a goal."""

import numpy as np

from daastar.search.best_first import Method, best_first, forget, kernel_costs, make_workspace
from daastar.search.compiled import kernel, run_threaded
from daastar.search.frontier import NONE
from daastar.search.grid import Grid, flat_points, read_grid
from daastar.search.lattice import EXACT_STEPS, UNIT_STEPS, Lattice, make_lattice


def cost_to_go_batch(
    cost_or_passable: np.ndarray,
    goal: np.ndarray,
    *,
    neighbors: int | None,
    corner_cutting: bool,
    unit_steps: bool = False,
) -> np.ndarray:
    """(N, H, W) float64 fields for N grids and goals; inf where the goal cannot be reached.

    A move costs its length times the entered cell's cost. With `unit_steps` every move has length 1.
    """
    if not len(cost_or_passable):
        return np.empty(cost_or_passable.shape)
    grids = read_grid(cost_or_passable, batched=True)
    lengths = UNIT_STEPS if unit_steps else EXACT_STEPS
    lattice = make_lattice(grids.free.shape[1:], neighbors, corner_cutting, lengths)
    return compute_fields(grids, lattice, flat_points("goal", goal, grids.free))


def compute_fields(grids: Grid, lattice: Lattice, goals: np.ndarray) -> np.ndarray:
    """One field for each flat index in `goals`, and as many maps in `grids`."""
    count = len(goals)
    free, fields = grids.free.reshape(count, -1), np.full(grids.free.shape, np.inf)
    costs, dearest, unit = kernel_costs(grids)
    run_threaded(
        _fill_fields,
        count,
        lattice,
        free,
        costs.reshape(count, -1),
        dearest,
        Method(greed=0.0),
        goals,
        fields.reshape(count, -1),
    )
    fields *= unit
    return fields


@kernel
def _fill_fields(
    first: int,
    stop: int,
    lattice: Lattice,
    free: np.ndarray,
    cost: np.ndarray,
    dearest: float,
    method: Method,
    goal: np.ndarray,
    fields: np.ndarray,
) -> None:
    work = make_workspace(free.shape[1])
    for n in range(first, stop):
        count = best_first(lattice, free[n], cost[n], dearest, method, goal[n], np.int64(NONE), work)
        for i in range(count):
            fields[n, work.closed[i]] = -work.spent[work.closed[i]]
        forget(work, count)
