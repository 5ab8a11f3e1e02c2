"""The files of the ground behind one interface: a grid, and a function that reads a window of it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from daastar import geo
from daastar.geo.grid import Bounds, GeoGrid, Window
from daastar.world.surfaces import HeightFile, check_unplaced
from daastar.world.voxels import World


class Source(NamedTuple):
    """Heights or altitudes in metres, with inf for no data."""

    name: str  # for messages
    grid: GeoGrid
    read: Callable[[Window], np.ndarray]  # gives (1, height, width) float32

    def within(self, bounds: Bounds, crs: str | None) -> geo.Raster | None:
        """Read the pixels over `bounds` as a raster in `crs`, or give None if there are none."""
        if geo.same_crs(self.grid.crs, crs):
            window = self.grid.window_over(bounds)
            grid = replace(self.grid.window(*window), crs=crs)
            return geo.Raster(self.read(window), grid) if min(grid.shape) else None
        if not (bounds_there := overlap(bounds, self.grid.bounds(crs))):
            return None
        grid = square_grid(crs, bounds_there, min(self.grid.pixel_metres()))
        window = self.grid.window_over(grid.bounds(self.grid.crs), margin=2)
        return geo.highest(geo.Raster(self.read(window), self.grid.window(*window)), grid)


def raster_source(path: Path, crs: str | None, height_scale: float | None) -> Source:
    """A GeoTIFF or `.asc` grid, opened anew for each window. `crs` stands in for a missing one."""

    def read(window: Window) -> np.ndarray:
        with geo.open_raster(path, crs) as raster:
            return HeightFile(raster, height_scale).read(window).values

    with geo.open_raster(path, crs) as raster:
        if not (grid := HeightFile(raster, height_scale).grid).crs:
            check_unplaced(grid, "name its crs")
        grid.pixel_metres()  # This refuses a grid that lies off the Earth.
    return Source(str(path), grid, read)


def memory_source(name: str, raster: geo.Raster) -> Source:
    """A raster that is already read."""

    def read(window: Window) -> np.ndarray:
        row, col, height, width = window
        return raster.values[:, row : row + height, col : col + width]

    return Source(name, raster.grid, read)


def world_source(name: str, world: World, base: float) -> Source:
    """The top of each column of a world, over `base`. One that reaches the ceiling may be of any height."""
    layers, height, width = world.shape
    layer_height, dy, dx = world.cell_size
    tops = np.full((1, height, width), base, np.float32)
    for z, blocked in enumerate(world.occupancy, start=1):
        tops[0, blocked] = np.inf if z == layers else base + z * layer_height
    return memory_source(
        name, geo.Raster(tops, world.grid or GeoGrid(None, 0.0, height * dy, dx, dy, height, width))
    )


def metres_per_unit(crs: str | None, bounds: Bounds) -> np.ndarray:
    """The metres in one unit of x and in one of y, in the middle of `bounds`."""
    west, south, east, north = bounds
    probe = GeoGrid(crs, west, north, (east - west) / 1000, (north - south) / 1000, 1000, 1000)
    return np.divide(probe.pixel_metres()[::-1], (probe.dx, probe.dy))


def square_grid(crs: str | None, bounds: Bounds, metres: float) -> GeoGrid:
    """A grid over `bounds` whose pixels are `metres` on each side."""
    return GeoGrid.covering(crs, bounds, *metres / metres_per_unit(crs, bounds))


def overlap(*boxes: Bounds) -> Bounds | None:
    """The bounds that all `boxes` share, or None."""
    west, south, east, north = zip(*boxes, strict=True)
    shared = max(west), max(south), min(east), min(north)
    return shared if shared[0] < shared[2] and shared[1] < shared[3] else None


def around(points: np.ndarray, margin: np.ndarray | float = 0.0) -> Bounds:
    """The bounds of (n, 2) points, grown by a `margin` along x and y."""
    (west, south), (east, north) = (
        (points.min(axis=0) - margin).tolist(),
        (points.max(axis=0) + margin).tolist(),
    )
    return west, south, east, north
