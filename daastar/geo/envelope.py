"""Resampling that loses no obstacle: each new pixel takes the highest value under it."""

import math

import numpy as np

from daastar.geo.crs import same_crs
from daastar.geo.grid import SLIVER, GeoGrid
from daastar.geo.rasters import Raster, resample

WARP_ERROR = 0.125  # pixels, by which GDAL may misplace one


def highest(raster: Raster, grid: GeoGrid) -> Raster:
    """Resample a raster with no NaN onto `grid`, by the highest of all pixels that each new one overlaps.

    Within one CRS this is exact. From another, a new pixel may also take the neighbours of those under it.
    A pixel that lies off the raster becomes NaN. GDAL's own "max" misses pixels when the grids are turned.
    """
    values, own = raster
    if own == grid:
        return raster
    if not same_crs(own.crs, grid.crs):
        import cv2  # It is slow to import, and `daastar plan` has no other use for it.

        half_diagonal = math.hypot(*grid.pixel_metres()) / 2
        brush = np.ones(
            [2 * math.ceil(half_diagonal / side + WARP_ERROR) + 1 for side in own.pixel_metres()], np.uint8
        )
        return resample(Raster(np.stack([cv2.dilate(band, brush) for band in values]), own), grid, "nearest")
    axes = (1, own.north - grid.north, grid.dy, own.dy), (2, grid.west - own.west, grid.dx, own.dx)
    for axis, offset, step, own_step in axes:
        edges = (offset + np.arange(grid.shape[axis - 1] + 1) * step) / own_step
        values = _highest_between(values, edges, axis)
    return Raster(values, grid)


def _highest_between(values: np.ndarray, edges: np.ndarray, axis: int) -> np.ndarray:
    """The greatest value between each two of the rising `edges`, which count pixels along `axis`."""
    side = values.shape[axis]
    firsts, lasts = np.floor([edges[:-1] + SLIVER, edges[1:] - SLIVER])
    outside = (lasts < 0) | (firsts >= side)
    firsts, lasts = np.clip([firsts, np.maximum(firsts, lasts)], 0, side - 1).astype(int)
    tops = values.take(firsts, axis)
    for ahead in range(1, (lasts - firsts).max() + 1):
        np.maximum(tops, values.take(np.minimum(firsts + ahead, lasts), axis), out=tops)
    np.moveaxis(tops, axis, 0)[outside] = np.nan
    return tops
