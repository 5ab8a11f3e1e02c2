"""Shortening a route by straight legs between its own points, in any space that can price a leg."""

from collections.abc import Callable

import numpy as np

from daastar.search.compiled import kernel

LegCosts = Callable[[np.ndarray, np.ndarray], np.ndarray]

TIE = 1 + 1e-11  # Costs this close differ by rounding, and the longer leg wins.


def shortcut(points: np.ndarray, leg_costs: LegCosts, corner_cost: float = 0.0, reach: int = 8) -> np.ndarray:
    """Drop the points of a route that straight legs can skip at no more cost.

    Each pass finds the cheapest chain of legs by dynamic programming, and passes repeat until none drops a
    point.

    Args:
        points: (n, d), from start to goal.
        leg_costs: takes the (m, d) starts and the (m, d) ends of legs, and gives their (m,) costs. A leg that
            is not clear costs inf. If the route has such a leg already, it stays as it is.
        corner_cost: what a point must save to be kept.
        reach: how many points ahead a leg may end, in one pass. With n, the result is the cheapest of all.

    Returns:
        The points that are kept, in order, with both ends.
    """
    while len(points) > 2:
        ends, back = np.nonzero(np.arange(len(points))[:, None] > np.arange(reach))
        costs = np.full((len(points), reach), np.inf)
        costs[ends, back] = leg_costs(points[ends - back - 1], points[ends]) + corner_cost
        kept = _cheapest_chain(costs)
        if kept.all():
            break
        points = points[kept]
    return points


@kernel
def _cheapest_chain(costs: np.ndarray) -> np.ndarray:
    """Mark the points of the cheapest chain of legs. `costs[end, k]` is the leg that skips k points."""
    count, reach = costs.shape
    g_cost, parent, fixed = np.zeros(count), np.empty(count, np.int64), 0
    for end in range(1, count):
        g_cost[end], parent[end] = g_cost[end - 1] + costs[end, 0], end - 1
        if costs[end, 0] == np.inf:
            g_cost[end], fixed = 0.0, end
        for source in range(end - 2, max(end - reach, fixed) - 1, -1):
            offer = g_cost[source] + costs[end, end - source - 1]
            if offer <= TIE * g_cost[end]:
                g_cost[end], parent[end] = offer, source
    kept, point = np.zeros(count, np.bool_), count - 1
    while point:
        kept[point], point = True, parent[point]
    kept[0] = True
    return kept
