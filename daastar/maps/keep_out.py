"""Keep-out zones, laid over a map: Nav2's filter masks, plain masks and GeoJSON polygons."""

import math
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from daastar.errors import InputError
from daastar.maps.files import ROS_SUFFIXES, MapFile, load_map
from daastar.maps.ros import RosMap, read_ros_map
from daastar.search.grid import read_grid, size_text
from daastar.text import is_file

POLYGON_SUFFIXES = ".geojson", ".json"
SLIVER = 1e-6  # cells; an overlap this thin comes from rounding
CELLS_AT_ONCE = 2**18


class Zones(NamedTuple):
    mask: np.ndarray
    image_path: Path | None = None  # which a YAML file named


def load_keep_out(source: MapFile, *files: str | Path) -> np.ndarray:
    """Read keep-out zones, and mark every cell of a map that one of them overlaps.

    Args:
        source: the map, from `load_map`.
        files: each is one of these.
            A Nav2 filter mask's `.yaml`, whose occupied cells are the zones. It may have its own origin,
            yaw and resolution.
            GeoJSON polygons: in the metres of a ROS map's frame, in longitude and latitude on a georeferenced
            raster, and otherwise as (x, y) in cells from the top left corner, with y down.
            A picture or another map of the same size, whose walls are the zones.

    Returns:
        Bool, of the map's shape: True in a zone. It is the `keep_out` of `find_path` and `PreparedMap`.

    Raises:
        InputError: if a file cannot be read, or lies wholly off the map.
    """
    mask = np.zeros(source.shape, bool)
    for file in files:
        mask |= read_zones(source, Path(file)).mask
    return mask


def read_zones(source: MapFile, file: Path) -> Zones:
    """Read one file of `load_keep_out`."""
    if not is_file(file):
        raise InputError(f"there is no file {file}")
    if file.suffix.lower() in POLYGON_SUFFIXES:
        return Zones(_draw_polygons(source, file))
    if file.suffix.lower() in ROS_SUFFIXES:
        if not source.ros:
            raise InputError(f"{file} places its zones in metres, so the map must be a ROS map.yaml too")
        mask = read_ros_map(file, allow_unknown=True)  # As in Nav2, an unknown cell forbids nothing.
        return Zones(_resample(mask, source.ros, file), mask.image_path)
    zones = ~read_grid(load_map(file).grid).free
    if zones.shape != source.shape:
        raise InputError(
            f"{file} measures {size_text(zones.shape)}, and the map {size_text(source.shape)}: "
            "a mask of another size needs a .yaml that places it"
        )
    return Zones(zones)


def _resample(mask: RosMap, onto: RosMap, file: Path) -> np.ndarray:
    """Count the mask's blocked cells under each of the map's, with a summed-area table."""
    height, width = onto.free.shape
    if (mask.free.shape, mask.resolution, mask.origin) == ((height, width), onto.resolution, onto.origin):
        return ~mask.free
    table = np.pad((~mask.free[::-1]).cumsum(0, np.int32).cumsum(1, np.int32), [(1, 0), (1, 0)])
    yaw = mask.origin[2] - onto.origin[2]
    half = onto.resolution / mask.resolution * (abs(math.cos(yaw)) + abs(math.sin(yaw))) / 2 * (1 - SLIVER)
    zones, overlaps = np.empty((height, width), bool), False
    for first in range(0, height, step := CELLS_AT_ONCE // width + 1):
        cells = np.moveaxis(np.mgrid[first : min(first + step, height), :width], 0, -1)
        centres = mask.from_corner(onto.to_metres(cells))
        (left, bottom), (right, top) = (
            np.moveaxis(edge.clip(0, mask.free.shape[::-1]).astype(int), -1, 0)
            for edge in (np.floor(centres - half), np.ceil(centres + half))
        )
        zones[first : first + step] = (
            table[top, right] - table[top, left] > table[bottom, right] - table[bottom, left]
        )
        overlaps |= ((left < right) & (bottom < top)).any()
    if not overlaps:
        raise InputError(f"{file} lies wholly off the map: check its origin and its resolution")
    return zones


def _draw_polygons(source: MapFile, file: Path) -> np.ndarray:
    from daastar import geo

    polygons, (height, width) = geo.read_polygons(file), source.shape[-2:]
    if source.geo:
        zones, frame = geo.rasterize(polygons, source.geo), "longitude and latitude"
    else:
        ros = source.ros
        frame = "metres of the map's frame" if ros else "cells from the map's top left corner"
        if polygons.crs:
            raise InputError(f"{file} names a coordinate system, but here its points must be {frame}")
        to_cells = ros.from_corner if ros else lambda points: (0, height) + points * (1, -1)
        placed = replace(polygons, geometries=geo.require("shapely").transform(polygons.geometries, to_cells))
        zones = geo.rasterize(placed, geo.GeoGrid(None, 0, height, 1, 1, height, width))
    if len(polygons.geometries) and not zones.any():
        raise InputError(f"{file} lies wholly off the map: its points must be {frame}")
    return np.broadcast_to(zones, source.shape)
