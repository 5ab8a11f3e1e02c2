"""From a chain of cells to something that a vehicle can follow: a few straight lines, or a smooth curve."""

import itertools
import math

import numpy as np

from daastar.search.grid import Grid
from daastar.search.lattice import make_lattice
from daastar.search.lines import draw_lines, in_sight
from daastar.search.plan import turning_points

POINTS_PER_CELL = 4
BENDS = (
    1,
    1 / 2,
    1 / 4,
    1 / 8,
    1 / 16,
)  # how much of its full bend a curve tries, before it is left straight


def prune(grid: Grid, cells: np.ndarray) -> np.ndarray:
    """Skip each cell that a straight line can pass by, with a clear view and at no more cost."""
    lattice, free = make_lattice(grid.free.shape, None, False), grid.free.ravel()
    flat = np.ravel_multi_index(tuple(cells.T), grid.free.shape)

    def line_cost(source: int, target: int) -> float:
        if grid.cost is None:
            return 0.0
        entered = draw_lines(lattice, flat[[source, target]])[1:]
        return (
            math.dist(cells[source], cells[target])
            * grid.cost.flat[entered].sum(dtype=float)
            / max(len(entered), 1)
        )

    kept = [0]
    for i in range(1, len(cells) - 1):
        if not (
            in_sight(lattice, free, flat[kept[-1]], flat[i + 1], False)
            and line_cost(kept[-1], i + 1) <= (line_cost(kept[-1], i) + line_cost(i, i + 1)) * (1 + 1e-12)
        ):
            kept.append(i)
    return turning_points(cells[[*kept, -1]]) if len(cells) > 1 else cells


def smooth(grid: Grid, waypoints: np.ndarray) -> np.ndarray:
    """Points on Bézier curves through `waypoints`. They swing wide, since the obstacle is inside a turn."""
    points = waypoints.astype(float)
    if len(points) < 2:
        return points
    legs = np.diff(points, axis=0)
    lengths = np.linalg.norm(legs, axis=1, keepdims=True)
    headings, room = (
        np.pad(legs / lengths, ((1, 1), (0, 0)), "edge"),
        np.pad(lengths, ((1, 1), (0, 0)), "edge"),
    )
    handles = (headings[:-1] + headings[1:]) / 2 * np.minimum(room[:-1], room[1:]) / 3

    curves = [points[:1]]
    for i, leg in enumerate(legs):
        t = np.linspace(0, 1, math.ceil(lengths[i, 0] * POINTS_PER_CELL) + 1)[:, None]
        line = points[i] + t * leg
        bend = 3 * t * (1 - t) * ((1 - t) * (handles[i] - leg / 3) - t * (handles[i + 1] - leg / 3))
        allowed = min(_dearest_touched(grid, line), grid.max_cost)
        tries = (line + share * bend for share in BENDS)
        curves.append(next((curve for curve in tries if _dearest_touched(grid, curve) <= allowed), line)[1:])
    return np.concatenate(curves)


def _dearest_touched(grid: Grid, points: np.ndarray) -> float:
    """The greatest cost under a box of one cell that slides along `points`, less than a cell apart."""
    points = points.round(9)
    low = np.floor(np.minimum(points[:-1], points[1:])).astype(int)
    high = np.ceil(np.maximum(points[:-1], points[1:])).astype(int)
    if low.min() < 0 or (high >= grid.free.shape).any():
        return np.inf
    shifts = np.array(list(itertools.product(range(3), repeat=grid.free.ndim)))
    touched = tuple(np.minimum(low + shifts[:, None], high).T)
    if not grid.free[touched].all():
        return np.inf
    return float(grid.cost[touched].max()) if grid.cost is not None else grid.max_cost
