"""Least-energy flight on six axis moves: the exact planner, and the yardstick of every agent."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from daastar.search.compiled import kernel
from daastar.search.exact import SHARED_WORKSPACE_CELLS, Point, idle_workspaces, take_workspace
from daastar.search.fields import compute_fields
from daastar.search.grid import NO_COSTS, Grid
from daastar.search.lattice import Lattice, make_lattice
from daastar.search.plan import Plan
from daastar.search.wavefront import wavefront
from daastar.search.workspace import forget
from daastar.world.voxels import check_voxel, read_occupancy

LEVEL, VERTICAL = 0.5, 2.0  # the energy of one move; sums of these are exact
AXES = np.array([VERTICAL, LEVEL, LEVEL])
FIRST_SLACK = 32.0


def cost_to_go(occupancy: ArrayLike, goal: Point) -> np.ndarray:
    """(Z, H, W) float64: the least energy from each voxel to `goal`; inf where there is no route."""
    blocked = read_occupancy(occupancy)
    target = _flat(check_voxel("goal", goal, blocked), blocked)
    return compute_fields(Grid(~blocked, dearest=VERTICAL), _lattice(blocked.shape), [target])


def route(occupancy: ArrayLike, start: Point, goal: Point) -> Plan:
    """A least-energy route. The plan's `cost` is its energy."""
    blocked = read_occupancy(occupancy)
    start, goal = check_voxel("start", start, blocked), check_voxel("goal", goal, blocked)
    if blocked.size <= SHARED_WORKSPACE_CELLS:
        return _route(blocked, start, goal)
    # To set up a search of a large world takes longer than most routes. So a box is searched that holds every
    # route of up to `slack` more than the straight one, and it is widened until the best route is among them.
    ends, slack, expanded = np.array([start, goal]), FIRST_SLACK, 0
    while True:
        reach = (slack / 2 / AXES).astype(int)
        corner = (ends.min(axis=0) - reach).clip(min=0)
        box = blocked[tuple(map(slice, corner, ends.max(axis=0) + reach + 1))]
        plan = _route(box, *map(tuple, (ends - corner).tolist()))
        expanded, detour = expanded + plan.expanded, plan.cost - spent_on(ends)
        if detour <= slack or box.size == blocked.size:
            return Plan(plan.found, plan.cells + corner, plan.cost, expanded)
        slack = min(detour, 4 * slack)


def _route(blocked: np.ndarray, start: tuple[int, ...], goal: tuple[int, ...]) -> Plan:
    idle = idle_workspaces if blocked.size <= SHARED_WORKSPACE_CELLS else []
    work = take_workspace(idle, blocked.size)
    # Searched from the goal, `spent` is as much of the cost to go as the descent needs.
    grid = _lattice(blocked.shape), ~blocked.ravel(), NO_COSTS, VERTICAL
    visited, expanded = wavefront(*grid, LEVEL, LEVEL, _flat(goal, blocked), _flat(start, blocked), work)
    field = work.spent[: blocked.size].reshape(blocked.shape)
    spent = float(field[start])
    plan = Plan(spent < math.inf, _descend(field, start, goal), spent, expanded)
    forget(work, visited)
    idle.append(work)
    return plan


def descend(field: np.ndarray, start: Point, goal: Point) -> np.ndarray:
    """The (n, 3) voxels of a least-energy route down `cost_to_go(occupancy, goal)`; empty if there is none.

    Of equally good moves it takes the one that ends nearest the goal.
    """
    anywhere = np.broadcast_to(False, field.shape)
    return _descend(field, check_voxel("start", start, anywhere), check_voxel("goal", goal, anywhere))


def spent_on(cells: ArrayLike) -> float:
    """The energy of flying through (n, 3) voxels by axis moves."""
    return float(np.abs(np.diff(cells, axis=0)).sum(axis=0) @ AXES)


@lru_cache(maxsize=64)
def _lattice(shape: tuple[int, ...]) -> Lattice:
    lattice = make_lattice(shape, 6, False)
    moves = lattice.moves.copy()
    moves["length"] = np.where(moves["z"], VERTICAL, LEVEL)
    return lattice._replace(moves=moves)


def _flat(voxel: tuple[int, ...], blocked: np.ndarray) -> int:
    return (voxel[0] * blocked.shape[1] + voxel[1]) * blocked.shape[2] + voxel[2]


@kernel
def _descend(field: np.ndarray, start: tuple[int, ...], goal: tuple[int, ...]) -> np.ndarray:
    z, row, col = start
    left = field[z, row, col]
    cells, count = np.empty((int(left / LEVEL) + 1 if 0 <= left < np.inf else 0, 3), np.int64), 0
    depth, height, width = field.shape
    while count < len(cells):
        cells[count, 0], cells[count, 1], cells[count, 2] = z, row, col
        count += 1
        nearest, best = np.inf, (z, row, col)
        for dz, drow, dcol in ((0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1), (1, 0, 0), (-1, 0, 0)):
            to = z + dz, row + drow, col + dcol
            inside = 0 <= to[0] < depth and 0 <= to[1] < height and 0 <= to[2] < width
            if inside and field[to] + (VERTICAL if dz else LEVEL) == field[z, row, col]:
                gap = (to[0] - goal[0]) ** 2 + (to[1] - goal[1]) ** 2 + (to[2] - goal[2]) ** 2
                if gap < nearest:
                    nearest, best = gap, to
        if nearest == np.inf:
            break
        z, row, col = best
    return cells[:count]
