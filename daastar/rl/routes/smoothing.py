"""Pulling a route among boxes taut, by a seeded local search that moves its corners.

`search.shortcuts` only drops points. In 3D the shortest way bends on the boxes' edges, where no point lay.
"""

import math

import numpy as np

from daastar.rl.routes.space import Space, along, is_safe, norm
from daastar.search.compiled import kernel
from daastar.search.sight import Point, between, point

TURN_COST = 1.0  # the metres that a turn must save
TRIES = 20_000  # and some more for each corner
NUDGES = 0.01, 20.0  # the least and the greatest, in metres


def corners(route: np.ndarray) -> np.ndarray:
    """Keep the ends of an (n, 3) route, and the points where it turns."""
    route = route[np.append(True, np.diff(route, axis=0).any(axis=1))]
    legs = np.diff(route, axis=0)
    headings, turning = legs / np.linalg.norm(legs, axis=1, keepdims=True), np.ones(len(route), bool)
    turning[1:-1] = np.linalg.norm(np.diff(headings, axis=0), axis=1) > 1e-9
    return route[turning]


def pulled_taut(space: Space, route: np.ndarray, turn_cost: float = TURN_COST) -> np.ndarray:
    """Shorten a safe (n, 3) route until its metres, plus `turn_cost` for each turn, are locally least."""
    route, rng = corners(route), np.random.default_rng(0)
    for cost in (turn_cost / 10, turn_cost):  # With spare corners it slides round buildings more freely.
        route = _improve(space, route, cost, TRIES + 100 * len(route), rng)
    return corners(route)


@kernel
def _nudged(here: Point, rng: np.random.Generator) -> Point:
    """Move a point at random, by a step whose size is log-uniform between the `NUDGES`."""
    size = NUDGES[0] * (NUDGES[1] / NUDGES[0]) ** rng.random()
    # A corner that rests on an edge can move along one axis only.
    shift = rng.random() - 0.5, rng.random() - 0.5, rng.random() - 0.5
    kept = rng.random() < 0.6, rng.random() < 0.6, rng.random() < 0.6
    return along(here, (shift[0] * kept[0], shift[1] * kept[1], shift[2] * kept[2]), size)


@kernel
def _improve(
    space: Space, route: np.ndarray, turn_cost: float, tries: int, rng: np.random.Generator
) -> np.ndarray:
    """Stochastic hill climbing: drop, split, merge or move a corner, and keep each safe change that gains."""
    points = [point(row) for row in route]
    for _ in range(tries):
        if len(points) < 3:
            break
        i, kind, share = 1 + int(rng.random() * (len(points) - 2)), rng.random(), rng.random() ** 2
        before, here, after = points[i - 1], points[i], points[i + 1]
        # The corners from i up to `stop` make way for the first `count` of `new`.
        stop, count, new = i + 1, 1, (_nudged(here, rng), here)
        if kind < 0.05:
            count = 0
        elif kind < 0.15:
            count, new = (
                2,
                (along(here, between(here, before), share), along(here, between(here, after), share)),
            )
        elif kind < 0.4 and i + 2 < len(points):
            leg, apart = between(before, here), norm(between(here, after))
            stop, new = i + 2, (_nudged(along(here, leg, rng.random() * apart / norm(leg)), rng), here)
        elif kind < 0.6:
            toward = before if kind < 0.5 else after
            new = _nudged(along(here, between(here, toward), share * (rng.random() - 0.5) / 4), rng), here
        chain = before, new[0] if count else before, new[count - 1] if count else before, points[stop]
        gain = turn_cost * (stop - i - count)
        for j in range(i, stop + 1):
            gain += norm(between(points[j - 1], points[j]))
        for j in range(3):
            gain -= norm(between(chain[j], chain[j + 1]))
        fit = gain > 0 and math.isfinite(gain)
        for j in range(3):
            fit = fit and is_safe(space, chain[j], chain[j + 1])
        if fit:
            for _ in range(i, stop):
                points.pop(i)
            for j in range(count):
                points.insert(i + j, new[j])
    return np.array(points)
