"""Straight lines between cells, drawn by Bresenham's algorithm (1965)."""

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
def _advance(error: int, reach: int, steps: int) -> tuple[int, int]:
    """Make one move along one axis, where the line is `error / (2 * steps)` past its cell: (error, step)."""
    error += 2 * abs(reach)
    moved = error >= 2 * steps
    return error - 2 * steps * moved, np.sign(reach) * moved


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
        z_error = row_error = col_error = steps - 1
        for _ in range(steps):
            z_error, z = _advance(z_error, dz, steps)
            row_error, row = _advance(row_error, drow, steps)
            col_error, col = _advance(col_error, dcol, steps)
            z, row = index_of(lattice, z, 0, 0), row * lattice.width
            for move in (z + row + col, 0, 0) if lattice.diagonal else (z, row, col):
                if move:
                    cells[count] = cells[count - 1] + move
                    count += 1
    return cells[:count]
