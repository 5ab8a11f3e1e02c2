"""Straight flight through voxels. Their centres have whole coordinates, and all outside is solid."""

import math

import numpy as np

from daastar.search.compiled import inlined, kernel

Point = tuple[float, float, float]
Cell = tuple[int, int, int]

PIECE = 2.0  # cells; a long move is searched in pieces, since its whole bounding box would be large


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
