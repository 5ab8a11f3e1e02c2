"""Exact paths on 2D maps where turning has a cost: the least over (cell, heading)."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from daastar.errors import InputError
from daastar.search.compiled import kernel, run_threaded
from daastar.search.grid import flat_points, plain, size_text
from daastar.search.headings_kernel import (
    AT_REST,
    Ground,
    Turns,
    Workspace,
    forget,
    make_workspace,
    search,
    trace_back,
)
from daastar.search.paths import Searched, pad_paths
from daastar.search.plan import Plan

# (row, col), clockwise from north
MOVES = np.array([(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)])
YAWS = np.arctan2(-MOVES[:, 0], MOVES[:, 1])
# (8, 8): the eighths of a circle between two moves
EIGHTHS = 4 - abs(4 - abs(np.arange(8)[:, None] - np.arange(8)))

MAX_CELLS = 2**26  # 8,192²; a search takes up to 96 bytes for each cell that it reaches
LANDMARKS = 8
SAMPLES = 256  # of a map's costs, whose median sets the width of the search's bands


def heading_search(
    cost: np.ndarray,
    start: np.ndarray,
    goal: np.ndarray,
    passable: np.ndarray,
    turn: ArrayLike | None,
    *,
    diagonal: float = 2**0.5,
    neighbors: int = 8,
    corner_cutting: bool = False,
) -> Searched:
    """Find the paths of least energy for a batch of problems, on threads.

    A path's energy is the sum of each move's length times the cost of the cell that it enters, plus `turn[k]`
    between each two moves that are k eighths of a circle apart.

    Args:
        cost: (N, H, W), or (N, 8, H, W) by move in the order of `MOVES`. Finite and not negative where passable.
        start: (N, 2) cells.
        goal: (N, 2) cells.
        passable: (N, H, W) bool.
        turn: (5,) costs, none negative, in any order. None means all 0.
        diagonal: the length of a diagonal move.
        neighbors: 4 or 8.
        corner_cutting: whether a diagonal move may pass a blocked cell beside it.

    Returns:
        The paths, and the cells of which the search expanded at least one heading.

    Raises:
        InputError: if a shape, a cost or an end is wrong.
    """
    free, turn = plain(passable, np.bool_), np.zeros(5) if turn is None else np.asarray(turn, float)
    if free.ndim != 3 or cost.shape not in (free.shape, (len(free), 8, *free.shape[1:])):
        raise InputError(f"costs of shape {cost.shape} do not fit maps of shape {free.shape}")
    if turn.shape != (5,) or not ((turn >= 0) & (turn < np.inf)).all():
        raise InputError(f"turn must be 5 costs, 0 or more, not {turn.tolist()}")
    ends = flat_points("start", start, free), flat_points("goal", goal, free)
    closed, paths = np.zeros(free.shape, bool), [np.empty((0, 2))] * len(free)
    if not len(free):
        return Searched(pad_paths(paths), closed)
    cost = plain(cost, np.float64 if cost.dtype == np.float64 else np.float32)
    ground = _make_ground(free, cost, turn.min(), diagonal, neighbors, corner_cutting)
    turns = Turns(np.vstack([turn[EIGHTHS], np.zeros(8)]), np.zeros(9), 0.0)

    def search_share(first: int, stop: int) -> None:
        work, marks = make_workspace(free[0].size), closed.reshape(len(free), -1)
        paths[first:stop] = _search_batch(first, stop, ground, turns, *ends, marks, work)

    run_threaded(search_share, len(free))
    return Searched(pad_paths(paths), closed)


def legal_moves(passable: np.ndarray, neighbors: int, corner_cutting: bool) -> np.ndarray:
    """For (..., H, W) bool maps, uint8 of the same shape: bit k is set where `MOVES[k]` may leave the cell."""
    if neighbors not in (4, 8):
        raise InputError(f"neighbors must be 4 or 8 on a 2D map, not {neighbors!r}")
    *batch, height, width = passable.shape
    padded = np.zeros((*batch, height + 2, width + 2), np.uint8)
    padded[..., 1:-1, 1:-1] = passable
    free = [padded[..., row : row + height, col : col + width] for row, col in (MOVES + 1).tolist()]
    exits = np.zeros(passable.shape, np.uint8)
    for k in range(0, 8, 8 // neighbors):
        exits |= (free[k] if corner_cutting or k % 2 == 0 else free[k] & free[k - 1] & free[k - 7]) << k
    return exits * passable


class HeadingMap:
    """One map, indexed for queries that pay for each radian turned. Threads may share it.

    Args:
        free: (H, W) bool.
        cost: (H, W), or (8, H, W) by move, float32 or float64.
        neighbors: 4 or 8.
        corner_cutting: whether a diagonal move may pass a blocked cell beside it.
    """

    def __init__(self, free: np.ndarray, cost: np.ndarray, neighbors: int, corner_cutting: bool) -> None:
        if free.size > MAX_CELLS:
            raise InputError(
                f"a {size_text(free.shape)} map is over the limit of {MAX_CELLS:,} cells for turn costs"
            )
        batch = _make_ground(free[None], cost[None], 0.0, 2**0.5, neighbors, corner_cutting)
        self._ground = batch._replace(exits=batch.exits[0], cost=batch.cost[0])
        self._shape, self._idle = free.shape, list[Workspace]()

    def add_landmarks(self, cost_to_go: Callable[[int], np.ndarray], seed: int) -> None:
        """Speed up long queries with the costs to a few cells that lie far apart, in the region of cell `seed`.

        `cost_to_go` gives the least cost from every cell to a flat index, turns aside.
        """
        apart = cost_to_go(seed).ravel()
        region = apart < np.inf
        if apart[region].max() > 1e30:  # too large for float32
            return
        fields = np.zeros((len(apart), LANDMARKS), np.float32)
        apart[~region] = 0
        for k in range(LANDMARKS):
            fields[:, k] = field = np.where(region, cost_to_go(int(apart.argmax())).ravel(), 0)
            apart = np.minimum(apart, field) if k else field
        self._ground = self._ground._replace(landmarks=fields)

    def find_path(
        self,
        stops: Sequence[tuple[int, ...]],
        turn_cost: float,
        start_yaw: float | None,
        goal_yaw: float | None,
        trace: bool = False,
    ) -> Plan:
        """The cheapest path through the free cells `stops`, in order. A yaw of None is free to choose."""
        turn = turn_cost * math.pi / 4 * EIGHTHS
        # For each heading, the cheapest way to stand at the present stop: its cost, and its cells leg by leg.
        spent, routes = np.append(np.full(8, np.inf), 0.0), {AT_REST: [np.array(stops[:1])]}
        leaving = np.vstack([turn, turn_cost * angle_between(YAWS, start_yaw)])
        ending = turn_cost * np.append(angle_between(YAWS, goal_yaw), angle_between(start_yaw, goal_yaw))
        flat = [row * self._shape[1] + col for (row, col), _ in itertools.groupby(stops)]
        work, closed = self._idle.pop() if self._idle else make_workspace(math.prod(self._shape)), []
        for leg, (start, goal) in enumerate(itertools.pairwise(flat), 2):
            offers, final = spent[:, None] + leaving, leg == len(flat)
            table = np.vstack([turn, offers.min(axis=0)])
            turns = Turns(table, ending, 0.0) if final else Turns(table, np.zeros(9), turn.max())
            visited, expanded = search(self._ground, turns, start, goal, work)
            closed.append(work.closed[:expanded].copy())
            spent, before, routes = np.full(9, np.inf), routes, {}
            for heading in np.flatnonzero(work.cells["reached"][goal] >> np.arange(8) & 1).tolist():
                cells = trace_back(self._ground, work, goal, heading)
                first_move = (cells[1] - cells[0] == MOVES).all(axis=1).argmax()
                spent[heading] = work.g_cost[goal, heading]
                routes[heading] = [*before[offers[:, first_move].argmin()], cells[1:]]
            forget(work, visited)
            if not routes:
                break
        self._idle.append(work)

        totals = spent + ending
        cells = np.concatenate(routes[int(totals.argmin())]) if routes else np.empty((0, 2), np.int64)
        order = np.concatenate(closed or [flat])
        plan = Plan(bool(routes), cells, float(totals.min()), len(order))
        if trace:
            plan.closed = np.column_stack(np.unravel_index(order, self._shape))
        return plan


def angle_between(one: ArrayLike | None, other: ArrayLike | None) -> np.ndarray:
    """The radians from yaw to yaw the short way round, which is 0 if either is None."""
    if one is None or other is None:
        return np.zeros(np.shape(other if one is None else one))
    return np.abs((np.subtract(one, other) + math.pi) % math.tau - math.pi)


def _make_ground(
    free: np.ndarray, cost: np.ndarray, per_move: float, diagonal: float, neighbors: int, corner_cutting: bool
) -> Ground:
    """A batch of maps as one `Ground`, whose `exits` and `cost` have one more axis. Each move costs `per_move` more."""
    count, _, width = free.shape
    exits = legal_moves(free, neighbors, corner_cutting).reshape(count, -1)
    cost = cost.reshape(count, -1, exits.shape[1])
    used = cost.ravel() if free.all() else cost[np.broadcast_to(free.reshape(count, 1, -1), cost.shape)]
    cheapest = float(used.min())
    if not (cheapest >= 0 and used.max() < np.inf and 0 < diagonal < np.inf):
        raise InputError(
            "the costs of passable cells, and a diagonal's length, must be finite and not negative"
        )
    sample = np.sort(used[:: len(used) // SAMPLES + 1])
    band = (float(sample[len(sample) // 2]) + per_move) / 2 or 1.0
    per_far = cheapest * min(diagonal, 1) + per_move
    per_near = per_far if neighbors == 4 else cheapest * (min(max(diagonal, 1), 2) - 1)
    lengths, no_landmarks = np.array([1.0, diagonal] * 4), np.empty((exits.shape[1], 0), np.float32)
    return Ground(exits, cost, width, MOVES @ (width, 1), lengths, band, per_far, per_near, no_landmarks)


@kernel
def _search_batch(
    first: int,
    stop: int,
    grounds: Ground,
    turns: Turns,
    start: np.ndarray,
    goal: np.ndarray,
    closed: np.ndarray,
    work: Workspace,
) -> list[np.ndarray]:
    paths = []
    for n in range(first, stop):
        ground = Ground(grounds.exits[n], grounds.cost[n], *grounds[2:])
        visited, expanded = search(ground, turns, start[n], goal[n], work)
        for i in range(expanded):
            closed[n, work.closed[i]] = True
        end = work.cells[goal[n]]
        found = end.cheapest < np.inf
        paths.append(trace_back(ground, work, goal[n], end.heading) if found else np.empty((0, 2), np.int64))
        forget(work, visited)
    return paths
