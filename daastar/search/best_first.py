"""A*, weighted A*, Dijkstra and Theta* in 2D and 3D: one kernel that closes cells strictly by priority."""

from typing import NamedTuple

import numpy as np

from daastar.search.compiled import inlined, kernel
from daastar.search.frontier import ENTRY, NONE, cell_of, pop, push
from daastar.search.integers import trailing_zeros, widen
from daastar.search.lattice import (
    LONGEST_MOVE,
    Lattice,
    free_moves,
    grid_distance,
    locate,
    straight_distance,
)
from daastar.search.lines import in_sight, line_length
from daastar.search.workspace import Workspace, forget, is_closed


class Method(NamedTuple):
    greed: float = 1.0  # the heuristic's factor; 0 for Dijkstra
    euclidean: bool = False  # the heuristic is the straight line, not the shortest path over free cells
    any_angle: bool = False  # Theta*: a cell takes its grandparent as parent if that is in sight
    lines_cut_corners: bool = False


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
    """Search until `goal` is closed. Returns the number of closed cells, which `work.visited` lists in order.

    Ties go to the cell nearer the goal, then to the lowest index. `cost` may be empty, for costs of 1, and
    `dearest` is its greatest over the free cells. With `goal=NONE` every reachable cell is closed, and
    `spent` is the cost of going from there to `start`.
    """
    count, room = NONE, 2048
    while count == NONE:
        count = _search(lattice, free, cost, dearest, method, start, goal, work, room)
        room *= 8
    return count


@inlined
def _heuristic(euclidean: bool, diagonal: bool, dz: int, drow: int, dcol: int) -> float:
    return straight_distance(dz, drow, dcol) if euclidean else grid_distance(diagonal, dz, drow, dcol)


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
    spent, parent, closed, _ = work
    moves = lattice.moves
    goal_z, goal_row, goal_col = locate(lattice, max(goal, 0))
    entries, heaps = np.empty(room, ENTRY), np.full(room // 8, NONE, np.int32)
    ring = len(heaps) - 1
    # One move raises the priority by less than this, so the ring never laps itself.
    per_bucket = (ring - 1) / (LONGEST_MOVE * (dearest + method.greed))
    z, row, col = locate(lattice, start)
    dz, drow, dcol = goal_z - z, goal_row - row, goal_col - col
    least = method.greed * _heuristic(method.euclidean, lattice.diagonal, dz, drow, dcol)
    spent[start], parent[start] = 0.0, NONE
    heaps[0] = push(entries, NONE, 0, least, 0.0, start)
    bucket, waiting, used, spare, count = 0, 1, 1, NONE, 0

    while waiting:
        while heaps[bucket & ring] == NONE:
            bucket += 1
        entry = widen(heaps[bucket & ring])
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
            move = moves[trailing_zeros(remaining)]
            remaining &= remaining - 1
            neighbor, via = cell + move.offset, cell
            if around & move.needs != move.needs:
                continue
            offer = here + move.length * (cost[cell if goal == NONE else neighbor] if len(cost) else 1.0)
            if method.any_angle and cell != start:
                direct = line_length(lattice, parent[cell], neighbor) - spent[parent[cell]]
                if direct < spent[neighbor] and in_sight(
                    lattice, free, widen(parent[cell]), neighbor, method.lines_cut_corners
                ):
                    offer, via = direct, parent[cell]
            if offer >= spent[neighbor]:
                continue
            spent[neighbor], parent[neighbor] = offer, via
            dz, drow, dcol = goal_z - z - move.z, goal_row - row - move.row, goal_col - col - move.col
            distance = _heuristic(method.euclidean, lattice.diagonal, dz, drow, dcol)
            priority = offer + method.greed * distance
            if spare == NONE:
                entry, used = used, used + 1
            else:
                entry, spare = spare, widen(entries[spare].sibling)
            slot = max(int((priority - least) * per_bucket), bucket) & ring
            heaps[slot] = push(entries, widen(heaps[slot]), entry, priority, distance, neighbor)
            waiting += 1

    for entry in range(used):
        cell = cell_of(entries, entry)
        if not is_closed(spent[cell]):
            spent[cell] = np.inf
    if used + len(moves) > room:
        forget(work, count)
        return NONE
    return count
