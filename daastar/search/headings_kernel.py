"""A* over (cell, heading), which is exact and yet opens few of the states.

- Open states are sorted only into wide bands of priority. Each band is searched by delta-stepping (Meyer and
  Sanders 2003), in buckets of the cost so far. So the search moves as a front that fits the processor's
  cache, where a strict A* would pass along the whole route again for each small rise in priority.
- A state is dropped if its cell's cheapest state could make any next move for less (label dominance).
- On open ground a path that turns goes straight on to the far side in one step, as in jump point search
  (Harabor and Grastien 2011). `open_runs` says why no cheaper path is lost.
"""

from typing import NamedTuple

import numpy as np

from daastar.search.compiled import borrowing, inlined, kernel
from daastar.search.integers import divide, trailing_zeros, widen

AT_REST = 8  # the heading of the start, which no move has entered
BANDS = 1024  # Later states wait in one more list, which is dealt out when these are spent.
BANDS_TO_A_ROUTE = 64
BUCKETS = 4096
LISTS = BANDS + 1 + BUCKETS  # whose first entries `heads` holds, in that order
END = -1  # of a linked list
FIRST_ROOM, OUT_OF_ROOM = 2**20, -1  # for open states
LONGEST_RUN = 255
UP_TO_45, UP_TO_90 = 0x8383, 0xC7C7  # the moves near heading 0, as bits; twice, so that a shift rotates them
TIE = 1 + 2.0**-44  # The same moves in another order differ by rounding.

# `cheapest` is the least cost of reaching the cell, in `heading`. `reached` has a bit for each heading.
# `slot` is its place in the order of reaching. The larger tables go by that, to keep what is in use together.
CELL = np.dtype(
    [("cheapest", "f8"), ("slot", "u4"), ("heading", "u1"), ("reached", "u1"), ("closed", "?")], align=True
)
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
    step: float  # the least width of a band or a bucket
    # A path costs at least `per_far` a cell of its longer side, plus `per_near` a cell of its shorter one.
    per_far: float
    per_near: float
    runs: np.ndarray = np.empty((0, 8), np.uint8)  # of `open_runs`, where turns cost by their angle
    opens: np.ndarray = np.empty(0, np.uint8)  # (cells,): a bit for each move into an open cell
    landmarks: np.ndarray = np.empty((0, 0), np.float32)  # (n, cells): the least costs to n landmarks
    consulted: np.ndarray = np.empty(0, np.uint8)  # which of them bound this search


class Turns(NamedTuple):
    """What a path pays for its headings."""

    cost: np.ndarray  # (9, 8): of each move after each heading, the last of which is AT_REST
    last: np.ndarray  # (9,): of ending in each heading. Turning earlier must save no more than it costs
    patience: float  # The search also finds the arrivals that are up to this much dearer than the best.


class Order(NamedTuple):
    """How the open states are sorted while one band is expanded."""

    floor: float  # the priority at which band 0 begins
    width: float  # of a band
    band: int  # the present one
    step: float  # the width of a bucket of costs


class Workspace(NamedTuple):
    """A search touches only the cells that it reaches, so it takes no longer on a larger map."""

    cells: np.ndarray  # of CELL
    g_cost: np.ndarray  # (slots, 8), valid where the cell's `reached` says so
    parent: np.ndarray  # (slots, 8): the state that the last move or jump left
    heuristic: np.ndarray  # (slots,)
    visited: np.ndarray  # (slots,): the cell
    closed: np.ndarray  # lists the cells that were expanded, in order


def make_workspace(size: int) -> Workspace:
    cells = np.zeros(size, CELL)
    cells["cheapest"] = np.inf
    lists = np.empty(size + 1, np.uint32), np.empty(size + 1, np.uint32)  # with room for a write past the end
    return Workspace(cells, np.empty((size, 8)), np.empty((size, 8), np.int32), np.empty(size), *lists)


