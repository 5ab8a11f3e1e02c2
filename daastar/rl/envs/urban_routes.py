"""A route through voxels pulled taut, and as a B-spline."""

import math

import numpy as np

from daastar.rl.geometry import between, effort, first_hit, is_clear, point
from daastar.search.compiled import kernel
from daastar.search.plan import turning_points

MOST_CORNERS = 400  # that `taut` tries to join
SPLINE_SPACINGS = (8, 4, 2, 1, 0.5, 0.25)  # cells between control points; the first that is clear wins
POINTS_PER_SPAN = 6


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
