"""Positions and moves among voxels, as (z, row, col). The voxels' centres have whole coordinates."""

import math

from daastar.search.compiled import kernel
from daastar.search.sight import Cell, Point


@kernel
def cell_at(position: Point) -> Cell:
    """The voxel that holds a position."""
    return math.floor(position[0] + 0.5), math.floor(position[1] + 0.5), math.floor(position[2] + 0.5)


@kernel
def move_cost(offset: Point, level: float, vertical: float) -> float:
    """The cost of a move, at `level` for a cell of level distance and `vertical` for a layer."""
    return level * math.sqrt(offset[1] ** 2 + offset[2] ** 2) + vertical * abs(offset[0])
