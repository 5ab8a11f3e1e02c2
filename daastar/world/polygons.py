"""Polygons raised into voxels."""

import math

import numpy as np

from daastar.search.compiled import kernel
from daastar.world.frame import SLIVER, check_overlap
from daastar.world.rasters import columns_below


def raise_polygons(
    rows: np.ndarray,
    cols: np.ndarray,
    ring_ends: np.ndarray,
    polygon_ends: np.ndarray,
    levels: np.ndarray,
    shape: tuple[int, int, int],
) -> np.ndarray:
    """The occupancy that blocks the cells which a polygon's edges pass through, or whose centres it encloses.

    Args:
        rows: Of the points of all rings, one after another, in cells.
        cols: Likewise.
        ring_ends: Where each ring's points begin, and then where the last ones end.
        polygon_ends: The same for each polygon's rings.
        levels: (polygons, 2): the first layer of each, and the one above its last.
        shape: Of the occupancy.
    """
    bounds = _bounds(rows, cols, ring_ends[polygon_ends], *shape[1:])
    aloft = levels[:, 0] > 0
    areas = (bounds[:, 1] - bounds[:, 0]) * (bounds[:, 3] - bounds[:, 2])
    check_overlap(areas @ (1.0 + aloft * (levels[:, 1] - levels[:, 0])))
    # What stands on the ground is quicker to raise all at once.
    roofs, bridges = np.zeros(shape[1:], np.int32), np.zeros(shape if aloft.any() else (0, 0, 0), bool)
    _fill(rows, cols, ring_ends, polygon_ends, bounds, levels, roofs, bridges)
    occupancy = columns_below(roofs, shape[0])
    if aloft.any():
        occupancy |= bridges
    return occupancy


@kernel
def _bounds(rows: np.ndarray, cols: np.ndarray, ends: np.ndarray, height: int, width: int) -> np.ndarray:
    """The top, bottom, left and right of the cells under each polygon."""
    bounds = np.empty((len(ends) - 1, 4), np.int64)
    for n in range(len(bounds)):
        own_rows, own_cols = rows[ends[n] : ends[n + 1]], cols[ends[n] : ends[n + 1]]
        bounds[n, 0], bounds[n, 1] = _cells_between(own_rows.min(), own_rows.max(), height)
        bounds[n, 2], bounds[n, 3] = _cells_between(own_cols.min(), own_cols.max(), width)
    return bounds


@kernel
def _fill(
    rows: np.ndarray,
    cols: np.ndarray,
    ring_ends: np.ndarray,
    polygon_ends: np.ndarray,
    bounds: np.ndarray,
    levels: np.ndarray,
    roofs: np.ndarray,
    bridges: np.ndarray,
) -> None:
    for n in range(len(levels)):
        (top, bottom, left, right), (base, roof) = bounds[n], levels[n]
        covered = np.zeros((bottom - top, right - left), np.bool_)
        crossed = np.zeros((bottom - top, right - left + 1), np.bool_)
        for ring in range(polygon_ends[n], polygon_ends[n + 1]):
            for b in range(ring_ends[ring], ring_ends[ring + 1]):
                a = b - 1 if b > ring_ends[ring] else ring_ends[ring + 1] - 1
                _draw_edge(rows[a] - top, cols[a] - left, rows[b] - top, cols[b] - left, covered, crossed)
        for row in range(bottom - top):
            inside = False
            for col in range(right - left):
                inside ^= crossed[row, col]
                blocked = inside | covered[row, col]
                if not base:
                    roofs[top + row, left + col] = max(roofs[top + row, left + col], roof * blocked)
                elif blocked:
                    bridges[base:roof, top + row, left + col] = True


@kernel
def _draw_edge(
    row: float, col: float, to_row: float, to_col: float, covered: np.ndarray, crossed: np.ndarray
) -> None:
    """Mark the cells under an edge, and on each row the first centre to the right of it."""
    height, width = covered.shape
    upper, lower = min(row, to_row), max(row, to_row)
    slope = (to_col - col) / (to_row - row) if lower > upper else 0.0
    for line in range(*_cells_between(upper, lower, height)):
        enters, leaves = col, to_col
        if lower > upper:
            enters, leaves = (
                col + slope * (max(upper, line) - row),
                col + slope * (min(lower, line + 1) - row),
            )
        first, stop = _cells_between(min(enters, leaves), max(enters, leaves), width)
        covered[line, first:stop] = True
        if upper <= line + 0.5 < lower:
            crossed[line, min(max(math.ceil(col + slope * (line + 0.5 - row) - 0.5), 0), width)] ^= True


@kernel
def _cells_between(low: float, high: float, side: int) -> tuple[int, int]:
    """The range of cells that an interval overlaps. A wall on a cell's border does not count as in it."""
    first = min(max(math.floor(low + SLIVER), 0), side)
    return first, min(max(math.ceil(high - SLIVER), first), side)
