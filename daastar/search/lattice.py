"""The moves of a 2D or 3D grid. Kernels see cells as flat indices, and a 2D grid as a 3D one of depth 1."""

import itertools
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from daastar.errors import InputError
from daastar.search.compiled import inlined
from daastar.search.integers import divide

NEIGHBOR_COUNTS = {2: (4, 8), 3: (6, 26)}

# On a binary grain, sums of these are exact in any order, so paths of equal length tie exactly.
SQRT2, SQRT3 = (round(math.sqrt(axes) * 2**32) / 2**32 for axes in (2, 3))
EXACT_STEPS = (1.0, SQRT2, SQRT3)  # the length of a move along one, two and three axes
FLOAT_STEPS = (1.0, math.sqrt(2), math.sqrt(3))  # rounding decides ties, as in the published baselines
UNIT_STEPS = (1.0, 1.0, 1.0)
LONGEST_MOVE = 1.75  # √3, and a margin for rounding

MOVE = np.dtype(
    [("z", "i4"), ("row", "i4"), ("col", "i4"), ("offset", "i4"), ("needs", "i8"), ("length", "f8")]
)


class Lattice(NamedTuple):
    """A grid's size and its moves. A set of moves is a bit mask, in which bit k stands for `moves[k]`."""

    depth: int
    height: int
    width: int
    moves: np.ndarray  # of MOVE; `needs` is the set of moves whose cells must all be free
    leaving: np.ndarray  # (3, 2): the moves that leave the grid from each axis's first and last layer
    diagonal: bool
    corner_cutting: bool


@lru_cache(maxsize=64)
def make_lattice(
    shape: tuple[int, ...],
    neighbors: int | None,
    corner_cutting: bool,
    lengths: tuple[float, ...] = EXACT_STEPS,
) -> Lattice:
    """List the moves of a grid of this shape.

    Args:
        shape: (H, W) or (Z, H, W).
        neighbors: 4 or 8 in 2D, 6 or 26 in 3D, or None for all.
        corner_cutting: Whether a diagonal move may pass a blocked cell beside it.
        lengths: Of a move along one, two and three axes.

    Raises:
        InputError: If `neighbors` does not suit the shape.
    """
    straight, every = NEIGHBOR_COUNTS[len(shape)]
    if neighbors not in (None, straight, every):
        raise InputError(f"neighbors must be {straight} or {every} on a {len(shape)}D map, not {neighbors!r}")
    diagonal = neighbors != straight
    depth, height, width = (1, *shape)[-3:]
    steps = np.array(list(itertools.product((-1, 0, 1) if len(shape) == 3 else (0,), *[(-1, 0, 1)] * 2)))
    axes = np.count_nonzero(steps, axis=1)
    steps = steps[axes > 0 if diagonal else axes == 1]
    bits = 1 << np.arange(len(steps))
    same = steps[None] == steps[:, None]
    needed = (same if corner_cutting else same | (steps[None] == 0)).all(axis=2)

    moves = np.empty(len(steps), MOVE)
    moves["z"], moves["row"], moves["col"] = steps.T
    moves["offset"] = steps @ (height * width, width, 1)
    moves["needs"] = needed @ bits
    moves["length"] = np.take(lengths, np.count_nonzero(steps, axis=1) - 1)
    leaving = np.stack([bits @ (steps == -1), bits @ (steps == 1)], axis=1)
    return Lattice(depth, height, width, moves, leaving, diagonal, bool(corner_cutting and diagonal))


@inlined
def locate(lattice: Lattice, cell: int) -> tuple[int, int, int]:
    """The (z, row, col) of a flat index."""
    line = divide(cell, lattice.width)
    z = divide(line, lattice.height) if lattice.depth > 1 else 0
    return z, line - z * lattice.height, cell - line * lattice.width


@inlined
def index_of(lattice: Lattice, z: int, row: int, col: int) -> int:
    return (z * lattice.height + row) * lattice.width + col


@inlined
def free_moves(lattice: Lattice, free: np.ndarray, cell: int, z: int, row: int, col: int) -> int:
    """The moves from `cell`, which is at (z, row, col), that end on a free cell."""
    leaving = lattice.leaving
    outside = leaving[0, 0] * (z == 0) | leaving[0, 1] * (z == lattice.depth - 1)
    outside |= leaving[1, 0] * (row == 0) | leaving[1, 1] * (row == lattice.height - 1)
    outside |= leaving[2, 0] * (col == 0) | leaving[2, 1] * (col == lattice.width - 1)
    found = 0
    for k in range(len(lattice.moves)):
        if not outside or not outside >> k & 1:  # The first test lifts the second out of the loop.
            found |= free[np.uint32(cell + lattice.moves[k].offset)] << k
    return found


@inlined
def grid_distance(diagonal: bool, dz: int, drow: int, dcol: int) -> float:
    """The length of the shortest path if no cell is blocked: the octile or the Manhattan distance."""
    dz, drow, dcol = abs(dz), abs(drow), abs(dcol)
    total = dz + drow + dcol
    if not diagonal:
        return float(total)
    most, least = max(dz, max(drow, dcol)), min(dz, min(drow, dcol))
    return most + (SQRT2 - 1) * (total - most - least) + (SQRT3 - SQRT2) * least


@inlined
def straight_distance(dz: int, drow: int, dcol: int) -> float:
    return math.sqrt(dz * dz + drow * drow + dcol * dcol)
