"""Keep-out zones, as the cells that they touch."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from daastar import geo
from daastar.errors import InputError
from daastar.maps.images import read_image_map
from daastar.maps.ros import read_ros_map
from daastar.sites.frame import SiteFrame, is_placed, unplaced
from daastar.sites.layers import (
    ROS_SUFFIXES,
    Pixels,
    Source,
    laid_over,
    open_layer,
    ros_grid,
    source_name,
    touched,
)
from daastar.sites.recordings import GEOJSON_SUFFIXES


def kept_out(zones: Sequence[Source], frame: SiteFrame) -> np.ndarray:
    """(h, w) bool: the cells that any zone touches, however slightly.

    Args:
        zones: GeoJSON polygons; a ROS mask's YAML; a picture of the site in which the zones are dark; or
            a raster or an array that is not 0 in the zones.
        frame: The site's.

    Raises:
        InputError: If a file has zones and all miss the site, which a wrong coordinate system causes.
    """
    blocked = np.zeros(frame.shape, bool)
    for zone in zones:
        suffix = Path(source_name(zone)).suffix.lower()
        if suffix in GEOJSON_SUFFIXES:
            features = geo.read_polygons(zone)  # type: ignore[arg-type]
            cells, has_zones = _under_polygons(features, frame), len(features.geometries) > 0
        else:
            marks, grid = _read_mask(zone, suffix)
            cells, has_zones = touched(marks, grid, laid_over(frame, grid).grid()), bool(marks.any())
        if has_zones and not cells.any():
            raise InputError(
                f"the keep-out zones of {source_name(zone)} all miss the map, which has "
                f"{frame.span_text(frame.units[-1])}; check their coordinates and their order"
            )
        blocked |= cells
    return blocked


def _under_polygons(features: geo.Features, frame: SiteFrame) -> np.ndarray:
    if not len(features.geometries):
        return np.zeros(frame.shape, bool)
    if not is_placed(frame.picture):  # They are in pixels, whose y runs down.
        flipped = geo.require("shapely").transform(features.geometries, lambda points: points * (1, -1))
        features = replace(features, geometries=flipped)
    return geo.rasterize(features, frame.grid())


def _read_mask(zone: Source, suffix: str) -> tuple[np.ndarray, geo.GeoGrid]:
    """(H, W) bool, True in the zones, and its place."""
    if isinstance(zone, str | Path) and suffix in ROS_SUFFIXES:
        ros = read_ros_map(zone, allow_unknown=True)  # Nav2's filter lets unknown cells be, too.
        return ~ros.free, ros_grid(ros, Path(zone))
    if isinstance(zone, str | Path) and suffix not in (*geo.RASTER_SUFFIXES, ".npy"):
        free = read_image_map(zone)
        return ~free, unplaced(*free.shape)
    with open_layer(zone) as opened:
        values = opened.values if isinstance(opened, Pixels) else opened.read().values.transpose(1, 2, 0)
        return (np.nan_to_num(values) != 0).any(axis=2), opened.grid
