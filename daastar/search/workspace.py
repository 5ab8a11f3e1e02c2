"""What a search remembers of each cell, and the path that is read from it."""

import math
from typing import NamedTuple

import numpy as np

from daastar.search.compiled import inlined, kernel
from daastar.search.frontier import NONE
from daastar.search.lattice import Lattice, locate
from daastar.search.lines import line_length


class Workspace(NamedTuple):
    """A search touches only the cells that it reaches, and `forget` only those, so neither takes longer
    on a larger map."""

    spent: (
        np.ndarray
    )  # the cost from the start: inf until a cell is reached, negated if it is closed for good
    parent: np.ndarray
    visited: np.ndarray  # lists the cells whose `spent` a search has left finite
    pending: np.ndarray  # for `wavefront`: whether a reached cell waits to be expanded


def make_workspace(cells: int) -> Workspace:
    return Workspace(np.full(cells, np.inf), *make_lists(cells))


def make_lists(cells: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All of a workspace but `spent`. `visited` needs room for one write past its end."""
    return np.empty(cells, np.int32), np.empty(cells + 1, np.int32), np.empty(cells, bool)


@inlined
def is_closed(spent: float) -> bool:
    return math.copysign(1.0, spent) < 0


@inlined
def forget(work: Workspace, visited: int) -> None:
    """Make the workspace ready for the next search."""
    for i in range(visited):
        work.spent[np.uint32(work.visited[i])] = np.inf


@kernel
def ancestry(work: Workspace, goal: int) -> np.ndarray:
    """The chain of parents from the start to `goal`; empty if the search found no path."""
    count, cell = 0, NONE if work.spent[goal] == np.inf else goal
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
    """The ancestry of `goal` as (n, ndim) coordinates, and its cost. The search is then forgotten."""
    chain = ancestry(work, goal)
    forget(work, visited)
    points, total = np.empty((len(chain), ndim), np.int64), 0.0 if len(chain) else np.inf
    for i in range(len(chain)):  # The cost is summed afresh, with the true √2 and √3.
        points[i, 0], points[i, ndim - 2], points[i, ndim - 1] = locate(lattice, chain[i])
        total += line_length(lattice, chain[max(i - 1, 0)], chain[i]) * (cost[chain[i]] if len(cost) else 1.0)
    return points, total
