"""Cost-to-go fields: the least cost of going from every cell to a goal."""

import numpy as np

from daastar.search.best_first import Method, best_first
from daastar.search.compiled import run_threaded
from daastar.search.frontier import NONE
from daastar.search.grid import Grid, flat_points, read_grid
from daastar.search.lattice import EXACT_STEPS, UNIT_STEPS, Lattice, make_lattice
from daastar.search.wavefront import band_width, wavefront
from daastar.search.workspace import Workspace, make_lists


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
    return compute_fields(grids, lattice, flat_points("goal", goal, grids.free).tolist())


def compute_fields(grids: Grid, lattice: Lattice, goals: list[int]) -> np.ndarray:
    """One field for each flat index in `goals`, on as many maps in `grids`."""
    count, band = len(goals), band_width(grids)
    fields = np.full(grids.free.shape, np.inf)
    free, cost, spent = (array.reshape(count, -1) for array in (grids.free, grids.flat_cost, fields))

    def fill(first: int, stop: int) -> None:
        scratch = make_lists(free.shape[1])
        for n in range(first, stop):
            problem, work = (lattice, free[n], cost[n], grids.dearest), Workspace(spent[n], *scratch)
            if band is None:
                best_first(*problem, Method(greed=0.0), goals[n], NONE, work)
                np.abs(spent[n], out=spent[n])
            else:
                wavefront(*problem, 0.0, band, goals[n], NONE, work)

    run_threaded(fill, count)
    return fields if grids.unit == 1 else np.multiply(fields, grids.unit, out=fields)
