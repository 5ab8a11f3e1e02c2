"""Least-energy flight on six axis moves: the exact planner, and the yardstick of every agent."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from daastar.search import descent
from daastar.search.delta_stepping import delta_stepping
from daastar.search.exact import SHARED_WORKSPACE_CELLS, Point, idle_workspaces, take_workspace
from daastar.search.fields import compute_fields
from daastar.search.grid import NO_COSTS, Grid
from daastar.search.lattice import Lattice, make_lattice
from daastar.search.plan import Plan
from daastar.search.workspace import forget
from daastar.world.voxels import check_voxel, read_occupancy

LEVEL, VERTICAL = 0.5, 2.0  # the energy of one move; sums of these are exact
AXES = np.array([VERTICAL, LEVEL, LEVEL])
OFFSETS = np.array([(0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1), (1, 0, 0), (-1, 0, 0)])
MOVES = OFFSETS, np.abs(OFFSETS) @ AXES, False
FIRST_SLACK = 32.0


def cost_to_go(occupancy: ArrayLike, goal: Point) -> np.ndarray:
    """Compute the least energy from each voxel to `goal`. A level move takes 0.5, and a vertical one 2.

    Args:
        occupancy: (Z, H, W), True where blocked.
        goal: (z, row, col).

    Returns:
        (Z, H, W) float64, with inf where there is no route.

    Raises:
        InputError: If the goal is blocked or outside the world.
    """
    blocked = read_occupancy(occupancy)
    target = _flat(check_voxel("goal", goal, blocked), blocked)
    return compute_fields(Grid(~blocked, max_cost=VERTICAL), _lattice(blocked.shape), [target])


def route(occupancy: ArrayLike, start: Point, goal: Point) -> Plan:
    """Find a least-energy route on the six axis moves. A level move takes 0.5, and a vertical one 2.

    Args:
        occupancy: (Z, H, W), True where blocked.
        start: (z, row, col).
        goal: The same.

    Returns:
        A plan whose `cells` are (n, 3) voxels and whose `cost` is their energy. `found` is False if there is
        no route.

    Raises:
        InputError: If an end is blocked or outside the world.
    """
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
    # Searched from the goal, `g_cost` is as much of the cost to go as the descent needs.
    grid = _lattice(blocked.shape), ~blocked.ravel(), NO_COSTS, VERTICAL
    visited, expanded = delta_stepping(*grid, LEVEL, LEVEL, _flat(goal, blocked), _flat(start, blocked), work)
    field = work.g_cost[: blocked.size].reshape(blocked.shape)
    energy = float(field[start])
    plan = Plan(energy < math.inf, _descend(field, start, goal), energy, expanded)
    forget(work, visited)
    idle.append(work)
    return plan


def descend(field: np.ndarray, start: Point, goal: Point) -> np.ndarray:
    """Read a least-energy route from a field. Of equally good moves it takes the one nearest the goal.

    Args:
        field: (Z, H, W): the result of `cost_to_go` for this goal.
        start: (z, row, col).
        goal: The same.

    Returns:
        The route's (n, 3) voxels; none if there is no route.

    Raises:
        InputError: If an end is outside the world.
    """
    anywhere = _uniform(False, field.shape)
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


@lru_cache(maxsize=64)
def _uniform(value: bool, shape: tuple[int, ...]) -> np.ndarray:
    return np.broadcast_to(value, shape)


def _descend(field: np.ndarray, start: Any, goal: Any) -> np.ndarray:
    free = _uniform(True, field.shape)  # The field is inf in the obstacles.
    return descent.descend(free, NO_COSTS, field, start, goal, MOVES, field.size, 0.0, True)[0]
