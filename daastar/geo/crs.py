"""Coordinate reference systems, and points in them."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from daastar.errors import InputError
from daastar.geo.libraries import require

LONLAT = "EPSG:4326"


@lru_cache(maxsize=64)
def parse_crs(crs: str) -> Any:
    """The `pyproj.CRS` of a string. Unlike GDAL, PROJ never takes the string for a file or an address."""
    pyproj = require("pyproj")
    try:
        return pyproj.CRS.from_user_input(crs)
    except (pyproj.exceptions.CRSError, ValueError):
        raise InputError(f"`{crs:.60}` is no known coordinate system; write one as EPSG:25830") from None


@lru_cache(maxsize=64)
def gdal_crs(crs: str) -> Any:
    """The `rasterio.CRS` of a string. A raster's own is WKT, for which pyproj need not be imported."""
    rasterio = require("rasterio")
    try:
        return rasterio.CRS.from_wkt(crs if crs.endswith("]") else parse_crs(crs).to_wkt())
    except rasterio.errors.CRSError:
        raise InputError(f"`{crs:.60}` is no known coordinate system") from None


def check_crs(crs: object) -> str:
    """A user's CRS (an EPSG number, a string, or an object of pyproj or rasterio) as a valid string."""
    text = f"EPSG:{text}" if (text := str(crs).strip()).isdecimal() else text
    parse_crs(text)
    return text


def crs_name(crs: str) -> str:
    """A short name for messages, such as "ETRS89 / UTM zone 30N"."""
    return parse_crs(crs).name


def same_crs(one: str | None, other: str | None) -> bool:
    """Whether two strings name one system. None, for no system, equals only itself."""
    if one is None or other is None or one == other:
        return one == other
    return parse_crs(one).equals(parse_crs(other), ignore_axis_order=True)


def horizontal_unit(crs: str | None) -> str | None:
    """The name of a projection's unit of length if that is not the metre, such as "US survey foot"."""
    if crs and gdal_crs(crs).is_projected and gdal_crs(crs).linear_units_factor[1] != 1:
        return gdal_crs(crs).linear_units
    return None


def transform(points: ArrayLike, source: str, target: str) -> np.ndarray:
    """Convert points from one CRS to another.

    Args:
        points: (..., 2) as (x, y). Further columns, such as an altitude, are passed on unchanged.
        source: Their CRS; `LONLAT` for longitude and latitude.
        target: The CRS of the result.

    Returns:
        A new float64 array of the same shape, with inf for a point that `target` cannot hold.

    Raises:
        InputError: If either system is unknown, or is not tied to the Earth.
    """
    moved = np.array(points, float)
    if source != target:
        xy = moved.reshape(-1, moved.shape[-1])[:, :2].T
        # pyproj would take an array of one point for a number, which NumPy deprecates.
        x, y = _transformer(source, target).transform(*(xy[:, 0] if xy.shape[1] == 1 else xy))
        moved[..., 0], moved[..., 1] = np.reshape(x, moved.shape[:-1]), np.reshape(y, moved.shape[:-1])
    return moved


@lru_cache(maxsize=64)
def _transformer(source: str, target: str) -> Any:
    pyproj = require("pyproj")
    try:
        return pyproj.Transformer.from_crs(parse_crs(source), parse_crs(target), always_xy=True)
    except pyproj.exceptions.ProjError:
        raise InputError(
            f"points cannot be converted from {crs_name(source)} to {crs_name(target)}"
        ) from None


def gdal_lonlat(points: np.ndarray, crs: str) -> np.ndarray:
    """`transform` to `LONLAT`, for a few (n, 2) points. pyproj would double the time to open a raster."""
    rasterio = require("rasterio")
    try:
        return np.transpose(require("rasterio.warp").transform(gdal_crs(crs), LONLAT, *points.T))
    except rasterio._err.CPLE_BaseError:
        return np.full_like(points, np.inf)


def metric_crs(longitude: float, latitude: float) -> str:
    """A transverse Mercator projection about a place. Within 50 km, its metres are true to 0.01%."""
    return f"+proj=tmerc +lon_0={longitude:.6f} +lat_0={latitude:.6f} +datum=WGS84 +units=m +type=crs"


def metres_per_degree(latitude: float) -> np.ndarray:
    """The metres in a degree of longitude and in one of latitude, on the WGS 84 ellipsoid."""
    equator, eccentricity_squared, angle = 6378137.0, 6.69437999014e-3, math.radians(latitude)
    squash = 1 - eccentricity_squared * math.sin(angle) ** 2
    radii = math.cos(angle) / squash**0.5, (1 - eccentricity_squared) / squash**1.5
    return np.radians(radii) * equator


def offsets_in_metres(lonlat: np.ndarray, origin: np.ndarray, latitude: float) -> np.ndarray:
    """How far (..., 2) points lie east and north of a nearby `origin`, at the scale of `latitude`."""
    return ((lonlat - origin + 180) % 360 - 180) * metres_per_degree(latitude)
