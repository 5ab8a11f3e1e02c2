"""Focal search (Pearl and Kim 1982), led by path probabilities as in TransPath (Kirilenko et al. 2023)."""

import numpy as np

from daastar.search.compiled import kernel
from daastar.search.integers import widen
from daastar.search.lattice import Lattice, free_moves, grid_distance, locate
from daastar.search.pairing_heap import ENTRY, NONE, cell_of, pop, push
from daastar.search.workspace import Workspace, is_closed

OFFERS_PER_CELL = 4  # Of two neighbours, only the one that is closed first makes the other an offer.


@kernel
def focal(
    lattice: Lattice,
    free: np.ndarray,
    probability: np.ndarray,
    bound: float,
    start: int,
    goal: int,
    work: Workspace,
) -> int:
    """Search a flat 2D mask, always closing the likeliest open cell with f up to `bound` times the least.

    Ties go to the lowest index. Returns the number of closed cells, which `work.visited` lists in order.
    """
    g_cost, parent, closed, _ = work
    _, goal_row, goal_col = locate(lattice, goal)
    f_cost = np.empty(len(free))
    # Each offer has two entries. One is in `opened`, by f. The other is in `candidates`, by probability, or
    # else in `deferred`, by f, until the least f has risen enough to bring it within the bound.
    entries, used = np.empty(2 * (OFFERS_PER_CELL * len(free) + 1), ENTRY), 2
    g_cost[start], f_cost[start], parent[start] = 0.0, 0.0, NONE
    opened, candidates = push(entries, NONE, 0, 0.0, 0.0, start), push(entries, NONE, 1, 0.0, 0.0, start)
    deferred, count = NONE, 0

    while opened != NONE:
        if is_closed(g_cost[cell_of(entries, opened)]):
            opened = pop(entries, opened)
            continue
        least = entries[opened].priority
        while deferred != NONE and entries[deferred].priority / bound <= least:
            entry, deferred = deferred, pop(entries, deferred)
            cell = cell_of(entries, entry)
            candidates = push(entries, candidates, entry, -probability[cell], 0.0, cell)
        entry, candidates = candidates, pop(entries, candidates)
        cell = cell_of(entries, entry)
        here = g_cost[cell]
        if is_closed(here):
            continue
        if f_cost[cell] / bound > least:  # Rounding has lowered the least f.
            deferred = push(entries, deferred, entry, f_cost[cell], 0.0, cell)
            continue
        g_cost[cell], closed[count] = -here, cell
        count += 1
        if cell == goal:
            break

        _, row, col = locate(lattice, cell)
        around = free_moves(lattice, free, cell, 0, row, col)
        for move in lattice.moves:
            neighbor, offer = widen(cell + move.offset), here + move.length
            if around & move.needs == move.needs and offer < g_cost[neighbor]:
                drow, dcol = goal_row - row - move.row, goal_col - col - move.col
                g_cost[neighbor], parent[neighbor] = offer, cell
                f_cost[neighbor] = offer + grid_distance(lattice.diagonal, 0, drow, dcol)
                opened = push(entries, opened, used, f_cost[neighbor], 0.0, neighbor)
                if f_cost[neighbor] / bound > least:
                    deferred = push(entries, deferred, used + 1, f_cost[neighbor], 0.0, neighbor)
                else:
                    candidates = push(entries, candidates, used + 1, -probability[neighbor], 0.0, neighbor)
                used += 2

    for entry in range(0, used, 2):
        if not is_closed(g_cost[cell_of(entries, entry)]):
            g_cost[cell_of(entries, entry)] = np.inf
    return count
