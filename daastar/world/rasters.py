"""Worlds from rasters of heights above the ground: arrays, PNG and GeoTIFF."""

import math
import warnings
from pathlib import Path
from types import ModuleType
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from daastar.errors import InputError
from daastar.maps.images import MAX_PIXELS, read_rgba
from daastar.world.frame import SLIVER, Frame, cells_over, check_world_size, metres_per_degree
from daastar.world.units import METRES_IN
from daastar.world.voxels import World, check_metres

LOWEST, HIGHEST = -500, 9000  # metres; a value beyond these, such as -9999, stands for no data
TALLEST_BUILDING = 1000  # metres
PNG_BIT_DEPTH = 24  # the byte of the header that holds it
LEAST_PIXEL = 1e-3  # A smaller pixel is measured in degrees.
MAP_SCALE_ERROR = 0.01  # within which a projection's metres count as true ones


def from_heights(
    heights: ArrayLike,
    *,
    layers: int | None = None,
    layer_height: float | None = None,
    cell_size: float | tuple[float, ...] | None = None,
) -> World:
    """From (H, W) heights in metres. NaN and masked cells are blocked up to the ceiling.

    The options are those of `load_world`.
    """
    try:
        metres = np.ma.filled(np.ma.asarray(heights, np.float32), np.nan)
    except (TypeError, ValueError):
        metres = np.empty(0, np.float32)
    if metres.ndim != 2 or not metres.size:
        raise InputError("heights must be a 2D array of numbers, with at least one cell")
    frame = Frame.checked(None, layers, layer_height, cell_size)
    return _extrude(_unknown_as_inf(metres), frame, frame.cell_size())


def read_png(path: Path, frame: Frame, height_scale: float | None) -> World:
    """A grey level is a metre unless `height_scale` says otherwise, and a transparent pixel has no data."""
    pixels = read_rgba(path)
    row, col, height, width = frame.crop(*pixels.shape[:2])
    window = np.s_[row : row + height, col : col + width]
    levels, known = pixels[window][..., 0], pixels[window][..., 3] > 0
    if (known & ((pixels[window][..., 1] != levels) | (pixels[window][..., 2] != levels))).any():
        raise InputError("it is in colour, but a height raster is grey, with black for the ground")
    if 16 in np.fromfile(path, np.uint8, 1, offset=PNG_BIT_DEPTH):  # `read_rgba` has scaled these to 8 bits.
        deep = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
        levels = levels if deep is None else np.atleast_3d(deep)[window][..., 0]
    if height_scale is None and levels.max(where=known, initial=0) > TALLEST_BUILDING:
        raise InputError(
            f"its grey levels reach {levels.max()}, so they are not metres; give the metres in one level "
            "as height_scale"
        )
    return _extrude(np.where(known, levels * np.float32(height_scale or 1), np.inf), frame, frame.cell_size())


def read_geotiff(path: Path, frame: Frame, height_scale: float | None) -> World:
    """Only the window is read. A `cell_size` other than the file's own resamples it."""
    rasterio = import_rasterio("a GeoTIFF")
    try:
        # No other driver: a file under this name could otherwise point GDAL at other files or hosts.
        with (
            warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning),
            rasterio.open(path.resolve(), driver="GTiff") as raster,
        ):
            return _read_raster(raster, frame, height_scale)
    except (rasterio.errors.RasterioError, rasterio._err.CPLE_BaseError):
        raise InputError("it is not a GeoTIFF, or is damaged or cut short") from None


def import_rasterio(purpose: str) -> ModuleType:
    try:
        import rasterio.warp
    except ImportError:
        raise InputError(f"{purpose} needs rasterio: pip install 'daastar[geo]'") from None
    return rasterio


def _read_raster(raster: Any, frame: Frame, height_scale: float | None) -> World:
    if (bands := sum(kind.name != "alpha" for kind in raster.colorinterp)) != 1 or "complex" in raster.dtypes[
        0
    ]:
        raise InputError(f"it has {bands} bands of {raster.dtypes[0]}, but a height raster has one of reals")
    pixel = _pixel_size(raster) or frame.ground_cell or _unplaced_pixel_size(raster)
    cell_size = frame.cell_size((1.0, *check_metres("its pixel size", pixel, 2)))
    ratios = np.divide(cell_size[1:], pixel)  # pixels along a cell
    row, col, height, width = frame.crop(*(max(cells_over(side), 1) for side in raster.shape / ratios))
    check_world_size(frame.layers_over(0), height, width)
    rows = _pixels_under(row, height, ratios[0], raster.height)
    cols = _pixels_under(col, width, ratios[1], raster.width)
    window = tuple((int(firsts[0]), int(lasts[-1]) + 1) for firsts, lasts in (rows, cols))
    if max(math.prod(stop - first for first, stop in window), math.prod(raster.block_shapes[0])) > MAX_PIXELS:
        raise InputError(f"over {MAX_PIXELS:,} pixels would be read at once; take a window of a tiled file")

    unit = height_scale or _height_unit(raster)
    metres = raster.read(1, window=window, out_dtype=np.float32)
    if (raster.scales[0], raster.offsets[0], unit) != (1, 0, 1):
        with np.errstate(over="ignore"):
            metres = (metres * raster.scales[0] + raster.offsets[0]) * unit
    if raster.mask_flag_enums[0][0].name != "all_valid":
        metres[raster.read_masks(1, window=window) == 0] = np.nan
    if raster.nodata == 0:
        warnings.warn(f"{raster.name} marks height 0 as no data, so its open ground is blocked", stacklevel=4)
    metres = _unknown_as_inf(metres)
    for axis, (firsts, lasts) in enumerate((rows, cols)):
        if ratios[axis] != 1:  # A cell takes the tallest pixel that it overlaps, so no obstacle is lost.
            most = np.maximum.reduceat(metres, firsts - firsts[0], axis)
            metres = np.maximum(most, metres.take(lasts - firsts[0], axis))
    return _extrude(metres, frame, cell_size)


