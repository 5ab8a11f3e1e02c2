"""A* over (cell, heading), with its open states sorted only into bands of priority.

The bands are those of delta-stepping (Meyer and Sanders 2003): a state that is reached more cheaply after its
expansion is expanded again, so the result is exact. Most of a cell's eight states are never opened, because
its cheapest state could turn on the spot and do no worse (label dominance, as in multi-label searches).
"""

from typing import NamedTuple

import numpy as np

from daastar.search.compiled import borrowing, inlined, kernel
from daastar.search.integers import divide

AT_REST = 8  # the heading of the start, which no move has entered
BANDS = 1024  # Later states wait in one more list, which is dealt out when these are spent.
END = -1  # of a linked list
BETTER = 1 - 2.0**-44  # The same moves in another order differ by rounding, and that is no gain.

# `cheapest` is the least cost of reaching the cell, in `heading`. `reached` has a bit for each heading.
CELL = np.dtype([("cheapest", "f8"), ("heading", "u1"), ("reached", "u1"), ("closed", "?")], align=True)
ENTRY = np.dtype(
    [
        ("g_cost", "f8"),
        ("priority", "f8"),
        ("cell", "u4"),
        ("next", "i4"),
        ("heading", "u1"),
        ("parent", "u1"),
    ],
    align=True,
)


class Ground(NamedTuple):
    """One map, with its cells in a row."""

    exits: np.ndarray  # (cells,) uint8: a bit for each legal move
    cost: np.ndarray  # (1, cells), or (8, cells) by move
    width: int
    offsets: np.ndarray  # (8,): from a cell to the one that each move enters
    lengths: np.ndarray  # (8,)
    band: float  # the width of a band of priorities
    # A path costs at least `per_far` a cell of its longer side, plus `per_near` a cell of its shorter one.
    per_far: float
    per_near: float
    landmarks: np.ndarray  # (cells, n) float32: each cell's least cost to n landmarks. n may be 0


class Turns(NamedTuple):
    cost: np.ndarray  # (9, 8): of each move after each heading, the last of which is AT_REST
    last: np.ndarray  # (9,): of ending in each heading. No detour may make that cheaper
    patience: float  # The search also finds the arrivals that are up to this much dearer than the best.


class Workspace(NamedTuple):
    """A search touches only the cells that it reaches, so it takes no longer on a larger map."""

    cells: np.ndarray  # of CELL
    g_cost: np.ndarray  # (cells, 8), valid where the cell's `reached` says so
    parent: np.ndarray  # (cells, 8): the heading before the last move
    visited: np.ndarray  # lists the cells that were reached
    closed: np.ndarray  # lists the cells that were expanded, in order


def make_workspace(size: int) -> Workspace:
    cells = np.zeros(size, CELL)
    cells["cheapest"] = np.inf
    lists = np.empty(size + 1, np.uint32), np.empty(size + 1, np.uint32)  # with room for a write past the end
    return Workspace(cells, np.empty((size, 8)), np.empty((size, 8), np.uint8), *lists)


