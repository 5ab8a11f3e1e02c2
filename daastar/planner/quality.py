"""`quality`: the one setting that trades a learned planner's paths against its search's effort."""

import numpy as np

from daastar.errors import InputError
from daastar.search.angular import Weights

AS_TRAINED = 0.5
TIE_BREAK = 0.002  # of the learned costs: enough to choose among the shortest paths, and seldom to leave them


def check_quality(quality: float) -> float:
    if not 0 <= quality <= 1:
        raise InputError(f"quality must lie between 0 and 1, not {quality}")
    return quality


def at_quality(
    quality: float, cost: np.ndarray, weights: Weights, binary: bool
) -> tuple[np.ndarray, Weights]:
    """The costs and weights to search with. They move in a line from the trained ones to either end's.

    0 is a greedy search. 1 is A* for the fewest moves on a binary map, and Dijkstra on an image's costs.
    """
    share = abs(check_quality(quality) - AS_TRAINED) / AS_TRAINED
    if not share:
        return cost, weights
    lam, kappa, alpha = weights
    if quality < AS_TRAINED:
        return cost, Weights(lam + share * (1 - lam), kappa, alpha)
    if not binary:
        return cost, Weights((1 - share) * lam, kappa, alpha)
    evened = share + (1 - share + share * TIE_BREAK) * cost
    return evened, Weights(lam + share * (0.5 - lam), (1 - share) * kappa, alpha)
