"""Best-first search, the general kernel: any costs, in 2D and 3D, with cells closed strictly by priority.

A `Variant` makes it A* (Hart, Nilsson and Raphael 1968), weighted A* (Pohl 1970), Dijkstra's algorithm (1959)
or Theta* (Nash, Daniel, Koenig and Felner 2007). The open list is a ring of buckets over the priority (Dial
1969), each a pairing heap. With a few entries to a bucket, a push or a pop takes constant time.
"""

from typing import NamedTuple

import numpy as np

from daastar.search.compiled import inlined, kernel
from daastar.search.integers import trailing_zeros, widen
from daastar.search.lattice import (
    LONGEST_MOVE,
    Lattice,
    free_moves,
    grid_distance,
    locate,
    straight_distance,
)
from daastar.search.pairing_heap import ENTRY, NONE, cell_of, pop, push
from daastar.search.sight import cells_in_sight
from daastar.search.workspace import Workspace, forget, is_closed

# Theta* asks for the same line from each of a cell's neighbours, so it remembers this many that are blocked.
BLOCKED_LINES = 2039


class Variant(NamedTuple):
    """Which best-first search to run. The priority is g + `heuristic_weight` * h."""

    heuristic_weight: float = 1.0  # 0 for Dijkstra
    euclidean: bool = False  # the heuristic is the straight line, not the shortest path over free cells
    any_angle: bool = False  # Theta*: a cell takes its grandparent as parent if that is in sight
    lines_cut_corners: bool = False  # as in `cells_in_sight`


@kernel
def best_first(
    lattice: Lattice,
    free: np.ndarray,
    cost: np.ndarray,
    max_cost: float,
    variant: Variant,
    start: int,
    goal: int,
    work: Workspace,
) -> int:
    """Search until `goal` is closed. Ties go to the cell nearer the goal, then to the lowest index.

    Args:
        lattice: The grid's size and moves.
        free: Flat, True where free.
        cost: The flat costs of entering each cell, or an empty array for costs of 1.
        max_cost: The greatest cost of a free cell.
        variant: Which search to run.
        start: A flat index.
        goal: The same, or `NONE` to close every reachable cell. `g_cost` is then the cost of going to
            `start`.
        work: A workspace that has been reset. It receives the costs and the parents.

    Returns:
        The number of closed cells, which `work.visited` lists in order.
    """
    count, room = NONE, 2048
    while count == NONE:
        count = _search(lattice, free, cost, max_cost, variant, start, goal, work, room)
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
    max_cost: float,
    variant: Variant,
    start: int,
    goal: int,
    work: Workspace,
    room: int,
) -> int:
    """Search with `room` entries, or return NONE if they run out. A growing list would be slower."""
    g_cost, parent, closed, _ = work
    moves, volume = lattice.moves, free.reshape(lattice.depth, lattice.height, lattice.width)
    goal_z, goal_row, goal_col = locate(lattice, max(goal, 0))
    entries, heaps = np.empty(room, ENTRY), np.full(room // 8, NONE, np.int32)
    ring, blocked_lines = len(heaps) - 1, np.full(BLOCKED_LINES * variant.any_angle, NONE)
    # One move raises the priority by less than this, so the ring never laps itself.
    per_bucket = (ring - 1) / (LONGEST_MOVE * (max_cost + variant.heuristic_weight))
    z, row, col = locate(lattice, start)
    dz, drow, dcol = goal_z - z, goal_row - row, goal_col - col
    least = variant.heuristic_weight * _heuristic(variant.euclidean, lattice.diagonal, dz, drow, dcol)
    g_cost[start], parent[start] = 0.0, NONE
    heaps[0] = push(entries, NONE, 0, least, 0.0, start)
    bucket, waiting, used, spare, count = 0, 1, 1, NONE, 0

    while waiting:
        while heaps[bucket & ring] == NONE:
            bucket += 1
        entry = widen(heaps[bucket & ring])
        heaps[bucket & ring] = pop(entries, entry)
        entries[entry].sibling, spare, waiting = spare, entry, waiting - 1
        cell = cell_of(entries, entry)
        here = g_cost[np.uint32(cell)]
        if is_closed(here):
            continue
        g_cost[np.uint32(cell)], closed[np.uint32(count)] = -here, cell
        count += 1
        if cell == goal or used + len(moves) > room:
            break

        z, row, col = locate(lattice, cell)
        around = remaining = free_moves(lattice, free, cell, z, row, col)
        source = widen(parent[cell]) if variant.any_angle else NONE  # of Theta*'s lines
        source_at = (z, row, col) if source == NONE else locate(lattice, source)
        while remaining:
            move = moves[np.uint32(trailing_zeros(remaining))]
            remaining &= remaining - 1
            neighbor, via = np.uint32(cell + move.offset), cell  # An unsigned index needs no sign test.
            if around & move.needs != move.needs:
                continue
            offer = here + move.length * (cost[cell if goal == NONE else neighbor] if len(cost) else 1.0)
            to = z + move.z, row + move.row, col + move.col
            if source != NONE:
                direct = (
                    straight_distance(to[0] - source_at[0], to[1] - source_at[1], to[2] - source_at[2])
                    - g_cost[source]
                )
                line, memo = source << 32 | neighbor, neighbor % np.uint32(BLOCKED_LINES)
                if direct < g_cost[neighbor] and blocked_lines[memo] != line:
                    if cells_in_sight(volume, source_at, to, variant.lines_cut_corners):
                        offer, via = direct, source
                    else:
                        blocked_lines[memo] = line
            if offer >= g_cost[neighbor]:
                continue
            g_cost[neighbor], parent[neighbor] = offer, via
            dz, drow, dcol = goal_z - to[0], goal_row - to[1], goal_col - to[2]
            h_cost = _heuristic(variant.euclidean, lattice.diagonal, dz, drow, dcol)
            priority = offer + variant.heuristic_weight * h_cost
            if spare == NONE:
                entry, used = used, used + 1
            else:
                entry, spare = spare, widen(entries[spare].sibling)
            slot = np.uint32(max(int((priority - least) * per_bucket), bucket) & ring)
            heaps[slot] = push(entries, widen(heaps[slot]), entry, priority, h_cost, widen(neighbor))
            waiting += 1

    for entry in range(used):
        cell = cell_of(entries, entry)
        if not is_closed(g_cost[cell]):
            g_cost[cell] = np.inf
    if used + len(moves) > room:
        forget(work, count)
        return NONE
    return count
