"""Routes on one 2D map that pay for each radian turned, with headings at their ends and points between."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from daastar.errors import InputError
from daastar.search.fields import compute_fields
from daastar.search.grid import Grid, MoveCosts, size_text
from daastar.search.headings import EIGHTHS, MOVES, make_ground, turn_table
from daastar.search.headings_kernel import (
    AT_REST,
    Turns,
    Workspace,
    forget,
    make_workspace,
    open_runs,
    search,
    trace_back,
)
from daastar.search.lattice import Lattice
from daastar.search.plan import Plan, join_legs
from daastar.search.regions import largest_region

YAWS = np.arctan2(-MOVES[:, 0], MOVES[:, 1])
MAX_CELLS = 2**26  # 8,192²; a search takes up to 130 bytes for each
LANDMARKS, CONSULTED = 12, 2  # A search consults those that prove the most about its start.
LANDMARK_CELLS = range(
    2**18, 2**23 + 1
)  # Smaller maps are quick without them, and larger ones short of memory.
LANDMARK_COSTS = 1e-20, 1e20  # whose sums fit float32


class HeadingMap:
    """A map indexed for the search over (cell, heading). Threads may share it.

    Args:
        grid: 2D.
        lattice: its moves.
        learned: costs to search on in place of the grid's.
        landmarks: whether to measure the way to landmarks, where that pays.
    """

    def __init__(self, grid: Grid, lattice: Lattice, learned: MoveCosts | None, landmarks: bool) -> None:
        free, neighbors = grid.free, 8 if lattice.diagonal else 4
        if free.size > MAX_CELLS:
            raise InputError(
                f"a {size_text(free.shape)} map is over the limit of {MAX_CELLS:,} cells for turns"
            )
        cost, turn, diagonal = learned or MoveCosts(
            np.ones_like(free, np.float32) if grid.cost is None else grid.cost
        )
        self._turn, self._unit, self._shape = turn_table(turn), 1.0 if learned else grid.unit, free.shape
        batch = make_ground(
            free[None], cost[None], self._turn.min(), diagonal, neighbors, lattice.corner_cutting
        )
        ground = batch._replace(exits=batch.exits[0], cost=batch.cost[0])
        if not learned and neighbors == 8:
            is_open = _open_cells(ground.exits, cost).ravel()
            opens = sum(
                np.roll(is_open.view(np.uint8), -offset) << k for k, offset in enumerate(ground.offsets)
            )
            ground = ground._replace(runs=open_runs(is_open, ground.offsets), opens=np.asarray(opens))
        if (
            landmarks
            and not learned
            and free.size in LANDMARK_CELLS
            and LANDMARK_COSTS[0] < grid.min_cost < grid.max_cost < LANDMARK_COSTS[1]
        ):
            ground = ground._replace(landmarks=_landmark_fields(grid, lattice))
        self._ground, self._idle = ground, list[Workspace]()

    def find_path(
        self,
        stops: Sequence[tuple[int, ...]],
        turn_cost: float,
        start_yaw: float | None,
        goal_yaw: float | None,
        trace: bool,
    ) -> Plan:
        """Find the cheapest path through the free cells `stops`, in order. A yaw of None is free to choose.

        Each leg is searched from all the headings in which the last one can end, so the whole is exact.
        """
        per_radian = turn_cost / self._unit
        turn = self._turn + per_radian * math.pi / 4 * EIGHTHS
        leaving = np.vstack([turn, per_radian * angle_between(YAWS, start_yaw)])
        ending = per_radian * np.append(angle_between(YAWS, goal_yaw), angle_between(start_yaw, goal_yaw))
        ground = self._ground
        flat = [row * self._shape[1] + col for (row, col), _ in itertools.groupby(stops)]

        # For each heading at the present stop: the least cost, and the legs of the path that has it.
        g_cost, routes = np.append(np.full(8, np.inf), 0.0), {AT_REST: list[np.ndarray]()}
        work, closed = self._take_workspace(), list[np.ndarray]()
        for start, goal in itertools.pairwise(flat):
            offers = g_cost[:, None] + leaving
            table = np.vstack([turn, offers.min(axis=0)])
            is_last = len(closed) == len(flat) - 2
            turns = Turns(table, ending, 0.0) if is_last else Turns(table, np.zeros(9), turn.max())
            if len(fields := ground.landmarks):
                proven = fields[:, start] - fields[:, goal]
                ground = ground._replace(consulted=proven.argsort()[-CONSULTED:].astype(np.uint8))
            visited, expanded = search(ground, turns, start, goal, work)
            closed.append(work.closed[:expanded].copy())
            g_cost, before, routes = np.full(9, np.inf), routes, {}
            for heading in np.flatnonzero(work.cells["reached"][goal] >> np.arange(8) & 1).tolist():
                leg = trace_back(ground, work, goal, heading)
                first_move = (leg[1] - leg[0] == MOVES).all(axis=1).argmax()
                g_cost[heading] = work.g_cost[work.cells["slot"][goal], heading]
                routes[heading] = [*before[offers[:, first_move].argmin()], leg]
            forget(work, visited)
            if not routes:
                break
        self._idle.append(work)

        order, totals = np.concatenate(closed or [np.array(flat)]), g_cost + ending
        plan = Plan(bool(routes), np.empty((0, 2), np.int64), float(totals.min()) * self._unit, len(order))
        if routes:
            legs = routes[int(totals.argmin())] or [np.array(stops[:1])]
            plan.cells, plan.via = (
                join_legs(legs),
                tuple(itertools.accumulate(len(leg) - 1 for leg in legs[:-1])),
            )
        if trace:
            plan.closed = np.column_stack(np.unravel_index(order, self._shape))
        return plan

    def _take_workspace(self) -> Workspace:
        try:
            return self._idle.pop()
        except IndexError:
            return make_workspace(math.prod(self._shape))


def angle_between(one: ArrayLike | None, other: ArrayLike | None) -> np.ndarray:
    """The radians from yaw to yaw the short way round, which is 0 if either is None."""
    if one is None or other is None:
        return np.zeros(np.shape(0 if one is None else one))
    return np.abs((np.subtract(one, other, dtype=float) + math.pi) % math.tau - math.pi)


def _open_cells(exits: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """Mark the cells whose eight neighbours are free, and cost the same as they do."""
    is_open = exits.reshape(cost.shape) == 255
    inner = is_open[1:-1, 1:-1]
    for row, col in (MOVES + 1).tolist():
        inner &= cost[row : row + inner.shape[0], col : col + inner.shape[1]] == cost[1:-1, 1:-1]
    return is_open


def _landmark_fields(grid: Grid, lattice: Lattice) -> np.ndarray:
    """(LANDMARKS, cells): the costs to the largest region's corners, and to the cells farthest away."""
    cells = np.flatnonzero(largest_region(grid.free))
    rows, cols = np.divmod(cells, lattice.width)
    corners = [cells[(row * rows + col * cols).argmax()] for row, col in MOVES[1::2].tolist()]
    fields, apart = np.empty((LANDMARKS, grid.free.size), np.float32), np.full(grid.free.size, np.inf)
    for k in range(LANDMARKS):
        field = compute_fields(
            grid, lattice, [int(corners[k] if k < len(corners) else apart.argmax())]
        ).ravel()
        field[field == np.inf] = 0  # A landmark proves nothing in the regions that do not hold it.
        fields[k], apart = field, np.minimum(apart, field)
    return fields
