"""What a search remembers of each cell, and the path that is read from it."""

import math
from typing import NamedTuple

import numpy as np

from daastar.search.compiled import inlined, kernel
from daastar.search.lattice import Lattice, locate
from daastar.search.lines import line_length
from daastar.search.pairing_heap import NONE


class Workspace(NamedTuple):
    """A search's arrays over the cells. They are reused, so a search takes no longer on a larger map."""

    g_cost: np.ndarray  # from the start: inf until a cell is reached, and negated once it is closed
    parent: np.ndarray
    visited: np.ndarray  # lists the cells whose `g_cost` a search has left finite
    pending: np.ndarray  # for `delta_stepping`: whether a reached cell waits to be expanded


def make_workspace(cells: int) -> Workspace:
    return Workspace(np.full(cells, np.inf), *make_lists(cells))


def make_lists(cells: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Allocate all of a workspace but `g_cost`. `visited` needs room for one write past its end."""
    return np.empty(cells, np.int32), np.empty(cells + 1, np.int32), np.empty(cells, bool)


@inlined
def is_closed(g_cost: float) -> bool:
    return math.copysign(1.0, g_cost) < 0


@inlined
def forget(work: Workspace, visited: int) -> None:
    """Reset the `visited` cells that a search has reached, so that the next one can begin."""
    for i in range(visited):
        work.g_cost[np.uint32(work.visited[i])] = np.inf


@kernel
def ancestry(work: Workspace, goal: int) -> np.ndarray:
    """The chain of parents from the start to `goal`; empty if the search found no path."""
    count, cell = 0, NONE if work.g_cost[goal] == np.inf else goal
    while cell != NONE:
        count, cell = count + 1, work.parent[cell]
    chain = np.empty(count, np.int64)
    for i in range(count - 1, -1, -1):
        chain[i], goal = goal, work.parent[goal]
    return chain


@kernel
def take_path(
    lattice: Lattice, cost: np.ndarray, goal: int, work: Workspace, visited: int, ndim: int
) -> tuple[np.ndarray, float]:
    """Read the path to `goal` as (n, ndim) coordinates, with its cost, and reset the workspace."""
    chain = ancestry(work, goal)
    forget(work, visited)
    points, total = np.empty((len(chain), ndim), np.int64), 0.0 if len(chain) else np.inf
    for i in range(len(chain)):  # The cost is summed afresh, with the true √2 and √3.
        points[i, 0], points[i, ndim - 2], points[i, ndim - 1] = locate(lattice, chain[i])
        total += line_length(lattice, chain[max(i - 1, 0)], chain[i]) * (cost[chain[i]] if len(cost) else 1.0)
    return points, total
