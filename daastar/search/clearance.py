"""Room for a round robot: where it fits, and how near it comes to an obstacle or to the map's edge."""

import math

import numpy as np

# What a cell costs more where the robot touches an obstacle. With 2, a U-turn round a wall's end would cost
# the same close by as outside the margin.
MARGIN_PENALTY = 4


def room_for(free: np.ndarray, radius: float) -> np.ndarray:
    """Mark the centres where a disc or ball of `radius` cells is on the map, and clear of blocked cells."""
    if radius <= 0.5:
        return free
    gaps, enough = _squared_gaps(free, radius)
    return gaps >= enough


def margin_factors(free: np.ndarray, radius: float, margin: float) -> np.ndarray:
    """Compute float32 factors for the costs, which rise evenly from 1 as the robot enters the margin."""
    gaps = np.sqrt(_squared_gaps(free, radius + margin)[0], dtype=np.float32) / 2
    with np.errstate(over="ignore"):
        inside = 1 - (gaps - np.float32(radius)).clip(min=0) / np.float32(max(margin, 1e-30))
    return 1 + MARGIN_PENALTY * np.where(inside > 1e-6, inside, 0)


def _squared_gaps(free: np.ndarray, reach: float) -> tuple[np.ndarray, int]:
    """Measure from each centre to the nearest blocked square or edge, in half cells squared, to `reach`.

    Squared distances add up axis by axis (Saito and Toriwaki 1994). The second result is the one of `reach`.
    """
    enough = max(math.ceil((2 * min(reach, min(free.shape))) ** 2 - 1e-9), 1)
    gaps = np.pad(free, 1).astype(np.min_scalar_type(2 * enough)) * enough
    for axis, side in enumerate(gaps.shape):
        before = np.moveaxis(gaps.copy(), axis, 0)
        after = np.moveaxis(gaps, axis, 0)
        for shift in range(1, side):
            if (2 * shift - 1) ** 2 >= enough:
                break
            farther = before + (2 * shift - 1) ** 2
            np.minimum(after[shift:], farther[:-shift], out=after[shift:])
            np.minimum(after[:-shift], farther[shift:], out=after[:-shift])
    return gaps[(slice(1, -1),) * free.ndim], enough
