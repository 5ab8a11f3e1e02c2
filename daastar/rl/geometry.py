"""Straight flight through voxels. Their centres have whole coordinates, and all outside is solid."""

import math

import numpy as np

from daastar.search.compiled import inlined, kernel
from daastar.search.plan import turning_points

Point = tuple[float, float, float]
Cell = tuple[int, int, int]

PIECE = 2.0  # cells; a long move is searched in pieces, since its whole bounding box would be large
MOST_CORNERS = 400  # that `taut` tries to join
SPLINE_SPACINGS = (8, 4, 2, 1, 0.5, 0.25)  # cells between control points; the first that is clear wins
POINTS_PER_SPAN = 6


@inlined
def point(values: np.ndarray) -> Point:
    return float(values[0]), float(values[1]), float(values[2])


@kernel
def cell_at(position: Point) -> Cell:
    return math.floor(position[0] + 0.5), math.floor(position[1] + 0.5), math.floor(position[2] + 0.5)


@inlined
def is_free(free: np.ndarray, z: int, row: int, col: int) -> bool:
    depth, height, width = free.shape
    return 0 <= z < depth and 0 <= row < height and 0 <= col < width and free[z, row, col]


@kernel
def between(here: Point, there: Point) -> Point:
    return there[0] - here[0], there[1] - here[1], there[2] - here[2]


@kernel
def effort(offset: Point, level: float, vertical: float) -> float:
    """The cost of a move, at `level` for a cell of level distance and `vertical` for a layer."""
    return level * math.sqrt(offset[1] ** 2 + offset[2] ** 2) + vertical * abs(offset[0])


@kernel
def first_hit(free: np.ndarray, start: Point, offset: Point, margin: float) -> tuple[bool, Cell]:
    """Whether the move comes within `margin`, sideways, of a blocked voxel; and the first such voxel."""
    reach = 0.5, 0.5 + margin, 0.5 + margin
    pieces = max(math.ceil(max(abs(offset[0]), abs(offset[1]), abs(offset[2])) / PIECE), 1)
    soonest, hit = math.inf, (0, 0, 0)
    for piece in range(pieces):
        shares = piece / pieces, (piece + 1) / pieces
        for z in range(*_touched(start[0], offset[0], shares, reach[0])):
            for row in range(*_touched(start[1], offset[1], shares, reach[1])):
                for col in range(*_touched(start[2], offset[2], shares, reach[2])):
                    if is_free(free, z, row, col):
                        continue
                    enters, leaves = 0.0, 1.0
                    for axis, centre in enumerate((z, row, col)):
                        if offset[axis]:
                            middle, half = (
                                (centre - start[axis]) / offset[axis],
                                reach[axis] / abs(offset[axis]),
                            )
                            enters, leaves = max(enters, middle - half), min(leaves, middle + half)
                    if enters <= leaves + 1e-9 and enters < soonest:
                        soonest, hit = enters, (z, row, col)
        if soonest < math.inf:
            break
    return soonest < math.inf, hit


@kernel
def _touched(start: float, offset: float, shares: tuple[float, float], reach: float) -> tuple[int, int]:
    one, other = start + shares[0] * offset, start + shares[1] * offset
    return math.ceil(min(one, other) - reach), math.floor(max(one, other) + reach) + 1


@kernel
def is_clear(free: np.ndarray, points: np.ndarray) -> bool:
    for i in range(1, len(points)):
        here = point(points[i - 1])
        if first_hit(free, here, between(here, point(points[i])), 0.0)[0]:
            return False
    return True


def taut(free: np.ndarray, route: np.ndarray, level: float, vertical: float) -> tuple[np.ndarray, float]:
    """The cheapest way along `route` that skips points by clear straight lines, and its cost."""
    if len(route) > MOST_CORNERS and route.dtype.kind == "i":
        route = turning_points(route)
    points = route.astype(float)
    spent, before = _shortcuts(free, points, level, vertical)
    kept = [len(points) - 1]
    while kept[-1]:
        kept.append(before[kept[-1]])
    return points[kept[::-1]], float(spent[-1])


@kernel
def _shortcuts(free: np.ndarray, points: np.ndarray, level: float, vertical: float) -> tuple[np.ndarray, ...]:
    spent, before = np.zeros(len(points)), np.arange(len(points)) - 1
    for to in range(1, len(points)):
        there = point(points[to])
        spent[to] = spent[to - 1] + effort(between(point(points[to - 1]), there), level, vertical)
        for source in range(to - 2, max(to - MOST_CORNERS, -1), -1):
            here = point(points[source])
            offer = spent[source] + effort(between(here, there), level, vertical)
            if offer <= spent[to] + 1e-9 and not first_hit(free, here, between(here, there), 0.0)[0]:
                spent[to], before[to] = offer, source
    return spent, before


def b_spline(free: np.ndarray, waypoints: np.ndarray) -> np.ndarray:
    """Points on the smoothest cubic B-spline along `waypoints` that is clear, or else the waypoints."""
    along = np.concatenate([[0], np.linalg.norm(np.diff(waypoints, axis=0), axis=1).cumsum()])
    t = np.linspace(0, 1, POINTS_PER_SPAN, endpoint=False)[:, None]
    basis = np.hstack([(1 - t) ** 3, 3 * t**3 - 6 * t**2 + 4, -3 * t**3 + 3 * t**2 + 3 * t + 1, t**3]) / 6
    for spacing in SPLINE_SPACINGS:
        places = np.linspace(0, along[-1], math.ceil(along[-1] / spacing) + 1)
        controls = np.column_stack([np.interp(places, along, axis) for axis in waypoints.T])
        spans = np.lib.stride_tricks.sliding_window_view(
            np.pad(controls, [(2, 2), (0, 0)], "edge"), 4, axis=0
        )
        curve = np.vstack([np.einsum("tk,sak->sta", basis, spans).reshape(-1, 3), waypoints[-1:]])
        if is_clear(free, curve):
            return curve
    return waypoints
