"""The result of planning one path, by an exact or a learned planner."""

import itertools
import math
from dataclasses import dataclass, field

import numpy as np


@dataclass(slots=True, eq=False)
class Plan:
    """A path, and what it took to find it.

    Attributes:
        found: whether there is a path.
        cells: (n, ndim) int64 from start to goal, each a move from the one before; empty when not found.
        cost: the sum of each move's length times the entered cell's cost, plus that of turning; or inf.
        expanded: how many cells the search closed.
        closed: with `trace=True`, those cells in order, as (expanded, ndim).
        corners: of an any-angle path, whose lines `cells` draws.
        via: the places of the via points in `cells`, or in `corners` if there are any.
        start_heading: in radians, if one was asked for.
        goal_heading: the same.
    """

    found: bool
    cells: np.ndarray
    cost: float
    expanded: int
    closed: np.ndarray | None = field(default=None, repr=False)
    corners: np.ndarray | None = field(default=None, repr=False)
    via: tuple[int, ...] = field(default=(), repr=False)
    start_heading: float | None = field(default=None, repr=False)
    goal_heading: float | None = field(default=None, repr=False)

    @property
    def legs(self) -> list[np.ndarray]:
        """The path's cells, or its any-angle corners, in parts that meet at the via points."""
        points = self.cells if self.corners is None else self.corners
        return [points[first : last + 1] for first, last in itertools.pairwise((0, *self.via, len(points)))]

    @property
    def waypoints(self) -> np.ndarray:
        """The start, the cells where the path turns, the via points, and the goal."""
        return join_legs([turning_points(leg) for leg in self.legs])

    def poses(self, points: np.ndarray | None = None) -> np.ndarray:
        """Add a yaw to each point of a 2D route.

        Args:
            points: (n, 2), such as the pruned or the smoothed route. The default is `waypoints`.

        Returns:
            (n, 3): row, col, and the yaw towards the next point, in radians from -π to π. It is 0 along a
            row, and π/2 towards row 0. The first and the last are the plan's headings, where it has them.
        """
        points = self.waypoints if points is None else np.asarray(points)
        rows, cols = np.diff(points, axis=0).T
        yaws = np.arctan2(0.0 - rows, cols)  # A plain minus would make due west -π.
        yaws = np.append(yaws, yaws[-1:] if len(yaws) else np.zeros(len(points)))
        for end, heading in ((0, self.start_heading), (-1, self.goal_heading)):
            if heading is not None and len(yaws):
                yaws[end] = math.remainder(heading, math.tau)
        return np.column_stack([points, yaws])


def turning_points(cells: np.ndarray) -> np.ndarray:
    """Drop the cells that lie straight between their neighbours."""
    moves = np.diff(cells, axis=0)
    headings = moves // np.gcd.reduce(moves, axis=1, keepdims=True).clip(min=1)
    turns = np.ones(len(cells), bool)
    turns[1:-1] = (headings[1:] != headings[:-1]).any(axis=1)
    return cells[turns]


def turning(points: np.ndarray) -> float:
    """Add up the radians that the lines through (n, ndim) points turn by."""
    legs = np.diff(points, axis=0)
    headings = legs / np.linalg.norm(legs, axis=1, keepdims=True)
    return float(2 * np.arcsin(np.minimum(np.linalg.norm(np.diff(headings, axis=0), axis=1) / 2, 1)).sum())


def join_legs(legs: list[np.ndarray]) -> np.ndarray:
    """Chain arrays of points, each of which begins where the one before ends."""
    return np.concatenate([legs[0], *(leg[1:] for leg in legs[1:])])


def join_plans(plans: list[Plan]) -> Plan:
    """Chain plans, each from the goal of the one before. If any has no path, the whole has none."""
    cost, expanded = sum(plan.cost for plan in plans), sum(plan.expanded for plan in plans)
    joined = Plan(cost < math.inf, plans[0].cells[:0], cost, expanded)
    if traces := [plan.closed for plan in plans if plan.closed is not None]:
        joined.closed = np.concatenate(traces)
    if joined.found:
        legs = [plan.legs[0] for plan in plans]
        joined.cells = join_legs([plan.cells for plan in plans])
        joined.corners = None if plans[0].corners is None else join_legs(legs)
        joined.via = tuple(itertools.accumulate(len(leg) - 1 for leg in legs if len(leg) > 1))[:-1]
    return joined