@kernel
def search(ground: Ground, turns: Turns, start: int, goal: int, work: Workspace) -> tuple[int, int]:
    """Fill `work`, and return how many cells are listed in its `visited` and in its `closed`."""
    handicap = _handicaps(turns.cost)
    entries, offers = np.empty(256, ENTRY), np.empty(256, ENTRY)
    heads = np.full(BANDS + 1, END, np.int32)
    first, home = entries[0], work.cells[start]
    first.g_cost, first.priority, first.cell, first.heading, first.next = 0.0, 0.0, start, AT_REST, END
    home.cheapest, home.heading, heads[0], work.visited[0] = 0.0, AT_REST, 0, start
    floor, width = _lower_bound(ground, start, goal), ground.band
    band, used, spare, visited, closed, progress, enough = 0, 1, END, 1, 0, 0, np.inf

    while start != goal and floor + band * width < enough:
        if band == BANDS:
            floor, width = _deal_out(entries, heads, width, ground.band, progress)
            band = progress = 0
        elif heads[band] == END:
            band += 1
        else:
            count, entry = 0, heads[band]
            while entry != END:
                count, entry = count + 1, entries[entry].next
            if used + 8 * count > len(entries):
                entries = np.concatenate((entries, np.empty(used + 8 * count, ENTRY)))
                offers = np.empty(len(entries), ENTRY)
            offered, spare, closed = _expand(
                ground, turns.cost, handicap, work, entries, heads, band, offers, spare, closed
            )
            accepted, visited = _accept(ground, turns.last, work, offers, offered, goal, visited)
            used, spare = _enqueue(entries, heads, offers, accepted, band, floor, width, used, spare)
            progress += count
            for heading in range(8):
                if work.cells[goal].reached >> heading & 1:
                    enough = min(enough, work.g_cost[goal, heading] + turns.last[heading] + turns.patience)
    if work.cells[goal].cheapest < np.inf and not work.cells[goal].closed:
        work.closed[closed], closed = goal, closed + 1
    return visited, closed


@kernel
def trace_back(ground: Ground, work: Workspace, goal: int, heading: int) -> np.ndarray:
    """The (n, 2) cells of the path that the search found to `goal` in `heading`."""
    count, cell, facing = 1, goal, heading
    while facing != AT_REST:
        count, cell, facing = count + 1, cell - ground.offsets[facing], work.parent[cell, facing]
    path = np.empty((count, 2), np.int64)
    for i in range(count - 1, -1, -1):
        path[i, 0], path[i, 1] = divmod(goal, ground.width)
        if i:
            goal, heading = goal - ground.offsets[heading], work.parent[goal, heading]
    return path


@kernel
def forget(work: Workspace, visited: int) -> None:
    """Make the workspace ready for the next search."""
    for i in range(visited):
        cell = work.cells[work.visited[i]]
        cell.cheapest, cell.reached, cell.closed = np.inf, 0, False


@inlined
def _handicaps(turn: np.ndarray) -> np.ndarray:
    """(9, 8): the most that any next move costs more after one heading than after another."""
    handicap = np.zeros((9, 8))
    for one in range(9):
        for other in range(8):
            for move in range(8):
                handicap[one, other] = max(handicap[one, other], turn[one, move] - turn[other, move])
    return handicap


@inlined
def _lower_bound(ground: Ground, cell: int, goal: int) -> float:
    """The octile distance, or what the landmarks prove by the triangle inequality (Goldberg and Harrelson 2005)."""
    row, goal_row = divide(cell, ground.width), divide(goal, ground.width)
    rows, cols = abs(row - goal_row), abs(cell - goal - (row - goal_row) * ground.width)
    proven = np.float32(0)
    for k in range(ground.landmarks.shape[1]):
        here, there = ground.landmarks[np.uint32(cell), k], ground.landmarks[np.uint32(goal), k]
        proven = max(proven, here * np.float32(1 - 2.0**-21) - there)  # less the rounding of float32
    return max(ground.per_far * max(rows, cols) + ground.per_near * min(rows, cols), proven)