def _pixels_under(first: int, count: int, ratio: float, side: int) -> tuple[np.ndarray, np.ndarray]:
    """The first and last pixel under each of `count` cells along one axis."""
    edges = (first + np.arange(count + 1)) * ratio
    ends = np.floor([edges[:-1] + SLIVER, edges[1:] - SLIVER]).clip(0, side - 1).astype(int)
    return ends[0], np.maximum(*ends)


def _pixel_size(raster: Any) -> tuple[float, ...] | None:
    """True metres along row and col at the raster's centre; None if the file gives no coordinate system."""
    crs = raster.crs
    if not crs:
        return None
    drawn = np.multiply(raster.res[::-1], crs.units_factor[1])
    if not (crs.is_geographic or crs.is_projected):
        return tuple(drawn.tolist())
    row, col = raster.height // 2, raster.width // 2
    xs, ys = raster.xy([row, row + 1, row], [col, col, col + 1], offset="ul")
    degrees = np.array(import_rasterio("a GeoTIFF").warp.transform(crs, "EPSG:4326", xs, ys)).T
    if not abs(degrees[0, 1]) < 90:
        raise InputError(f"its coordinates lie off the Earth in the system that it declares, {crs!s:.60}")
    true = np.hypot(*(((degrees[1:] - degrees[0] + 180) % 360 - 180) * metres_per_degree(degrees[0, 1])).T)
    # Web Mercator's metres are not true ones: at 60 degrees north they are half as long.
    faithful = crs.is_projected and np.allclose(drawn, true, rtol=MAP_SCALE_ERROR)
    return tuple((drawn if faithful else true).tolist())


def _unplaced_pixel_size(raster: Any) -> tuple[float, ...]:
    if min(raster.res) < LEAST_PIXEL:
        raise InputError("its pixels seem to be in degrees, but it has no coordinate system; give cell_size")
    return raster.res[::-1]


def _height_unit(raster: Any) -> float:
    unit = (raster.units[0] or "").strip().lower()
    if unit not in METRES_IN:
        raise InputError(f"its heights are in `{unit:.40}`; give the metres in one as height_scale")
    if not unit and raster.crs and raster.crs.is_projected and raster.crs.linear_units_factor[1] != 1:
        raise InputError(
            f"its ground is measured in {raster.crs.linear_units}, and its heights have no unit; set the "
            "band's unit, or give height_scale: 1 for metres or 0.3048 for feet"
        )
    return METRES_IN[unit]


def _unknown_as_inf(metres: np.ndarray) -> np.ndarray:
    if metres.min() >= LOWEST and metres.max() <= HIGHEST:
        return metres
    return np.where((metres >= LOWEST) & (metres <= HIGHEST), metres, np.inf)


def _extrude(metres: np.ndarray, frame: Frame, cell_size: tuple[float, float, float]) -> World:
    """A voxel is blocked if any of it lies below the height."""
    if (lowest := float(metres.min())) == np.inf:
        raise InputError("no cell has data, so all of the world would be blocked")
    if (tallest := float(metres.max())) == np.inf:
        tallest = float(metres.max(where=metres < np.inf, initial=0))
    layers = frame.layers_over(tallest)
    check_world_size(layers, *metres.shape)
    # The margin covers float32's rounding, so that a roof of 2.1 m ends with the third layer of 0.7 m.
    tops = np.ceil(metres * np.float32((1 - SLIVER) / cell_size[0])).clip(0, layers)
    if tops.min() == layers:
        raise InputError(
            f"the lowest height, {lowest:g} m, fills all {layers} layers; heights must count from the ground"
        )
    return World(columns_below(tops, layers), cell_size)


def columns_below(tops: np.ndarray, layers: int) -> np.ndarray:
    """The occupancy whose columns are blocked for `tops` layers, each from 0 to `layers`."""
    narrow = np.min_scalar_type(layers)
    return np.arange(layers, dtype=narrow)[:, None, None] < tops.astype(narrow, order="C")
