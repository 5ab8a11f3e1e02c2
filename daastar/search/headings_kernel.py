"""A* over (cell, heading), which is exact and yet opens few of the states.

- Open states are sorted only into bands of priority, as in delta-stepping (Meyer and Sanders 2003). One that
  is reached more cheaply after its expansion is expanded again.
- A state is dropped if its cell's cheapest state could make any next move for less (label dominance).
- On open ground a path that turns goes straight on to the far side in one step, as in jump point search
  (Harabor and Grastien 2011). `open_runs` says why no cheaper path is lost.
"""

from typing import NamedTuple

import numpy as np

from daastar.search.compiled import borrowing, inlined, kernel
from daastar.search.integers import divide

AT_REST = 8  # the heading of the start, which no move has entered
BANDS = 1024  # Later states wait in one more list, which is dealt out when these are spent.
END = -1  # of a linked list
FIRST_ROOM, OUT_OF_ROOM = 2**18, -1  # for open states
LONGEST_RUN = 255
TIE = 1 + 2.0**-44  # The same moves in another order differ by rounding.

# `cheapest` is the least cost of reaching the cell, in `heading`. `reached` has a bit for each heading.
CELL = np.dtype([("cheapest", "f8"), ("heading", "u1"), ("reached", "u1"), ("closed", "?")], align=True)
# `link` is the next entry of a list. In an offer it is the state that makes it: 9 * cell + heading.
ENTRY = np.dtype(
    [("g_cost", "f8"), ("priority", "f8"), ("cell", "u4"), ("link", "i4"), ("heading", "u1")], align=True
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
    runs: np.ndarray  # of `open_runs`, or empty for no jumps
    landmarks: np.ndarray  # (cells, n) float32: each cell's least cost to n landmarks. n may be 0


class Turns(NamedTuple):
    """What a path pays for its headings."""

    cost: np.ndarray  # (9, 8): of each move after each heading, the last of which is AT_REST
    last: np.ndarray  # (9,): of ending in each heading. Turning earlier must save no more than it costs
    patience: float  # The search also finds the arrivals that are up to this much dearer than the best.


class Workspace(NamedTuple):
    """A search touches only the cells that it reaches, so it takes no longer on a larger map."""

    cells: np.ndarray  # of CELL
    g_cost: np.ndarray  # (cells, 8), valid where the cell's `reached` says so
    parent: np.ndarray  # (cells, 8): the state that the last move or jump left
    visited: np.ndarray  # lists the cells that were reached
    closed: np.ndarray  # lists the cells that were expanded, in order


def make_workspace(size: int) -> Workspace:
    cells = np.zeros(size, CELL)
    cells["cheapest"] = np.inf
    lists = np.empty(size + 1, np.uint32), np.empty(size + 1, np.uint32)  # with room for a write past the end
    return Workspace(cells, np.empty((size, 8)), np.empty((size, 8), np.int32), *lists)


@kernel
def search(ground: Ground, turns: Turns, start: int, goal: int, work: Workspace) -> tuple[int, int]:
    """Fill `work`, and return how many cells are listed in its `visited` and in its `closed`."""
    handicap, room = _handicaps(turns), min(8 * len(work.cells), FIRST_ROOM)
    while True:
        heads, entries, offers = (
            np.full(BANDS + 1, END, np.int32),
            np.empty(room, ENTRY),
            np.empty(room, ENTRY),
        )
        visited, closed = _search(ground, turns, handicap, start, goal, work, heads, entries, offers)
        if closed != OUT_OF_ROOM:
            return visited, closed
        forget(work, visited)
        room *= 8


@borrowing
def _search(
    ground: Ground,
    turns: Turns,
    handicap: np.ndarray,
    start: int,
    goal: int,
    work: Workspace,
    heads: np.ndarray,
    entries: np.ndarray,
    offers: np.ndarray,
) -> tuple[int, int]:
    """Gives up if the open states outgrow `entries`: to let it grow would slow every step."""
    first, home = entries[0], work.cells[start]
    first.g_cost, first.priority, first.cell, first.heading, first.link = 0.0, 0.0, start, AT_REST, END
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
                count, entry = count + 1, entries[entry].link
            if used + 8 * count > len(entries):
                return visited, OUT_OF_ROOM
            offered, spare, closed = _expand(
                ground, turns.cost, handicap, goal, work, entries, heads[band], offers, spare, closed
            )
            heads[band], progress = END, progress + count
            accepted, visited = _accept(ground, turns.last, goal, work, offers, offered, visited)
            used, spare = _enqueue(entries, heads, offers, accepted, band, floor, width, used, spare)
            for heading in range(8):
                if work.cells[goal].reached >> heading & 1:
                    enough = min(enough, work.g_cost[goal, heading] + turns.last[heading] + turns.patience)
    if work.cells[goal].cheapest < np.inf and not work.cells[goal].closed:
        work.closed[closed], closed = goal, closed + 1
    return visited, closed


@kernel
def trace_back(ground: Ground, work: Workspace, goal: int, heading: int) -> np.ndarray:
    """The (n, 2) cells of the path that the search found to `goal` in `heading`."""
    cells = [goal]
    while heading != AT_REST:
        source, before = divmod(work.parent[cells[-1], heading], 9)
        while cells[-1] != source:
            cells.append(cells[-1] - ground.offsets[heading])
        heading = before
    path = np.empty((len(cells), 2), np.int64)
    for i in range(len(cells)):
        path[i, 0], path[i, 1] = divmod(cells[-1 - i], ground.width)
    return path


@kernel
def forget(work: Workspace, visited: int) -> None:
    """Make the workspace ready for the next search."""
    for i in range(visited):
        cell = work.cells[work.visited[i]]
        cell.cheapest, cell.reached, cell.closed = np.inf, 0, False


@kernel
def open_runs(is_open: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Count the open cells in a line from each cell, itself included, in each heading: (cells, 8) uint8.

    A cell is open if it and its eight neighbours are free and cost the same. Where a turn costs in proportion
    to its angle, some cheapest path turns into an open cell only by 45°, and then not again until it has met
    a cell that is not open. A sharper turn could be cut short. So could a leg that lies in the open between
    two turns to the same side, and one between opposite turns could slide ahead at no cost until it left the
    open.
    """
    runs = np.zeros((len(is_open), 8), np.uint8)
    for backwards in range(2):  # so that the cell ahead has been counted
        for i in range(len(is_open)):
            cell = np.uint32(len(is_open) - 1 - i if backwards else i)
            if is_open[cell]:
                for k in range(4):
                    move = np.uint32((6 + k + 4 * backwards) & 7)
                    runs[cell, move] = min(runs[np.uint32(cell + offsets[move]), move] + 1, LONGEST_RUN)
    return runs


@inlined
def _handicaps(turns: Turns) -> np.ndarray:
    """(9, 8): the most that any next move, or ending, costs more after one heading than after another."""
    handicap = np.empty((9, 8))
    for one in range(9):
        for other in range(8):
            most = max(turns.last[one] - turns.last[other], 0.0)
            for move in range(8):
                most = max(most, turns.cost[one, move] - turns.cost[other, move])
            handicap[one, other] = most
    return handicap


@inlined
def _lower_bound(ground: Ground, cell: int, goal: int) -> float:
    """The octile distance, or more if a landmark proves it (Goldberg and Harrelson 2005)."""
    row, goal_row = divide(cell, ground.width), divide(goal, ground.width)
    rows, cols = abs(row - goal_row), abs(cell - goal - (row - goal_row) * ground.width)
    proven = np.float32(0)
    for k in range(ground.landmarks.shape[1]):
        here, there = ground.landmarks[np.uint32(cell), k], ground.landmarks[np.uint32(goal), k]
        proven = max(proven, here * np.float32(1 - 2.0**-21) - there)  # less the rounding of float32
    return max(ground.per_far * max(rows, cols) + ground.per_near * min(rows, cols), float(proven))


@inlined
def _expand(
    ground: Ground,
    turn: np.ndarray,
    handicap: np.ndarray,
    goal: int,
    work: Workspace,
    entries: np.ndarray,
    entry: int,
    offers: np.ndarray,
    spare: int,
    closed: int,
) -> tuple[int, int, int]:
    """Use up the list at `entry`, and put in `offers` the moves from its states that nothing dominates."""
    offered, by_move = 0, np.uint32(len(ground.cost) > 1)
    while entry != END:
        state = entries[np.uint32(entry)]
        state.link, spare, entry = spare, entry, state.link
        cell, heading, g_cost = state.cell, state.heading, state.g_cost
        here = work.cells[cell]
        cheapest, best = here.cheapest, here.heading
        if g_cost > cheapest and (
            g_cost > TIE * (cheapest + handicap[best, heading]) or g_cost > work.g_cost[cell, heading]
        ):
            continue
        work.closed[np.uint32(closed)] = cell
        closed, here.closed = closed + (not here.closed), True
        exits = ground.exits[cell]
        if len(ground.runs) and ground.runs[cell, 0] and heading != AT_REST:
            exits = np.uint8(0x8383 << heading >> 8)  # ahead, and 45° to either side
        for move in range(8):
            turned = g_cost + turn[heading, move]
            if not exits >> move & 1 or turned > TIE * (cheapest + turn[best, move]):
                continue
            steps = _steps(ground, cell, heading, move, goal) if len(ground.runs) else 1
            target = np.uint32(cell + steps * ground.offsets[move])
            arrived = turned + steps * ground.lengths[move] * ground.cost[np.uint32(move * by_move), target]
            offer, there = offers[np.uint32(offered)], work.cells[target]
            offer.g_cost, offer.cell, offer.heading, offer.link = arrived, target, move, 9 * cell + heading
            # An offer that fails is overwritten by the next: a branch here would often be guessed wrong.
            offered += (steps > 0) & (arrived <= TIE * (there.cheapest + handicap[there.heading, move]))
    return offered, spare, closed


@inlined
def _steps(ground: Ground, cell: int, heading: int, move: int, goal: int) -> int:
    """How often to make a move: once, more for a jump over open ground, or 0 if it cannot be best."""
    offset = ground.offsets[move]
    if move == heading or heading == AT_REST or not ground.runs[np.uint32(cell + offset), move]:
        return 1
    if (move - heading + 1) & 7 > 2:
        return 0
    if not ground.exits[np.uint32(cell - ground.offsets[heading])] >> move & 1:
        return 1  # A corner kept the path from turning one cell sooner.
    steps = 1
    while ground.runs[np.uint32(cell + steps * offset), move]:
        steps += ground.runs[np.uint32(cell + steps * offset), move]
    to_goal = (goal - cell) / offset
    return int(to_goal) if 0 < to_goal < steps and to_goal == int(to_goal) else steps


@inlined
def _accept(
    ground: Ground, last: np.ndarray, goal: int, work: Workspace, offers: np.ndarray, count: int, visited: int
) -> tuple[int, int]:
    """Record the offers that improve their states, and keep only those, with their priorities."""
    accepted = 0
    for i in range(count):
        cell, heading, g_cost = offers[i].cell, offers[i].heading, offers[i].g_cost
        there = work.cells[cell]
        if there.reached >> heading & 1 and TIE * g_cost >= work.g_cost[cell, heading]:
            continue
        work.visited[np.uint32(visited)] = cell
        visited += there.cheapest == np.inf
        there.reached |= 1 << heading
        there.heading = heading if g_cost < there.cheapest else there.heading
        there.cheapest = min(g_cost, there.cheapest)
        work.g_cost[cell, heading], work.parent[cell, heading] = g_cost, offers[i].link
        kept, accepted = offers[np.uint32(accepted)], accepted + 1
        kept.g_cost, kept.cell, kept.heading = g_cost, cell, heading
        kept.priority = g_cost + _lower_bound(ground, cell, goal) + last[heading]
    return accepted, visited


@inlined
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
    """Copy the offers into entries, the `spare` ones first, and put each in its band, or else in `band`."""
    for i in range(count):
        if spare == END:
            entry, used = used, used + 1
        else:
            entry, spare = spare, entries[np.uint32(spare)].link
        entries[np.uint32(entry)] = offers[i]
        _link(entries, heads, entry, max((offers[i].priority - floor) / width, band))
    return used, spare


@inlined
def _link(entries: np.ndarray, heads: np.ndarray, entry: int, band: float) -> None:
    slot = np.uint32(min(band, BANDS))
    entries[np.uint32(entry)].link, heads[slot] = heads[slot], entry


@borrowing
def _deal_out(
    entries: np.ndarray, heads: np.ndarray, width: float, least_width: float, progress: int
) -> tuple[float, float]:
    """Spread the waiting states over new bands. Returns their floor, inf if none waits, and their width."""
    floor, waiting, entry = np.inf, 0, heads[BANDS]
    while entry != END:
        floor, waiting, entry = min(floor, entries[entry].priority), waiting + 1, entries[entry].link
    # Where costs span many powers of ten, narrow bands would take longer to deal out than to expand.
    width = 4 * width if progress < waiting else max(width / 4, least_width)
    entry, heads[BANDS] = heads[BANDS], END
    while entry != END:
        following = entries[entry].link
        _link(entries, heads, entry, (entries[entry].priority - floor) / width)
        entry = following
    return floor, width
