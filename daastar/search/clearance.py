"""Room for a round robot."""

import math

import numpy as np


def room_for(free: np.ndarray, radius: float) -> np.ndarray:
    """Where a disc or ball of `radius` cells, on a cell's centre, overlaps no blocked cell.

    The map's edge is no obstacle.
    """
    # Squared distances, in half cells, from a centre to the nearest blocked square. They add up axis by axis.
    enough = math.ceil((2 * min(radius, sum(free.shape))) ** 2 - 1e-9)
    gaps = free.astype(np.min_scalar_type(2 * enough)) * max(enough, 1)
    for axis, side in enumerate(free.shape):
        before = np.moveaxis(gaps.copy(), axis, 0)
        after = np.moveaxis(gaps, axis, 0)
        for shift in range(1, side):
            if (2 * shift - 1) ** 2 >= enough:
                break
            farther = before + (2 * shift - 1) ** 2
            np.minimum(after[shift:], farther[:-shift], out=after[shift:])
            np.minimum(after[:-shift], farther[shift:], out=after[:-shift])
    return gaps >= max(enough, 1)
