"""One kernel for A*, weighted A*, Dijkstra, Theta* and cost-to-go fields, in 2D and 3D."""

import math
from typing import NamedTuple

import numpy as np

from daastar.search.compiled import inlined, kernel
from daastar.search.frontier import ENTRY, NONE, cell_of, pop, push
from daastar.search.grid import Grid
from daastar.search.lattice import (
    Lattice,
    first_move,
    free_moves,
    grid_distance,
    index_of,
    locate,
    straight_distance,
)
from daastar.search.lines import draw_lines, in_sight, line_length

UNIFORM = np.empty(0, np.float32)  # in place of the costs, where every free cell costs 1


class Method(NamedTuple):
    greed: float = 1.0  # the heuristic's factor; 0 for Dijkstra
    euclidean: bool = False  # the heuristic is the straight line, not the shortest path over free cells
    any_angle: bool = False  # Theta*: a cell takes its grandparent as parent if that is in sight
    lines_cut_corners: bool = False


class Workspace(NamedTuple):
    """One entry for each cell. A search touches only the cells that it reaches, and `forget` only those."""

    spent: np.ndarray  # the cost from the start: inf until a cell is reached, negated once it is closed
    parent: np.ndarray
    closed: np.ndarray  # the closed cells, in order


def kernel_costs(grid: Grid) -> tuple[np.ndarray, float, float]:
    """`cost` and `dearest` as `best_first` takes them, and the unit in which it then measures costs."""
    return (UNIFORM, 1.0, grid.dearest) if grid.cost is None else (grid.cost.ravel(), grid.dearest, 1.0)


@kernel
def make_workspace(cells: int) -> Workspace:
    return Workspace(np.full(cells, np.inf), np.empty(cells, np.int32), np.empty(cells, np.int32))


@inlined
def is_closed(spent: float) -> bool:
    return math.copysign(1.0, spent) < 0


@inlined
def forget(work: Workspace, count: int) -> None:
    """Make the workspace ready for the next search."""
    for i in range(count):
        work.spent[work.closed[i]] = np.inf


@kernel
def ancestry(work: Workspace, goal: int) -> np.ndarray:
    """The chain of parents from the start to `goal`; empty if the search did not close `goal`."""
    count, cell = 0, goal if is_closed(work.spent[goal]) else NONE
    while cell != NONE:
        count, cell = count + 1, work.parent[cell]
    chain = np.empty(count, np.int64)
    for i in range(count - 1, -1, -1):
        chain[i], goal = goal, work.parent[goal]
    return chain


@kernel
def best_first(
    lattice: Lattice,
    free: np.ndarray,
    cost: np.ndarray,
    dearest: float,
    method: Method,
    start: int,
    goal: int,
    work: Workspace,
) -> int:
    """Search until `goal` is closed, and return the number of closed cells. None is ever reopened.

    Ties go to the cell nearer the goal, then to the lowest index. `dearest` is the greatest cost of a free cell.
    With `goal=NONE` every reachable cell is closed, and `spent` is the cost of going from there to `start`.
    """
    count, room = NONE, 2048
    while count == NONE:
        count = _search(lattice, free, cost, dearest, method, start, goal, work, room)
        room *= 8
    return count


