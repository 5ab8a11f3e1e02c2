"""The line-of-sight test: whether a point or a box can move in a straight line past the blocked cells.

Maps are (Z, H, W) bool arrays, True where free, and a 2D map is one of depth 1. Points are (z, row, col),
with the cells' centres at whole numbers. All outside the map is blocked.
"""

import math

import numpy as np

from daastar.search.compiled import borrowing, inlined, kernel

Point = tuple[float, float, float]
Cell = tuple[int, int, int]

TOUCH = 1e-9  # cells; to come this near a blocked cell is to hit it, whichever way the rounding went
GRAZE = 1e-7  # cells; less than any overlap between a cell and a line through two centres

# Bodies, as the half sides of the box that moves.
POINT = 0.0, 0.0, 0.0
CELL = 0.5 - GRAZE, 0.5 - GRAZE, 0.5 - GRAZE  # It may slide along a wall.


@inlined
def is_free(free: np.ndarray, z: int, row: int, col: int) -> bool:
    """Whether the cell is on the map and free."""
    cell = np.uint64(z), np.uint64(row), np.uint64(col)  # A negative number becomes a huge one.
    depth, height, width = free.shape
    inside = (cell[0] < np.uint64(depth)) & (cell[1] < np.uint64(height)) & (cell[2] < np.uint64(width))
    return free[cell] if inside else False


@inlined
def _span_is_free(free: np.ndarray, z: int, row: int, one: int, other: int) -> bool:
    """Whether a row is on the map and free from one column to another."""
    low, high, line = min(one, other), max(one, other), (np.uint64(z), np.uint64(row))
    if (low < 0) | (not is_free(free, z, row, high)):
        return False
    while low < high and free[line[0], line[1], np.uint64(low)]:
        low += 1
    return low == high


@kernel
def _cells_met(start: float, offset: float, reach: float, enters: float, leaves: float) -> Cell:
    """Along one axis, between two shares of the move: the first cell met, the step, and the count."""
    here, there = start + enters * offset, start + leaves * offset
    if offset < 0:
        first = math.floor(here + reach)
        return first, -1, first - math.ceil(there - reach) + 1
    first = math.ceil(here - reach)
    return first, 1, math.floor(there + reach) - first + 1


@kernel
def _overlap(
    start: float, offset: float, reach: float, enters: float, leaves: float, centre: int
) -> tuple[float, float]:
    """Narrow two shares of the move to those within `reach` of `centre`, along one axis."""
    if not offset:
        return enters, leaves
    middle, half = (centre - start) * (1 / offset), reach * abs(1 / offset)  # Loops then divide only once.
    early, late = middle - half, middle + half  # `max` and `min` would spend time on NaN.
    return early if early > enters else enters, late if late < leaves else leaves


@borrowing
def first_hit(free: np.ndarray, start: Point, offset: Point, body: Point) -> tuple[bool, Cell]:
    """Find the first blocked cell that `body` touches as it moves by `offset` from `start`.

    This is the slab test (Kay and Kajiya 1986), one axis inside the other: each layer that the body meets
    narrows the move to a part, and so does each row of that layer. Just the cells that it touches are read.

    Returns:
        Whether there is such a cell, and the cell. Of several that are hit at once it is the lowest.
    """
    reach = 0.5 + body[0] + TOUCH, 0.5 + body[1] + TOUCH, 0.5 + body[2] + TOUCH
    soonest, hit = math.inf, (0, 0, 0)
    first_z, z_step, layers = _cells_met(start[0], offset[0], reach[0], 0.0, 1.0)
    for i in range(layers):
        z = first_z + i * z_step
        z_enters, z_leaves = _overlap(start[0], offset[0], reach[0], 0.0, 1.0, z)
        if z_enters > soonest:
            break
        first_row, row_step, rows = _cells_met(start[1], offset[1], reach[1], z_enters, z_leaves)
        for j in range(rows):
            row = first_row + j * row_step
            row_enters, row_leaves = _overlap(start[1], offset[1], reach[1], z_enters, z_leaves, row)
            if row_enters > soonest:
                break
            first_col, col_step, cols = _cells_met(start[2], offset[2], reach[2], row_enters, row_leaves)
            if _span_is_free(free, z, row, first_col, first_col + (cols - 1) * col_step):
                continue
            for k in range(cols):
                col = first_col + k * col_step
                if not is_free(free, z, row, col):
                    enters, _ = _overlap(start[2], offset[2], reach[2], row_enters, row_leaves, col)
                    if enters > soonest:
                        break
                    if enters < soonest or (z, row, col) < hit:
                        soonest, hit = enters, (z, row, col)
    return soonest < math.inf, hit


@borrowing
def is_clear(free: np.ndarray, here: Point, there: Point, body: Point) -> bool:
    """Whether `body` touches no blocked cell on its way from `here` to `there`."""
    return not first_hit(free, here, between(here, there), body)[0]


@borrowing
def route_is_clear(free: np.ndarray, points: np.ndarray, body: Point) -> bool:
    """Whether `body` touches no blocked cell on the straight legs between (n, 3) points."""
    for i in range(1, len(points)):  # noqa: SIM110
        if not is_clear(free, point(points[i - 1]), point(points[i]), body):
            return False
    return True


@borrowing
def cells_in_sight(free: np.ndarray, source: Cell, target: Cell, corner_cutting: bool) -> bool:
    """Whether a box of one cell can slide from one cell to another.

    With `corner_cutting` it is enough that the cells of Bresenham's line are free. Those are the cells whose
    middle the line crosses, so the body shrinks them to plates across the line's longest axis.
    """
    start, body = point(source), CELL
    offset = between(start, point(target))
    if corner_cutting:
        longest = max(abs(offset[0]), abs(offset[1]), abs(offset[2]))
        z, row, col = (
            _plate(start[0], offset[0], longest),
            _plate(start[1], offset[1], longest),
            _plate(start[2], offset[2], longest),
        )
        start, body = (z[0], row[0], col[0]), (z[1], row[1], col[1])
    return not first_hit(free, start, offset, body)[0]


@kernel
def _plate(start: float, offset: float, longest: float) -> tuple[float, float]:
    """The start and the body along one axis. Between two plates, the line takes the one nearer its start."""
    return (start, -0.5) if abs(offset) == longest else (start - math.copysign(GRAZE, offset), 0.0)


@inlined
def point(values: np.ndarray | Cell) -> Point:
    return float(values[0]), float(values[1]), float(values[2])


@kernel
def between(here: Point, there: Point) -> Point:
    """The offset from `here` to `there`."""
    return there[0] - here[0], there[1] - here[1], there[2] - here[2]
