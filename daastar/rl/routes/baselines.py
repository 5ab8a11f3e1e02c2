"""Planners that are free of the UAV's 26 moves. Each gives a route's points, or none if it finds no route."""

import math

import numpy as np

from daastar.rl.routes.lattice import MotionLattice
from daastar.rl.routes.smoothing import pulled_taut
from daastar.rl.routes.space import Space, along, is_safe, norm
from daastar.search.compiled import kernel
from daastar.search.exact import find_path
from daastar.search.sight import Point, between

GOAL_BIAS, MAX_SAMPLES = 0.05, 20_000  # of RRT
YARDSTICK_STEP, YARDSTICK_TURN_COST = 1.0, 0.01  # metres


@kernel
def rrt(space: Space, start: Point, goal: Point, step: float, rng: np.random.Generator) -> np.ndarray:
    """Grow a rapidly-exploring random tree (LaValle 1998), and return its first route's (n, 3) points."""
    points, parents, route = [start], [-1], [goal]
    for _ in range(MAX_SAMPLES):
        if norm(between(points[-1], goal)) <= step and is_safe(space, points[-1], goal):
            node = len(points) - 1
            while node >= 0:
                route.append(points[node])
                node = parents[node]
            return np.array(route[::-1])
        aim = space.top[0] * rng.random(), space.top[1] * rng.random(), space.top[2] * rng.random()
        aim = goal if rng.random() < GOAL_BIAS else aim
        least, nearest = math.inf, 0
        for node in range(len(points)):
            if norm(between(points[node], aim)) < least:
                least, nearest = norm(between(points[node], aim)), node
        new = along(points[nearest], between(points[nearest], aim), min(step / least, 1.0))
        if is_safe(space, points[nearest], new):
            points.append(new)
            parents.append(nearest)
    return np.empty((0, 3))


def yardstick(space: Space, start: Point, goal: Point) -> np.ndarray:
    """Find a near-shortest route: Theta* (Nash et al. 2007) on a lattice of 1 m, pulled taut."""
    nodes = MotionLattice(space, start, YARDSTICK_STEP)
    ends, legs = nodes.around(goal, 2 * YARDSTICK_STEP)
    if not len(ends):
        return np.empty((0, 3))
    first, last = (
        np.unravel_index(node, nodes.shape) for node in (nodes.node_at(start), ends[legs.argmin()])
    )
    plan = find_path(nodes.exits.reshape(nodes.shape) != 0, first, last, any_angle=True)
    if not plan.found:
        return np.empty((0, 3))
    return pulled_taut(
        space, np.vstack([plan.waypoints * nodes.step + nodes.origin, goal]), YARDSTICK_TURN_COST
    )
