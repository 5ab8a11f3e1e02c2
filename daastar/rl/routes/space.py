"""Where a UAV may be, and exact distances to boxes. A box is its lowest and its highest corner."""

import math
from typing import NamedTuple

import numpy as np

from daastar.search.compiled import inlined, kernel
from daastar.search.sight import Point, between, point

SLACK = 1e-9  # metres; a route may keep exactly to a limit


class Space(NamedTuple):
    """The airspace and its limits, in metres. `is_safe` is its test of a segment."""

    boxes: np.ndarray  # (n, 2, 3)
    top: Point  # the far corner of the airspace; the near one is 0
    safe: float  # the least distance from a box
    base: Point
    radius: float  # the greatest distance from the base


@kernel
def norm(offset: Point) -> float:
    return math.sqrt(offset[0] ** 2 + offset[1] ** 2 + offset[2] ** 2)


@kernel
def along(start: Point, offset: Point, share: float) -> Point:
    return start[0] + share * offset[0], start[1] + share * offset[1], start[2] + share * offset[2]


@kernel
def to_box(here: Point, low: Point, high: Point) -> Point:
    """The vector to the box's nearest point."""
    return (
        min(max(here[0], low[0]), high[0]) - here[0],
        min(max(here[1], low[1]), high[1]) - here[1],
        min(max(here[2], low[2]), high[2]) - here[2],
    )


@inlined
def corners_of(boxes: np.ndarray, box: int) -> tuple[Point, Point]:
    low = boxes[box, 0, 0], boxes[box, 0, 1], boxes[box, 0, 2]
    return low, (boxes[box, 1, 0], boxes[box, 1, 1], boxes[box, 1, 2])


@kernel
def _closing(start: Point, offset: Point, share: float, low: Point, high: Point) -> float:
    """How fast the leg nears the box. It falls along the leg, in a straight line between the box's planes."""
    gap = to_box(along(start, offset, share), low, high)
    return gap[0] * offset[0] + gap[1] * offset[1] + gap[2] * offset[2]


@kernel
def leg_gap(start: Point, offset: Point, low: Point, high: Point) -> float:
    """The least distance from a leg to a box."""
    before, after = 0.0, 1.0
    nearing, leaving = _closing(start, offset, before, low, high), _closing(start, offset, after, low, high)
    if nearing <= 0 or leaving >= 0:
        return norm(to_box(along(start, offset, 0.0 if nearing <= 0 else 1.0), low, high))
    for axis in range(3):
        for plane in (low[axis], high[axis]):
            share = (plane - start[axis]) / offset[axis] if offset[axis] else 0.0
            if before < share < after:
                closing = _closing(start, offset, share, low, high)
                if closing > 0:
                    before, nearing = share, closing
                else:
                    after, leaving = share, closing
    nearest = before + (after - before) * nearing / (nearing - leaving)
    return norm(to_box(along(start, offset, nearest), low, high))


@kernel
def gap_within(boxes: np.ndarray, here: Point, there: Point, most: float) -> float:
    """The least distance from a leg to any box, or `most` if that is less."""
    for box in range(len(boxes)):
        low, high = corners_of(boxes, box)
        near = True
        for axis in range(3):
            near &= min(here[axis], there[axis]) - most < high[axis]
            near &= max(here[axis], there[axis]) + most > low[axis]
        if near:
            most = min(most, leg_gap(here, between(here, there), low, high))
    return most


@kernel
def is_inside(space: Space, here: Point) -> bool:
    within = norm(between(space.base, here)) <= space.radius + SLACK
    for axis in range(3):
        within &= -SLACK <= here[axis] <= space.top[axis] + SLACK
    return within


@kernel
def is_safe(space: Space, here: Point, there: Point) -> bool:
    """Whether a leg from a safe point keeps to the ceiling, the radius and the safe distance all along."""
    return is_inside(space, there) and gap_within(space.boxes, here, there, space.safe) >= space.safe - SLACK


@kernel
def clearance(boxes: np.ndarray, route: np.ndarray) -> float:
    """The least distance from an (n, 3) route to any box."""
    least = math.inf
    for i in range(len(route)):
        least = gap_within(boxes, point(route[max(i - 1, 0)]), point(route[i]), least)
    return least
