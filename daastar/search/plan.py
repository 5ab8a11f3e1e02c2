"""The result of planning one path, by an exact or a learned planner."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(slots=True, eq=False)
class Plan:
    found: bool
    cells: np.ndarray  # (n, ndim) int64, each a move from the one before; empty when not found
    cost: float  # the sum of each move's length times the entered cell's cost; inf when not found
    expanded: int  # how many cells the search closed
    closed: np.ndarray | None = field(
        default=None, repr=False
    )  # with `trace=True`: (expanded, ndim), in order
    corners: np.ndarray | None = field(
        default=None, repr=False
    )  # of an any-angle path; `cells` draws its lines

    @property
    def waypoints(self) -> np.ndarray:
        """The start, the cells where the path turns, and the goal."""
        return turning_points(self.cells if self.corners is None else self.corners)


def turning_points(cells: np.ndarray) -> np.ndarray:
    """`cells` without those that lie straight between their neighbours."""
    moves = np.diff(cells, axis=0)
    headings = moves // np.gcd.reduce(moves, axis=1, keepdims=True).clip(min=1)
    turns = np.ones(len(cells), bool)
    turns[1:-1] = (headings[1:] != headings[:-1]).any(axis=1)
    return cells[turns]
