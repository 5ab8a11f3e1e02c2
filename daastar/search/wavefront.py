"""A* that sorts its open cells only into bands of priority, and expands a whole band at a time.

A cell that is reached more cheaply after its expansion is expanded again, so the result is exact. That is
rare while a band is about one move wide. In return the loops have few branches that the processor cannot
foresee, which makes this three times as fast as `best_first`.
"""

import math

import numpy as np

from daastar.search.compiled import inlined, kernel
from daastar.search.frontier import NONE
from daastar.search.grid import Grid
from daastar.search.lattice import LONGEST_MOVE, Lattice, free_moves, grid_distance, locate
from daastar.search.workspace import Workspace, forget, take_path

# A cell that is reached more cheaply than before, and whether for the first time.
GAIN = np.dtype([("cell", "u4"), ("parent", "u4"), ("new", "?")], align=True)
GAINS_AT_ONCE = 256
WIDEST_SPREAD = 4096  # the dearest cost over the cheapest
SAMPLES = 1000


def band_width(grid: Grid) -> float | None:
    """None if the costs are spread so widely that bands would be too many or too wide."""
    if grid.cost is None:
        return 0.25
    low = grid.cheapest
    if grid.dearest > WIDEST_SPREAD * low:  # A few very cheap cells do no harm.
        picks = np.linspace(0, grid.free.size - 1, SAMPLES).astype(int)
        costs = np.sort(grid.cost.flat[picks][grid.free.flat[picks]])
        low = float(costs[len(costs) // 50]) if len(costs) else low
    return None if grid.dearest > WIDEST_SPREAD * low else math.sqrt(low) * math.sqrt(grid.dearest) / 2


@kernel
def wavefront_path(
    lattice_fields: tuple,
    free: np.ndarray,
    cost: np.ndarray,
    dearest: float,
    greed: float,
    band: float,
    start: int,
    goal: int,
    work_fields: tuple,
    ndim: int,
) -> tuple[np.ndarray, float, int]:
    """`wavefront` and `take_path` in one call on plain tuples, since calls are dear on a small map."""
    lattice, work = Lattice(*lattice_fields), Workspace(*work_fields)
    visited, expanded = wavefront(lattice, free, cost, dearest, greed, band, start, goal, work)
    cells, total = take_path(lattice, cost, goal, work, visited, ndim)
    return cells, total, expanded


@kernel
def wavefront(
    lattice: Lattice,
    free: np.ndarray,
    cost: np.ndarray,
    dearest: float,
    greed: float,
    band: float,
    start: int,
    goal: int,
    work: Workspace,
) -> tuple[int, int]:
    """The numbers of cells visited and expanded. `greed` is at most the least cost, and `band` is a band's
    width. The other arguments are those of `best_first`."""
    layers = min(lattice.depth, 128 if goal == NONE else 8)  # that a band spans
    # An odd size keeps the bands off one another's cache lines.
    visited, expanded, room = 0, NONE, 4 * layers * min(lattice.height + lattice.width, 4096) + 301
    while expanded == NONE:
        forget(work, visited)
        visited, expanded = _search(lattice, free, cost, dearest, greed, band, start, goal, work, room)
        room *= 7
    return visited, expanded


@inlined
def _search(
    lattice: Lattice,
    free: np.ndarray,
    cost: np.ndarray,
    dearest: float,
    greed: float,
    band: float,
    start: int,
    goal: int,
    work: Workspace,
    room: int,
) -> tuple[int, int]:
    """Gives NONE as the number expanded if a band outgrows `room`."""
    spent, parent, visits, pending = work
    moves = lattice.moves
    priced_ahead = len(cost) > 0 and goal != NONE  # A field is searched backwards, from its goal.
    ring = 1  # The bands are reused in turn. One move never leads all the way round.
    while ring < LONGEST_MOVE * (dearest + greed) / band + 1:
        ring = 2 * ring + 1
    bands, sizes = np.empty((ring + 2, room), np.uint32), np.zeros(ring + 1, np.int64)
    front, gains = bands[ring + 1], np.empty(GAINS_AT_ONCE + len(moves), GAIN)
    goal_z, goal_row, goal_col = locate(lattice, max(goal, 0))
    z, row, col = locate(lattice, start)
    least = greed * grid_distance(lattice.diagonal, goal_z - z, goal_row - row, goal_col - col)
    spent[start], parent[start], pending[start] = 0.0, NONE, True
    visits[0], bands[0, 0], sizes[0] = start, start, 1
    current, waiting, visited, expanded, per_band = 0, 1, 1, 0, 1 / band

    while waiting:
        while not sizes[current & ring]:
            current += 1
        if goal != NONE and least + current * band >= spent[goal]:
            break
        slot, fresh, done = np.uint32(current & ring), 0, 0
        for i in range(sizes[slot]):
            front[np.uint32(fresh)] = cell = bands[slot, i]
            fresh += pending[cell]
            pending[cell] = False
        waiting, sizes[slot], expanded = waiting - sizes[slot], 0, expanded + fresh

        while done < fresh:
            gained, crowded = 0, False
            while done < fresh and gained < GAINS_AT_ONCE:
                cell, done = front[np.uint32(done)], done + 1
                here = spent[cell]
                z, row, col = locate(lattice, cell)
                around = free_moves(lattice, free, cell, z, row, col)
                price_here = cost[cell] if len(cost) else 1.0
                in_the_open = around == (1 << len(moves)) - 1
                for k in range(len(moves)):
                    move = moves[k]
                    if in_the_open or around & move.needs == move.needs:
                        neighbor = np.uint32(cell + move.offset)
                        price = cost[neighbor] if priced_ahead else price_here
                        offer, before = here + move.length * price, spent[neighbor]
                        better = offer < before
                        spent[neighbor] = offer if better else before
                        gain = gains[np.uint32(gained)]
                        gain.cell, gain.parent, gain.new = neighbor, cell, before == np.inf
                        gained += better  # Otherwise the next one overwrites it.

            for i in range(gained):
                cell = gains[i].cell
                pending[cell], visits[np.uint32(visited)], ahead = True, cell, 0.0
                visited += gains[i].new
                if goal != NONE:
                    parent[cell], (z, row, col) = gains[i].parent, locate(lattice, cell)
                    dz, drow, dcol = goal_z - z, goal_row - row, goal_col - col
                    ahead = greed * grid_distance(lattice.diagonal, dz, drow, dcol)
                slot = np.uint32(max(int((spent[cell] + ahead - least) * per_band), current) & ring)
                bands[slot, np.uint32(sizes[slot])] = cell
                sizes[slot] += 1
                crowded |= sizes[slot] + len(gains) > room
            waiting += gained
            if crowded:
                return visited, NONE
    return visited, expanded
