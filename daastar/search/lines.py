"""Straight lines between cells, drawn by Bresenham's rule."""

import numpy as np

from daastar.search.compiled import inlined, kernel
from daastar.search.lattice import Lattice, index_of, locate, straight_distance


@inlined
def line_steps(lattice: Lattice, source: int, target: int) -> tuple[int, int, int, int]:
    """The number of moves from `source` to `target`, and how far they go along each axis."""
    z, row, col = locate(lattice, source)
    to_z, to_row, to_col = locate(lattice, target)
    dz, drow, dcol = to_z - z, to_row - row, to_col - col
    return max(abs(dz), max(abs(drow), abs(dcol))), dz, drow, dcol


@inlined
def line_length(lattice: Lattice, source: int, target: int) -> float:
    _, dz, drow, dcol = line_steps(lattice, source, target)
    return straight_distance(dz, drow, dcol)


@inlined
def _advance(error: int, reach: int, steps: int, stride: int) -> tuple[int, int]:
    """One move along one axis: the new error, and the change of the flat index."""
    error += 2 * abs(reach)
    moved = error > steps
    return error - 2 * steps * moved, np.sign(reach) * stride * moved


@kernel
def in_sight(lattice: Lattice, free: np.ndarray, source: int, target: int, corner_cutting: bool) -> bool:
    """Whether the line's cells are free. Unless it may cut corners, so is the box around each of its moves,
    and then the exact segment between the two centres touches no blocked cell."""
    steps, dz, drow, dcol = line_steps(lattice, source, target)
    cell, z_error, row_error, col_error = source, 0, 0, 0
    for _ in range(steps):
        z_error, z = _advance(z_error, dz, steps, index_of(lattice, 1, 0, 0))
        row_error, row = _advance(row_error, drow, steps, lattice.width)
        col_error, col = _advance(col_error, dcol, steps, 1)
        if not corner_cutting:
            if not (free[cell + row] & free[cell + col] & free[cell + row + col]):
                return False
            if z and not (free[cell + z] & free[cell + z + row] & free[cell + z + col]):
                return False
        cell += z + row + col
        if not free[cell]:
            return False
    return True


@kernel
def draw_lines(lattice: Lattice, corners: np.ndarray) -> np.ndarray:
    """The cells of the lines that join `corners`, each a move of the lattice away from the one before."""
    room = 1
    for i in range(1, len(corners)):
        room += line_steps(lattice, corners[i - 1], corners[i])[0] * (1 if lattice.diagonal else 3)
    cells = np.empty(room, np.int64)
    count = 0
    if len(corners):
        cells[0], count = corners[0], 1
    for i in range(1, len(corners)):
        steps, dz, drow, dcol = line_steps(lattice, corners[i - 1], corners[i])
        z_error, row_error, col_error = 0, 0, 0
        for _ in range(steps):
            z_error, z = _advance(z_error, dz, steps, index_of(lattice, 1, 0, 0))
            row_error, row = _advance(row_error, drow, steps, lattice.width)
            col_error, col = _advance(col_error, dcol, steps, 1)
            for move in (z + row + col, 0, 0) if lattice.diagonal else (z, row, col):
                if move:
                    cells[count] = cells[count - 1] + move
                    count += 1
    return cells[:count]
