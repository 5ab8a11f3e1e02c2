"""The least-energy route over a grid on which each node allows one interval of altitudes.

A search of voxels would visit every layer of every column. This one keeps the altitude as a number,
changes it only when a move forces that, and keeps for each node only the arrivals that no other one beats.
"""

import numpy as np

from daastar.errors import InputError
from daastar.search.compiled import inlined, kernel
from daastar.search.integers import widen
from daastar.search.lattice import SQRT2, grid_distance
from daastar.search.pairing_heap import ENTRY, NONE, pop, push

# One way to arrive at a node. `next` links the node's labels, or is BEATEN once a better one has come.
LABEL = np.dtype([("g_cost", "f8"), ("altitude", "f4"), ("node", "i4"), ("parent", "i4"), ("next", "i4")])
ROOMS = 2**21, 2**23, 2**25  # labels; each takes 48 bytes with its entry in the heap
OUT_OF_ROOM = BEATEN = -2
TIE = 1e-6
MOVES = (0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)


def search_columns(
    floors: np.ndarray, ceilings: np.ndarray, start: int, goal: int, climb_cost: float
) -> tuple[np.ndarray, np.ndarray]:
    """Find the cheapest route by 8 level moves, and by climbs and descents at the nodes.

    Args:
        floors: (H, W) float32, the least altitude of each node. The nodes on the border must be closed.
        ceilings: The greatest. A node is closed if this is under its floor.
        start: A flat index. The route begins on its floor.
        goal: Likewise.
        climb_cost: Of one unit of altitude, up or down, where a move along an axis costs 1.

    Returns:
        The route's n nodes, and the altitude at which it arrives at each; both empty if there is no route.
    """
    for room in ROOMS:
        labels = np.empty(room, LABEL)
        last = _label_setting(
            floors.ravel(), ceilings.ravel(), floors.shape[1], start, goal, climb_cost, labels
        )
        if last != OUT_OF_ROOM:
            chain = []
            while last != NONE:
                chain.append(last)
                last = labels["parent"][last]
            return labels["node"][chain[::-1]], labels["altitude"][chain[::-1]]
    raise InputError(f"the search is over the limit of {ROOMS[-1]:,} states; plan the flight in parts")


@kernel
def are_connected(floors: np.ndarray, ceilings: np.ndarray, width: int, start: int, goal: int) -> bool:
    """Whether `search_columns` would find a route, on flat arrays. A breadth-first flood tells far sooner."""
    seen, queue = np.zeros(len(floors), np.bool_), np.empty(len(floors), np.int32)
    seen[start], queue[0], done, count = True, start, 0, 1 if floors[start] <= ceilings[start] else 0
    while done < count:
        node, done = queue[done], done + 1
        if node == goal:
            return True
        for drow, dcol in MOVES:
            neighbor = node + drow * width + dcol
            if not seen[neighbor] and max(floors[node], floors[neighbor]) <= min(
                ceilings[node], ceilings[neighbor]
            ):
                seen[neighbor], queue[count], count = True, neighbor, count + 1
    return False


@kernel
def _label_setting(
    floors: np.ndarray,
    ceilings: np.ndarray,
    width: int,
    start: int,
    goal: int,
    climb_cost: float,
    labels: np.ndarray,
) -> int:
    """A* with a Pareto set of labels at each node (label setting: Martins, 1984). Gives the goal's label."""
    entries, firsts = np.empty(len(labels), ENTRY), np.full(len(floors), NONE, np.int32)
    labels[0].g_cost, labels[0].altitude, labels[0].node = 0.0, floors[start], start
    labels[0].parent, labels[0].next, firsts[start] = NONE, NONE, 0
    root, used = push(entries, NONE, 0, 0.0, 0.0, 0), 1
    goal_row, goal_col = divmod(goal, width)
    while root != NONE:
        current, root = root, pop(entries, root)
        node, here = widen(labels[current].node), labels[current].altitude
        if labels[current].next == BEATEN:
            continue
        if node == goal:
            return current
        if used + len(MOVES) > len(labels):
            return OUT_OF_ROOM
        row, col = divmod(node, width)
        for drow, dcol in MOVES:
            neighbor = node + drow * width + dcol
            floor, ceiling = max(floors[node], floors[neighbor]), min(ceilings[node], ceilings[neighbor])
            if floor > ceiling:
                continue
            altitude = min(max(here, floor), ceiling)
            g_cost = (
                labels[current].g_cost + (SQRT2 if drow and dcol else 1.0) + climb_cost * _gap(altitude, here)
            )
            if _is_beaten(labels, firsts, neighbor, g_cost, altitude, climb_cost):
                continue
            new = labels[used]
            new.g_cost, new.altitude, new.node, new.parent = g_cost, altitude, neighbor, current
            new.next, firsts[neighbor] = firsts[neighbor], used
            level = grid_distance(True, 0, goal_row - row - drow, goal_col - col - dcol)
            priority = g_cost + level + climb_cost * _gap(altitude, floors[goal])
            root, used = push(entries, root, used, priority, level, used), used + 1
    return NONE


@inlined
def _gap(one: float, other: float) -> float:
    """In float64, so that a climb in parts costs what it costs at once."""
    return abs(np.float64(one) - np.float64(other))


@inlined
def _is_beaten(
    labels: np.ndarray, firsts: np.ndarray, node: int, g_cost: float, altitude: float, climb_cost: float
) -> bool:
    """Whether a label of `node` gets to `altitude` for `g_cost` or less.

    The labels that the new arrival beats in the same way are unlinked.
    """
    before, label = widen(NONE), widen(firsts[node])
    while label != NONE:
        other = labels[label]
        following = widen(other.next)
        change = climb_cost * _gap(other.altitude, altitude)
        if other.g_cost + change <= g_cost + TIE:
            return True
        if g_cost + change > other.g_cost + TIE:
            before = label
        elif before == NONE:
            firsts[node], other.next = following, BEATEN
        else:
            labels[before].next, other.next = following, BEATEN
        label = following
    return False
