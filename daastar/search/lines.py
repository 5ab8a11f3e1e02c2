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
def _advance(ahead: int, reach: int, steps: int) -> tuple[int, int]:
    """One move along one axis, where the line is `ahead / (2 * steps)` past its cell: (ahead, step)."""
    ahead += 2 * abs(reach)
    moved = ahead >= 2 * steps
    return ahead - 2 * steps * moved, np.sign(reach) * moved


@kernel
def in_sight(lattice: Lattice, free: np.ndarray, source: int, target: int, corner_cutting: bool) -> bool:
    """Whether a box of one cell can slide from `source` to `target`. With `corner_cutting` it is enough
    that the drawn cells are free."""
    steps, dz, drow, dcol = line_steps(lattice, source, target)
    cell = source
    z_ahead = row_ahead = col_ahead = steps - 1 if corner_cutting else 0
    for _ in range(steps):
        z_ahead, z = _advance(z_ahead, dz, steps)
        row_ahead, row = _advance(row_ahead, drow, steps)
        col_ahead, col = _advance(col_ahead, dcol, steps)
        if not corner_cutting:
            for i in range(1 + abs(z) + (z_ahead > 0)):
                for j in range(1 + abs(row) + (row_ahead > 0)):
                    for k in range(1 + abs(col) + (col_ahead > 0)):
                        aside = index_of(lattice, i * np.sign(dz), j * np.sign(drow), k * np.sign(dcol))
                        if not free[cell + aside]:
                            return False
        cell += index_of(lattice, z, row, col)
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
        z_ahead = row_ahead = col_ahead = steps - 1
        for _ in range(steps):
            z_ahead, z = _advance(z_ahead, dz, steps)
            row_ahead, row = _advance(row_ahead, drow, steps)
            col_ahead, col = _advance(col_ahead, dcol, steps)
            z, row = index_of(lattice, z, 0, 0), row * lattice.width
            for move in (z + row + col, 0, 0) if lattice.diagonal else (z, row, col):
                if move:
                    cells[count] = cells[count - 1] + move
                    count += 1
    return cells[:count]