@inlined
def _search(
    lattice: Lattice,
    free: np.ndarray,
    cost: np.ndarray,
    dearest: float,
    method: Method,
    start: int,
    goal: int,
    work: Workspace,
    room: int,
) -> int:
    """Gives NONE if the open list outgrows `room`: to let it grow would slow every step."""
    spent, parent, closed = work
    moves = lattice.moves
    goal_z, goal_row, goal_col = locate(lattice, max(goal, 0))
    entries, heaps = np.empty(room, ENTRY), np.full(room // 8, NONE, np.int32)
    ring = len(heaps) - 1
    # One move raises the priority by less than this, so the ring never laps itself.
    per_bucket = (ring - 1) / (1.75 * (dearest + method.greed))
    z, row, col = locate(lattice, start)
    dz, drow, dcol = goal_z - z, goal_row - row, goal_col - col
    least = method.greed * (
        straight_distance(dz, drow, dcol)
        if method.euclidean
        else grid_distance(lattice.diagonal, dz, drow, dcol)
    )
    spent[start], parent[start] = 0.0, NONE
    heaps[0] = push(entries, NONE, 0, least, 0.0, start)
    bucket, waiting, used, spare, count = 0, 1, 1, NONE, 0

    while waiting:
        while heaps[bucket & ring] == NONE:
            bucket += 1
        entry = np.int64(heaps[bucket & ring])
        heaps[bucket & ring] = pop(entries, entry)
        entries[entry].sibling, spare, waiting = spare, entry, waiting - 1
        cell = cell_of(entries, entry)
        here = spent[cell]
        if is_closed(here):
            continue
        spent[cell], closed[count] = -here, cell
        count += 1
        if cell == goal or used + len(moves) > room:
            break

        z, row, col = locate(lattice, cell)
        around = remaining = free_moves(lattice, free, cell, z, row, col)
        while remaining:
            move = moves[first_move(remaining)]
            remaining &= remaining - 1
            neighbor, via = cell + move.offset, cell
            if around & move.needs != move.needs:
                continue
            offer = here + move.length * (cost[cell if goal == NONE else neighbor] if len(cost) else 1.0)
            if method.any_angle and cell != start:
                direct = line_length(lattice, parent[cell], neighbor) - spent[parent[cell]]
                if direct < spent[neighbor] and in_sight(
                    lattice, free, np.int64(parent[cell]), neighbor, method.lines_cut_corners
                ):
                    offer, via = direct, parent[cell]
            if offer >= spent[neighbor]:
                continue
            spent[neighbor], parent[neighbor] = offer, via
            dz, drow, dcol = goal_z - z - move.z, goal_row - row - move.row, goal_col - col - move.col
            distance = (
                straight_distance(dz, drow, dcol)
                if method.euclidean
                else grid_distance(lattice.diagonal, dz, drow, dcol)
            )
            priority = offer + method.greed * distance
            if spare == NONE:
                entry, used = used, used + 1
            else:
                entry, spare = spare, np.int64(entries[spare].sibling)
            slot = max(int((priority - least) * per_bucket), bucket) & ring
            heaps[slot] = push(entries, np.int64(heaps[slot]), entry, priority, distance, neighbor)
            waiting += 1

    for entry in range(used):
        if not is_closed(spent[cell_of(entries, entry)]):
            spent[cell_of(entries, entry)] = np.inf
    if used + len(moves) > room:
        forget(work, count)
        return NONE
    return count


@kernel
def route(
    lattice: Lattice,
    free: np.ndarray,
    cost: np.ndarray,
    dearest: float,
    method: Method,
    start: tuple[int, ...],
    goal: tuple[int, ...],
    work: Workspace,
) -> tuple[np.ndarray, np.ndarray, float, int]:
    """One whole query: the path's cells, its chain of parents, its cost, and the number of closed cells."""
    source = index_of(lattice, start[0] * (len(start) - 2), start[-2], start[-1])
    target = index_of(lattice, goal[0] * (len(goal) - 2), goal[-2], goal[-1])
    count = best_first(lattice, free, cost, dearest, method, source, target, work)
    chain = ancestry(work, target)
    forget(work, count)
    spent = 0.0 if len(chain) else np.inf
    for i in range(1, len(chain)):  # afresh, with the true √2 and √3
        spent += line_length(lattice, chain[i - 1], chain[i]) * (cost[chain[i]] if len(cost) else 1.0)
    corners = _coordinates(lattice, chain, len(start))
    cells = _coordinates(lattice, draw_lines(lattice, chain), len(start)) if method.any_angle else corners
    return cells, corners, spent, count


@kernel
def _coordinates(lattice: Lattice, cells: np.ndarray, ndim: int) -> np.ndarray:
    points = np.empty((len(cells), ndim), np.int64)
    for i in range(len(cells)):
        points[i, 0], points[i, ndim - 2], points[i, ndim - 1] = locate(lattice, cells[i])
    return points
