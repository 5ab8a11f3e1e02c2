"""Worlds from surface models: GeoTIFF files, Esri ASCII grids and point clouds."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from daastar import geo
from daastar.errors import InputError
from daastar.geo.crs import horizontal_unit
from daastar.geo.grid import GeoGrid, Window, cells_over
from daastar.world.clouds import read_cloud
from daastar.world.heights import extrude, unknown_as_inf
from daastar.world.options import WorldOptions, check_world_size
from daastar.world.units import METRES_IN, ask_for_unit
from daastar.world.voxels import World, check_metres

MIN_PIXEL = 1e-3  # A smaller pixel is measured in degrees.
MODEL_NOISE = 0.5  # metres by which a surface and its terrain may differ on bare ground


class HeightFile:
    """An open raster of one band, read as metres.

    Args:
        raster: From `geo.open_raster`.
        height_scale: The metres in one of its units; by default the file must say.
    """

    def __init__(self, raster: geo.RasterFile, height_scale: float | None = None) -> None:
        if raster.bands != 1:
            raise InputError(f"it has {raster.bands} bands of {raster.dtype}, but a height raster has one")
        self.raster, self.grid = raster, raster.grid
        self.unit = height_scale or _height_unit(raster)

    def read(self, window: Window) -> geo.Raster:
        """The metres in a window (row, col, height, width), with inf for no data."""
        if self.raster.nodata == 0:
            message = f"{self.raster.path} marks height 0 as no data, so its ground at 0 m is blocked"
            warnings.warn(message, stacklevel=4)
        return self._in_metres(self.raster.read(window))

    def sample(self, grid: GeoGrid) -> np.ndarray:
        """(H, W): the metres at the centre of each pixel of another grid, with inf for no data."""
        return self._in_metres(self.raster.resample(grid, "nearest")).values[0]

    def lowest(self) -> float:
        """The least valid value of the whole file."""
        return min(float(self._in_metres(strip).values.min()) for strip in self.raster.strips())

    def _in_metres(self, raster: geo.Raster) -> geo.Raster:
        metres = raster.values if self.unit == 1 else raster.values * np.float32(self.unit)
        return geo.Raster(unknown_as_inf(metres), raster.grid)


def read_raster_world(path: Path, options: WorldOptions) -> World:
    """Read a GeoTIFF or an `.asc` grid. Only the window is kept in memory."""
    with geo.open_raster(path) as raster:
        file = HeightFile(raster, options.height_scale)
        if not (file.grid.crs or options.ground_cell):
            check_unplaced(file.grid, "give cell_size")
        grid, cell_size = _cells(file.grid, options)
        part = file.read(file.grid.window_over(grid.bounds()))
        if options.base is None and not options.terrain:
            whole = part.grid.shape == file.grid.shape
            options = replace(options, base=float(part.values.min()) if whole else file.lowest())
        return _extruded(part, grid, cell_size, options)


def read_cloud_world(path: Path, options: WorldOptions) -> World:
    """Read a LAS or LAZ file as a surface model."""
    surface = read_cloud(path, options.ground_cell, options.height_scale).surface
    grid, cell_size = _cells(surface.grid, replace(options, ground_cell=None))
    if options.base is None and not options.terrain:
        options = replace(options, base=float(surface.values.min()))
    return _extruded(surface, grid, cell_size, options)


def check_unplaced(grid: GeoGrid, cure: str) -> None:
    """Refuse a grid with no CRS whose unit cannot be the metre."""
    if min(grid.dx, grid.dy) < MIN_PIXEL:
        raise InputError(f"its pixels seem to be in degrees, but it has no coordinate system; {cure}")


def lies_below(surface: np.ndarray, terrain: np.ndarray) -> bool:
    """Whether most of a surface is under its terrain, as heights above the ground would be."""
    known = (surface < np.inf) & (terrain < np.inf)
    return bool(2 * np.count_nonzero(known & (surface < terrain - MODEL_NOISE)) > np.count_nonzero(known))


def _cells(pixels: GeoGrid, options: WorldOptions) -> tuple[GeoGrid, tuple[float, float, float]]:
    """The grid of the world's cells over a source's `pixels`, and a voxel's sides in metres."""
    # Without a CRS, `cell_size` tells a pixel's size. With one, it asks for resampling.
    pixel = pixels.pixel_metres() if pixels.crs or not options.ground_cell else options.ground_cell
    cell_size = options.cell_size((1.0, *check_metres("its pixel size", pixel, 2)))
    along_row, along_col = np.divide(cell_size[1:], pixel).tolist()  # pixels to a cell
    window = options.crop(
        *(max(cells_over(side), 1) for side in np.divide(pixels.shape, (along_row, along_col)))
    )
    check_world_size(options.layers_over(0), *window[2:])
    return replace(pixels, dx=pixels.dx * along_col, dy=pixels.dy * along_row).window(*window), cell_size


def _extruded(
    surface: geo.Raster, grid: GeoGrid, cell_size: tuple[float, float, float], options: WorldOptions
) -> World:
    if options.terrain:
        surface = _above_terrain(surface, options.terrain, options.height_scale)
    heights = geo.highest(surface, grid).values[0]  # So a larger cell loses no obstacle.
    world = extrude(heights, options, cell_size)
    return replace(world, grid=grid if grid.crs else None, base=options.base)


def _above_terrain(surface: geo.Raster, path: Path, height_scale: float | None) -> geo.Raster:
    with geo.open_raster(path) as raster:
        terrain = HeightFile(raster, height_scale).sample(surface.grid)
    if terrain.min() == np.inf:
        raise InputError(f"the terrain {path} has no data under it")
    if lies_below(surface.values[0], terrain):
        raise InputError(
            f"it lies mostly below the terrain {path}; for heights above the ground, leave terrain out"
        )
    known = terrain < np.inf
    return geo.Raster(np.where(known, surface.values - np.where(known, terrain, 0), np.inf), surface.grid)


def _height_unit(raster: geo.RasterFile) -> float:
    unit = raster.unit.strip().lower()
    if unit not in METRES_IN:
        raise InputError(f"its heights are in `{unit:.40}`; give the metres in one as height_scale")
    if not unit and (other := horizontal_unit(raster.grid.crs)):
        raise ask_for_unit(other)
    return METRES_IN[unit]
