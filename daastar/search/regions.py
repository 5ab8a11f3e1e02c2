"""The largest connected region of a 2D or 3D mask."""

import numpy as np

from daastar.search.compiled import borrowing, kernel


def largest_region(free: np.ndarray) -> np.ndarray:
    """Find the largest set of free cells that moves along the axes connect.

    Args:
        free: (H, W) or (Z, H, W), True where free.

    Returns:
        A bool mask of the same shape. Of equally large regions it has the one that begins first.
    """
    unseen = np.array(free, bool, order="C", ndmin=3)
    region = np.zeros(unseen.shape, bool)
    _mark_largest(unseen, int(np.count_nonzero(unseen)), region)
    return region.reshape(free.shape)


@kernel
def _mark_largest(unseen: np.ndarray, remaining: int, region: np.ndarray) -> None:
    """Fill one region after another, until the `remaining` free cells are too few to make a larger one."""
    most, largest = 0, [(0, 0, 0, 0)]
    for z in range(unseen.shape[0]):
        for row in range(unseen.shape[1]):
            for col in range(unseen.shape[2] if remaining > most else 0):
                if unseen[z, row, np.uint32(col)]:
                    size, spans = _fill(unseen, z, row, col)
                    remaining -= size
                    if size > most:
                        most, largest = size, spans
    for z, row, first, stop in largest:
        for col in range(first, stop):
            region[z, row, np.uint32(col)] = True


@kernel
def _fill(unseen: np.ndarray, z: int, row: int, col: int) -> tuple[int, list[tuple[int, int, int, int]]]:
    """Clear a cell's region in `unseen` by span filling (Smith 1979, "Tint fill").

    Returns the number of its cells, and its spans as (z, row, first column, column after the last).
    """
    depth, height, _ = unseen.shape
    size, done, spans = 0, 0, [(z, row, col, _take_span(unseen, z, row, col)[1])]
    while done < len(spans):
        z, row, first, stop = spans[done]
        size, done = size + stop - first, done + 1
        for layer, line in ((z - 1, row), (z + 1, row), (z, row - 1), (z, row + 1)):
            col = first if 0 <= layer < depth and 0 <= line < height else stop
            while col < stop:
                if unseen[layer, line, np.uint32(col)]:
                    begins, col = _take_span(unseen, layer, line, col)
                    spans.append((layer, line, begins, col))
                col += 1
    return size, spans


@borrowing
def _take_span(unseen: np.ndarray, z: int, row: int, col: int) -> tuple[int, int]:
    """Clear the run of cells along the row that holds `col`, and return its range."""
    line, first, stop = unseen[z, row], col, col
    while first and line[np.uint32(first - 1)]:
        first -= 1
    while stop < len(line) and line[np.uint32(stop)]:
        stop += 1
    for taken in range(first, stop):
        line[np.uint32(taken)] = False
    return first, stop