@kernel
def search(ground: Ground, turns: Turns, start: int, goal: int, work: Workspace) -> tuple[int, int]:
    """Fill `work`, and return how many cells are listed in its `visited` and in its `closed`."""
    handicap, room = _handicaps(turns), min(32 * len(work.cells), FIRST_ROOM)
    while True:
        heads, entries, offers = (
            np.full(LISTS, END, np.int32),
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
    floor = _lower_bound(ground, start, goal)
    home.slot, work.heuristic[0], end = 0, floor, work.cells[goal]
    width = least_width = max(ground.step, floor / BANDS_TO_A_ROUTE)
    band, used, spare, visited, closed, progress, enough = 0, 1, END, 1, 0, 0, np.inf

    while start != goal and floor + band * width < enough:
        if band == BANDS:
            floor, width = _deal_out(entries, heads, width, least_width, progress)
            band = progress = 0
            continue
        top = floor + (band + 1) * width
        order = Order(floor, width, band, max(ground.step, top / BUCKETS))
        bucket, last = _open_band(entries, heads, order)
        while bucket <= last:
            if heads[bucket] == END:
                bucket += 1
                continue
            if 9 * used > len(entries):  # Each could make eight offers.
                return visited, OUT_OF_ROOM
            offered, spare, closed = _expand(
                ground, turns.cost, handicap, goal, work, entries, heads[bucket], offers, spare, closed
            )
            heads[bucket], progress = END, progress + offered
            accepted, visited = _accept(ground, turns.last, goal, work, offers, offered, visited)
            for i in range(accepted):
                if spare == END:
                    entry, used = used, used + 1
                else:
                    entry, spare = spare, entries[np.uint32(spare)].link
                entries[np.uint32(entry)] = offers[i]
                last = max(last, _file(entries, heads, entry, order, bucket))
        band += 1
        for heading in range(8):
            if end.reached >> heading & 1:
                enough = min(enough, work.g_cost[end.slot, heading] + turns.last[heading] + turns.patience)
    if end.cheapest < np.inf and not end.closed:
        work.closed[closed], closed = goal, closed + 1
    return visited, closed


@kernel
def trace_back(ground: Ground, work: Workspace, goal: int, heading: int) -> np.ndarray:
    """The (n, 2) cells of the path that the search found to `goal` in `heading`."""
    cells = [goal]
    while heading != AT_REST:
        source, before = divmod(work.parent[work.cells[cells[-1]].slot, heading], 9)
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
    for k in ground.consulted:
        here, there = ground.landmarks[k, np.uint32(cell)], ground.landmarks[k, np.uint32(goal)]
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
            g_cost > TIE * (cheapest + handicap[best, heading]) or g_cost > work.g_cost[here.slot, heading]
        ):
            continue
        work.closed[np.uint32(closed)] = cell
        closed, here.closed = closed + (not here.closed), True
        moves, jumps = _moves(ground, cell, heading)
        while moves:
            move = np.uint32(trailing_zeros(moves))
            moves &= moves - 1
            turned = g_cost + turn[heading, move]
            if turned > TIE * (cheapest + turn[best, move]):
                continue
            steps = _jump(ground, cell, widen(move), goal) if jumps >> move & 1 else 1
            target = np.uint32(cell + steps * ground.offsets[move])
            arrived = turned + steps * ground.lengths[move] * ground.cost[np.uint32(move * by_move), target]
            offer, there = offers[np.uint32(offered)], work.cells[target]
            offer.g_cost, offer.cell, offer.heading, offer.link = arrived, target, move, 9 * cell + heading
            # An offer that fails is overwritten by the next: a branch here would often be guessed wrong.
            offered += arrived <= TIE * (there.cheapest + handicap[there.heading, move])
    return offered, spare, closed


@inlined
def _moves(ground: Ground, cell: int, heading: int) -> tuple[int, int]:
    """The moves that a cheapest path may make from a state, and those of them that are jumps, as bits."""
    moves = widen(ground.exits[cell])
    if heading == AT_REST or not len(ground.runs):
        return moves, 0
    opens, gentle = widen(ground.opens[cell]), UP_TO_45 << heading >> 8
    moves &= UP_TO_90 << heading >> 8  # After a sharper turn, one straight move would have done for the two.
    if not opens:
        return moves, 0
    moves &= gentle if ground.runs[cell, 0] else gentle | ~opens
    # A turn that a corner kept the path from making one cell sooner is no jump.
    return moves, opens & ~(1 << heading) & widen(ground.exits[np.uint32(cell - ground.offsets[heading])])


@inlined
def _jump(ground: Ground, cell: int, move: int, goal: int) -> int:
    """Count the moves to the far side of the open ground, or to the goal if that lies on the way."""
    offset, steps = ground.offsets[move], 1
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
        if there.reached >> heading & 1 and TIE * g_cost >= work.g_cost[there.slot, heading]:
            continue
        if there.cheapest == np.inf:
            there.slot, visited = visited, visited + 1
            work.visited[there.slot], work.heuristic[there.slot] = cell, _lower_bound(ground, cell, goal)
        there.reached |= 1 << heading
        there.heading = heading if g_cost < there.cheapest else there.heading
        there.cheapest = min(g_cost, there.cheapest)
        work.g_cost[there.slot, heading], work.parent[there.slot, heading] = g_cost, offers[i].link
        kept, accepted = offers[np.uint32(accepted)], accepted + 1
        kept.g_cost, kept.cell, kept.heading = g_cost, cell, heading
        kept.priority = g_cost + work.heuristic[there.slot] + last[heading]
    return accepted, visited


@inlined
def _open_band(entries: np.ndarray, heads: np.ndarray, order: Order) -> tuple[int, int]:
    """Move the present band's states into buckets. Returns the first and the last list that they fill."""
    first, last, entry, heads[order.band] = LISTS, 0, heads[order.band], END
    while entry != END:
        following = entries[np.uint32(entry)].link
        bucket = _bucket(entries[np.uint32(entry)].g_cost, order)
        _link(entries, heads, entry, bucket)
        first, last, entry = min(first, bucket), max(last, bucket), following
    return first, last


@inlined
def _file(entries: np.ndarray, heads: np.ndarray, entry: int, order: Order, bucket: int) -> int:
    """Put a state in a later band, or else in a bucket from `bucket` on. Returns the list."""
    state = entries[np.uint32(entry)]
    band = int(min((state.priority - order.floor) / order.width, BANDS))
    chosen = band if band > order.band else max(_bucket(state.g_cost, order), bucket)
    _link(entries, heads, entry, chosen)
    return chosen


@inlined
def _bucket(g_cost: float, order: Order) -> int:
    return BANDS + 1 + int(min(g_cost / order.step, BUCKETS - 1))


@inlined
def _link(entries: np.ndarray, heads: np.ndarray, entry: int, chosen: int) -> None:
    entries[np.uint32(entry)].link, heads[np.uint32(chosen)] = heads[np.uint32(chosen)], entry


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
        _link(entries, heads, entry, int(min((entries[entry].priority - floor) / width, BANDS)))
        entry = following
    return floor, width