@borrowing
def _expand(
    ground: Ground,
    turn: np.ndarray,
    handicap: np.ndarray,
    work: Workspace,
    entries: np.ndarray,
    heads: np.ndarray,
    band: int,
    offers: np.ndarray,
    spare: int,
    closed: int,
) -> tuple[int, int, int]:
    """Empty a band, and list in `offers` the moves from its states that no cheapest state dominates."""
    offered, entry, heads[band] = 0, heads[band], END
    by_move = np.uint32(len(ground.cost) > 1)
    while entry != END:
        state = entries[np.uint32(entry)]
        state.next, spare, entry = spare, entry, state.next
        cell, heading, g_cost = state.cell, state.heading, state.g_cost
        here = work.cells[cell]
        cheapest, best_heading = here.cheapest, here.heading
        if g_cost > cheapest and (
            g_cost >= cheapest + handicap[best_heading, heading] or g_cost > work.g_cost[cell, heading]
        ):
            continue
        work.closed[np.uint32(closed)] = cell
        closed, here.closed = closed + (not here.closed), True
        exits = ground.exits[cell]
        for step in range(8):
            if exits >> step & 1:
                move, neighbor = np.uint32(step), np.uint32(cell + ground.offsets[step])
                turned, there = g_cost + turn[heading, move], work.cells[neighbor]
                arrived = turned + ground.lengths[move] * ground.cost[move * by_move, neighbor]
                offer = offers[np.uint32(offered)]
                offer.g_cost, offer.cell, offer.heading, offer.parent = arrived, neighbor, move, heading
                # An offer that fails is overwritten by the next: a branch here would often be guessed wrong.
                offered += (turned <= cheapest + turn[best_heading, move]) & (
                    arrived < BETTER * (there.cheapest + handicap[there.heading, move])
                )
    return offered, spare, closed


@borrowing
def _accept(
    ground: Ground,
    last: np.ndarray,
    work: Workspace,
    offers: np.ndarray,
    offered: int,
    goal: int,
    visited: int,
) -> tuple[int, int]:
    """Record the offers that improve their states, and keep only those, with their priorities."""
    accepted = 0
    for i in range(offered):
        offer = offers[i]
        cell, heading, g_cost = offer.cell, offer.heading, offer.g_cost
        there = work.cells[cell]
        if there.reached >> heading & 1 and g_cost >= BETTER * work.g_cost[cell, heading]:
            continue
        work.visited[np.uint32(visited)] = cell
        visited += there.cheapest == np.inf
        there.reached |= 1 << heading
        there.heading = heading if g_cost < there.cheapest else there.heading
        there.cheapest = min(g_cost, there.cheapest)
        work.g_cost[cell, heading], work.parent[cell, heading] = g_cost, offer.parent
        kept, accepted = offers[np.uint32(accepted)], accepted + 1
        kept.g_cost, kept.cell, kept.heading = g_cost, cell, heading
        kept.priority = g_cost + _lower_bound(ground, cell, goal) + last[heading]
    return accepted, visited


@borrowing
def _enqueue(
    entries: np.ndarray,
    heads: np.ndarray,
    offers: np.ndarray,
    count: int,
    band: int,
    floor: float,
    width: float,
    used: int,
    spare: int,
) -> tuple[int, int]:
    """Copy the offers into entries, the `spare` ones first, and put each in its band or in the present one."""
    for i in range(count):
        if spare == END:
            entry, used = used, used + 1
        else:
            entry, spare = spare, entries[np.uint32(spare)].next
        entries[np.uint32(entry)] = offers[i]
        _link(entries, heads, entry, max((offers[i].priority - floor) / width, band))
    return used, spare


@inlined
def _link(entries: np.ndarray, heads: np.ndarray, entry: int, band: float) -> None:
    slot = np.uint32(min(band, BANDS))
    entries[np.uint32(entry)].next, heads[slot] = heads[slot], entry


@borrowing
def _deal_out(
    entries: np.ndarray, heads: np.ndarray, width: float, least_width: float, progress: int
) -> tuple[float, float]:
    """Spread the waiting states over new bands. Returns their floor, which is inf if none waits, and width."""
    floor, waiting, entry = np.inf, 0, heads[BANDS]
    while entry != END:
        floor, waiting, entry = min(floor, entries[entry].priority), waiting + 1, entries[entry].next
    # Where costs span many powers of ten, narrow bands would take longer to deal out than to expand.
    width = 4 * width if progress < waiting else max(width / 4, least_width)
    entry, heads[BANDS] = heads[BANDS], END
    while entry != END:
        following = entries[entry].next
        _link(entries, heads, entry, (entries[entry].priority - floor) / width)
        entry = following
    return floor, width
