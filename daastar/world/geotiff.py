"""Worlds from GeoTIFF files of heights above the ground."""

import math
import warnings
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from daastar.errors import InputError
from daastar.maps.images import MAX_PIXELS
from daastar.world.frame import SLIVER, Frame, cells_over, check_world_size, metres_per_degree
from daastar.world.rasters import extrude, unknown_as_inf
from daastar.world.units import METRES_IN
from daastar.world.voxels import World, check_metres

TIFF_MARKS = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"
LEAST_PIXEL = 1e-3  # A smaller pixel is measured in degrees.
MAP_SCALE_ERROR = 0.01  # within which a projection's metres count as true ones


def read_geotiff(path: Path, frame: Frame, height_scale: float | None) -> World:
    """Only the window is read. A `cell_size` other than the file's own resamples it."""
    rasterio, path = import_rasterio("a GeoTIFF"), path.resolve()
    try:
        # No other driver: a file under this name could otherwise point GDAL at other files or hosts.
        with (
            warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning),
            np.errstate(all="ignore"),  # Lengths and heights that are not finite are dealt with.
            rasterio.open(path, driver="GTiff") as raster,
        ):
            _check_mask_beside(path)
            return _read_raster(raster, frame, height_scale)
    except (rasterio.errors.RasterioError, rasterio._err.CPLE_BaseError, UnicodeDecodeError):
        raise InputError("it is not a GeoTIFF, or is damaged or cut short") from None


def _check_mask_beside(path: Path) -> None:
    """GDAL opens a raster's `.msk` file with any driver, so that too must be a plain TIFF."""
    for mask in path.parent.glob("*.[mM][sS][kK]"):
        if mask.stem.lower() == path.name.lower():
            with mask.open("rb") as file:
                if file.read(4) not in TIFF_MARKS:
                    raise InputError(f"its mask, {mask.name}, is not a TIFF")


def import_rasterio(purpose: str) -> ModuleType:
    try:
        import rasterio.warp
    except ImportError:
        raise InputError(f"{purpose} needs rasterio: pip install 'daastar[geo]'") from None
    return rasterio


def _read_raster(raster: Any, frame: Frame, height_scale: float | None) -> World:
    bands, dtype = sum(kind.name != "alpha" for kind in raster.colorinterp), raster.dtypes[0]
    if bands != 1 or "complex" in dtype:
        raise InputError(f"it has {bands} bands of {dtype}, but a height raster has one of reals")
    pixel = _pixel_size(raster) or frame.ground_cell or _unplaced_pixel_size(raster)
    cell_size = frame.cell_size((1.0, *check_metres("its pixel size", pixel, 2)))
    ratios = np.divide(cell_size[1:], pixel)  # pixels along a cell
    row, col, height, width = frame.crop(*(max(cells_over(side), 1) for side in raster.shape / ratios))
    check_world_size(frame.layers_over(0), height, width)
    rows = _pixels_under(row, height, ratios[0], raster.height)
    cols = _pixels_under(col, width, ratios[1], raster.width)
    window = tuple((int(firsts[0]), int(lasts[-1]) + 1) for firsts, lasts in (rows, cols))
    block = math.prod(raster.block_shapes[0])
    if max(math.prod(stop - first for first, stop in window), block) > MAX_PIXELS:
        raise InputError(
            f"the part to read at once is over the limit of {MAX_PIXELS:,} pixels; "
            "take a window of a tiled file"
        )

    unit = height_scale or _height_unit(raster)
    metres = raster.read(1, window=window, out_dtype=np.float32)
    if (raster.scales[0], raster.offsets[0], unit) != (1, 0, 1):
        metres = (metres * raster.scales[0] + raster.offsets[0]) * unit
    if raster.mask_flag_enums[0][0].name != "all_valid":
        metres[raster.read_masks(1, window=window) == 0] = np.nan
    if raster.nodata == 0:
        warnings.warn(f"{raster.name} marks height 0 as no data, so its open ground is blocked", stacklevel=4)
    metres = unknown_as_inf(metres)
    for axis, (firsts, lasts) in enumerate((rows, cols)):
        if ratios[axis] != 1:  # A cell takes the tallest pixel that it overlaps, so no obstacle is lost.
            most = np.maximum.reduceat(metres, firsts - firsts[0], axis)
            metres = np.maximum(most, metres.take(lasts - firsts[0], axis))
    return extrude(metres, frame, cell_size)


def _pixels_under(first: int, count: int, ratio: float, side: int) -> tuple[np.ndarray, np.ndarray]:
    """The first and last pixel under each of `count` cells along one axis."""
    edges = (first + np.arange(count + 1)) * ratio
    ends = np.floor([edges[:-1] + SLIVER, edges[1:] - SLIVER]).clip(0, side - 1).astype(int)
    return ends[0], np.maximum(*ends)


def _pixel_size(raster: Any) -> tuple[float, ...] | None:
    """True metres along row and col at the raster's centre; None if the file gives no coordinate system."""
    if not (crs := raster.crs):
        return None
    drawn = np.multiply(raster.res[::-1], crs.units_factor[1])
    if not (crs.is_geographic or crs.is_projected):
        return tuple(drawn.tolist())
    row, col = raster.height // 2, raster.width // 2
    xs, ys, _ = np.reshape(raster.transform, (3, 3)) @ [(col, col, col + 1), (row, row + 1, row), (1, 1, 1)]
    degrees = np.array(import_rasterio("a GeoTIFF").warp.transform(crs, "EPSG:4326", xs, ys)).T
    if not (np.isfinite(degrees).all() and abs(degrees[0, 1]) < 90):
        raise InputError(f"its coordinates lie off the Earth in the system that it declares, {crs!s:.60}")
    true = np.hypot(*(((degrees[1:] - degrees[0] + 180) % 360 - 180) * metres_per_degree(degrees[0, 1])).T)
    # Web Mercator's metres are not true ones: at 60 degrees north they are half as long.
    faithful = crs.is_projected and (abs(drawn - true) <= MAP_SCALE_ERROR * true).all()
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
