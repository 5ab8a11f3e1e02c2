"""The timing of a route under limits of speed and acceleration, by a trapezoidal speed profile.

A sharp turn at speed would take unbounded acceleration, so the UAV stops at every corner.
"""

import math

import numpy as np

from daastar.search.compiled import kernel


@kernel
def leg_seconds(metres: float, speed: float, acceleration: float) -> float:
    """The time that a straight leg takes from rest to rest."""
    if metres * acceleration < speed**2:
        return 2 * math.sqrt(metres / acceleration)
    return metres / speed + speed / acceleration


def arrival_times(corners: np.ndarray, speed: float, acceleration: float) -> np.ndarray:
    """The second at which each of the (n, 3) corners is reached."""
    lengths = np.linalg.norm(np.diff(corners, axis=0), axis=1)
    return np.cumsum([0, *(leg_seconds(metres, speed, acceleration) for metres in lengths)])


def trajectory(corners: np.ndarray, speed: float, acceleration: float, interval: float) -> np.ndarray:
    """A row of seconds and position for every `interval`, until the UAV rests at the end."""
    arrivals = arrival_times(corners, speed, acceleration)
    times, places = np.arange(math.ceil(arrivals[-1] / interval) + 1) * interval, corners[:1]
    for leg, departs, arrives in zip(np.diff(corners, axis=0), arrivals, arrivals[1:], strict=False):
        whole = arrives - departs
        ramp, passed = min(speed / acceleration, whole / 2), (times - departs).clip(0, whole)
        rising, falling = passed.clip(max=ramp), (passed - whole + ramp).clip(min=0)
        metres = acceleration * (rising**2 / 2 + ramp * (passed - rising) - falling**2 / 2)
        places = places + np.outer(metres / np.linalg.norm(leg), leg)
    return np.column_stack([times, np.broadcast_to(places, (len(times), 3))])
