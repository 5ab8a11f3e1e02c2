"""Delta-stepping (Meyer and Sanders 2003) with A*'s heuristic: the quick exact search on costs.

Open cells are sorted only into buckets of priority, each `delta` wide, and a whole bucket is expanded at a
time. A cell that is reached more cheaply after its expansion is expanded again, so the result is exact. That
is rare while a bucket is about one move wide. In return the loops have few branches that the processor cannot
foresee.
"""

import math

import numpy as np

from daastar.search.compiled import inlined, kernel
from daastar.search.grid import Grid
from daastar.search.lattice import LONGEST_MOVE, Lattice, free_moves, grid_distance, locate
from daastar.search.pairing_heap import NONE
from daastar.search.workspace import Workspace, forget, take_path

# A cell that is reached more cheaply than before, and whether for the first time.
RELAXED = np.dtype([("cell", "u4"), ("parent", "u4"), ("new", "?")], align=True)
RELAXED_AT_ONCE = 256
WIDEST_SPREAD = 4096  # the greatest cost over the least
SAMPLES = 1000


def bucket_width(grid: Grid) -> float | None:
    """Choose `delta`; None if the costs are spread so widely that buckets would be too many or too wide."""
    if grid.cost is None:
        return 0.25
    low = grid.min_cost
    if grid.max_cost > WIDEST_SPREAD * low:  # A few very cheap cells do no harm.
        picks = np.linspace(0, grid.free.size - 1, SAMPLES).astype(int)
        costs = np.sort(grid.cost.flat[picks][grid.free.flat[picks]])
        low = float(costs[len(costs) // 50]) if len(costs) else low
    return None if grid.max_cost > WIDEST_SPREAD * low else math.sqrt(low) * math.sqrt(grid.max_cost) / 2


@kernel
def delta_stepping_path(
    lattice_fields: tuple,
    free: np.ndarray,
    cost: np.ndarray,
    max_cost: float,
    heuristic_weight: float,
    delta: float,
    start: int,
    goal: int,
    work_fields: tuple,
    ndim: int,
) -> tuple[np.ndarray, float, int]:
    """Search, and return the path's (n, ndim) cells, its cost and the number of cells expanded.

    It is one call on plain tuples, since on a small map the calls take much of the time.
    """
    lattice, work = Lattice(*lattice_fields), Workspace(*work_fields)
    visited, expanded = delta_stepping(
        lattice, free, cost, max_cost, heuristic_weight, delta, start, goal, work
    )
    cells, total = take_path(lattice, cost, goal, work, visited, ndim)
    return cells, total, expanded


@kernel
def delta_stepping(
    lattice: Lattice,
    free: np.ndarray,
    cost: np.ndarray,
    max_cost: float,
    heuristic_weight: float,
    delta: float,
    start: int,
    goal: int,
    work: Workspace,
) -> tuple[int, int]:
    """Search until the cost of `goal` is final, and return the numbers of cells visited and expanded.

    `heuristic_weight` must be at most the least cost. The other arguments are those of `best_first`.
    """
    layers = min(lattice.depth, 128 if goal == NONE else 8)  # that a bucket spans
    # An odd size keeps the buckets off one another's cache lines.
    visited, expanded, room = 0, NONE, 4 * layers * min(lattice.height + lattice.width, 4096) + 301
    while expanded == NONE:
        forget(work, visited)
        visited, expanded = _search(
            lattice, free, cost, max_cost, heuristic_weight, delta, start, goal, work, room
        )
        room *= 7
    return visited, expanded


@inlined
def _search(
    lattice: Lattice,
    free: np.ndarray,
    cost: np.ndarray,
    max_cost: float,
    heuristic_weight: float,
    delta: float,
    start: int,
    goal: int,
    work: Workspace,
    room: int,
) -> tuple[int, int]:
    """Search with `room` cells to a bucket. The number expanded is NONE if a bucket outgrows that."""
    g_cost, parent, visits, pending = work
    moves = lattice.moves
    forwards = len(cost) > 0 and goal != NONE  # A field is searched backwards, from its goal.
    ring = 1  # The buckets are reused in turn. One move never leads all the way round.
    while ring < LONGEST_MOVE * (max_cost + heuristic_weight) / delta + 1:
        ring = 2 * ring + 1
    buckets, sizes = np.empty((ring + 2, room), np.uint32), np.zeros(ring + 1, np.int64)
    front, relaxed = buckets[ring + 1], np.empty(RELAXED_AT_ONCE + len(moves), RELAXED)
    goal_z, goal_row, goal_col = locate(lattice, max(goal, 0))
    z, row, col = locate(lattice, start)
    least = heuristic_weight * grid_distance(lattice.diagonal, goal_z - z, goal_row - row, goal_col - col)
    g_cost[start], parent[start], pending[start] = 0.0, NONE, True
    visits[0], buckets[0, 0], sizes[0] = start, start, 1
    current, waiting, visited, expanded, per_bucket = 0, 1, 1, 0, 1 / delta

    while waiting:
        while not sizes[current & ring]:
            current += 1
        if goal != NONE and least + current * delta >= g_cost[goal]:
            break
        slot, fresh, done = np.uint32(current & ring), 0, 0
        for i in range(sizes[slot]):
            front[np.uint32(fresh)] = cell = buckets[slot, i]
            fresh += pending[cell]
            pending[cell] = False
        waiting, sizes[slot], expanded = waiting - sizes[slot], 0, expanded + fresh

        while done < fresh:
            improved, crowded = 0, False
            while done < fresh and improved < RELAXED_AT_ONCE:
                cell, done = front[np.uint32(done)], done + 1
                here = g_cost[cell]
                z, row, col = locate(lattice, cell)
                around = free_moves(lattice, free, cell, z, row, col)
                cost_here = cost[cell] if len(cost) else 1.0
                in_the_open = around == (1 << len(moves)) - 1
                for k in range(len(moves)):
                    move = moves[k]
                    if in_the_open or around & move.needs == move.needs:
                        neighbor = np.uint32(cell + move.offset)
                        cell_cost = cost[neighbor] if forwards else cost_here
                        offer, before = here + move.length * cell_cost, g_cost[neighbor]
                        better = offer < before
                        g_cost[neighbor] = offer if better else before
                        entry = relaxed[np.uint32(improved)]
                        entry.cell, entry.parent, entry.new = neighbor, cell, before == np.inf
                        improved += better  # Otherwise the next one overwrites it.

            for i in range(improved):
                cell = relaxed[i].cell
                pending[cell], visits[np.uint32(visited)], h_cost = True, cell, 0.0
                visited += relaxed[i].new
                if goal != NONE:
                    parent[cell], (z, row, col) = relaxed[i].parent, locate(lattice, cell)
                    dz, drow, dcol = goal_z - z, goal_row - row, goal_col - col
                    h_cost = heuristic_weight * grid_distance(lattice.diagonal, dz, drow, dcol)
                slot = np.uint32(max(int((g_cost[cell] + h_cost - least) * per_bucket), current) & ring)
                buckets[slot, np.uint32(sizes[slot])] = cell
                sizes[slot] += 1
                crowded |= sizes[slot] + len(relaxed) > room
            waiting += improved
            if crowded:
                return visited, NONE
    return visited, expanded
