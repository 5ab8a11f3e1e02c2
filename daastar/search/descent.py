"""Steepest descent: reading a route from a cost-to-go field. Maps are 3D, as in `sight`."""

import math

import numpy as np

from daastar.search.compiled import borrowing, inlined, kernel
from daastar.search.sight import Cell, is_free

# The (k, 3) int64 offsets of the moves, their (k,) lengths, and whether they may cut corners.
MoveTable = tuple[np.ndarray, np.ndarray, bool]

TIE = 1e-9  # Costs that differ by this share are equal.


@inlined
def can_move(free: np.ndarray, cell: Cell, move: np.ndarray, corner_cutting: bool) -> bool:
    """Whether the move ends on a free cell and, unless it may cut corners, passes only free ones."""
    z, row, col = cell
    dz, drow, dcol = move[0], move[1], move[2]
    if not is_free(free, z + dz, row + drow, col + dcol):
        return False
    if corner_cutting or abs(dz) + abs(drow) + abs(dcol) < 2:
        return True
    for i in (0, dz):
        for j in (0, drow):
            for k in (0, dcol):
                if not is_free(free, z + i, row + j, col + k):
                    return False
    return True


@borrowing
def cost_via(
    free: np.ndarray, cost: np.ndarray, field: np.ndarray, cell: Cell, moves: MoveTable, k: int
) -> float:
    """The cost of move `k` from `cell`, plus the cost to go after it; inf if the move is blocked."""
    offsets, lengths, corner_cutting = moves
    if not can_move(free, cell, offsets[k], corner_cutting):
        return math.inf
    z, row, col = cell[0] + offsets[k, 0], cell[1] + offsets[k, 1], cell[2] + offsets[k, 2]
    cell_cost = cost[(z * free.shape[1] + row) * free.shape[2] + col] if len(cost) else 1.0
    return lengths[k] * cell_cost + field[z, row, col]


@kernel
def descend(
    free: np.ndarray,
    cost: np.ndarray,
    field: np.ndarray,
    start: Cell,
    goal: Cell,
    moves: MoveTable,
    limit: int,
    tie: float,
    straighten: bool,
) -> tuple[np.ndarray, bool]:
    """Follow the field down, always by the move of least `cost_via`: its greedy policy (Bellman 1957).

    Args:
        free: (Z, H, W), True where free. It may have walls that the field does not know of.
        cost: The flat costs of entering each cell, or an empty array for costs of 1.
        field: (Z, H, W) float64 costs to go.
        start: Where the route begins.
        goal: Where it ends, unless it comes to a dead end or has made `limit` moves.
        moves: The moves to choose from.
        limit: The most moves to make.
        tie: Moves whose costs differ by this share are equally good.
        straighten: Of equally good moves, take the one that ends nearest the goal. Else take the first.

    Returns:
        The (n, 3) cells from `start` on, or none if the field is inf there; and whether the route costs no
        more than the field says.
    """
    offsets, cell, route, as_planned = moves[0], start, [start], True
    while len(route) <= limit and cell != goal:
        least, nearest, best = math.inf, math.inf, cell
        for k in range(len(offsets)):
            total = cost_via(free, cost, field, cell, moves, k)
            to = cell[0] + offsets[k, 0], cell[1] + offsets[k, 1], cell[2] + offsets[k, 2]
            if total < math.inf and field[to] < field[cell]:
                gap = straighten * ((to[0] - goal[0]) ** 2 + (to[1] - goal[1]) ** 2 + (to[2] - goal[2]) ** 2)
                if total < least * (1 - tie) or (total <= least * (1 + tie) and gap < nearest):
                    least, nearest, best = total, gap, to
        as_planned &= least <= field[cell] * (1 + tie)
        if least == math.inf:
            break
        cell = best
        route.append(cell)
    cells = np.empty((len(route) if field[start] < math.inf else 0, 3), np.int64)
    for i in range(len(cells)):
        cells[i, 0], cells[i, 1], cells[i, 2] = route[i]
    return cells, as_planned
