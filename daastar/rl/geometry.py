"""Positions and moves among voxels, as (z, row, col). The voxels' centres have whole coordinates."""

import math

import numpy as np

from daastar.search import sight
from daastar.search.compiled import kernel
from daastar.search.sight import POINT, Cell, Point, route_is_clear
from daastar.search.sight import between as between
from daastar.search.sight import point as point


@kernel
def cell_at(position: Point) -> Cell:
    """The voxel that holds a position."""
    return math.floor(position[0] + 0.5), math.floor(position[1] + 0.5), math.floor(position[2] + 0.5)


@kernel
def move_cost(offset: Point, level: float, vertical: float) -> float:
    """The cost of a move, at `level` for a cell of level distance and `vertical` for a layer."""
    return level * math.sqrt(offset[1] ** 2 + offset[2] ** 2) + vertical * abs(offset[0])


@kernel
def first_hit(free: np.ndarray, start: Point, offset: Point, margin: float) -> tuple[bool, Cell]:
    return sight.first_hit(free, start, offset, (0.0, margin, margin))


def is_clear(free: np.ndarray, points: np.ndarray) -> bool:
    return route_is_clear(free, points, POINT)


effort = move_cost
