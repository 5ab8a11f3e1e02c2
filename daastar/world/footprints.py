"""Worlds from GeoJSON footprints of buildings with their heights."""

import json
import math
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from daastar.errors import InputError
from daastar.maps.text import read_text
from daastar.search.compiled import kernel
from daastar.world.frame import SLIVER, Frame, cells_over, check_world_size, metres_per_degree
from daastar.world.rasters import import_rasterio
from daastar.world.units import FOOT, to_metres
from daastar.world.voxels import LONGEST, World

MAX_BYTES = 2**28
MARGIN = 10.0  # metres of open ground around the footprints
STOREY = 3.0  # metres; a roof counts as one more
HEIGHT_KEYS = {
    "height": 1.0,
    "building:height": 1.0,
    "render_height": 1.0,
    "height_m": 1.0,
    "height_ft": FOOT,
}
BASE_KEYS = {"min_height": 1.0, "render_min_height": 1.0}
STOREY_KEYS = {"building:levels": STOREY, "levels": STOREY, "num_floors": STOREY}

Rings = list[list[list[float]]]


def read_footprints(path: Path, frame: Frame) -> World:
    """North is up. A voxel is blocked if any of a building lies in it."""
    try:
        document = json.loads(read_text(path, MAX_BYTES))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"it is not valid JSON: {error}") from None
    try:
        polygons, spans, notes = _buildings(document)
        rings = list(chain.from_iterable(polygons))
        coordinates = chain.from_iterable(map(itemgetter(0, 1), chain.from_iterable(rings)))
        points = np.fromiter(coordinates, float).reshape(-1, 2)
    except (TypeError, KeyError, IndexError, AttributeError, ValueError, OverflowError, RecursionError):
        raise InputError("it is not GeoJSON: it needs features with polygons of [x, y] points") from None
    if not len(points):
        raise InputError("it holds no Polygon or MultiPolygon, so no building")
    if not np.abs(points).max() <= LONGEST:
        raise InputError("a footprint has a coordinate that is not a finite number")

    cell_size = frame.cell_size()
    east, north = _in_metres(points, document.get("crs")).T
    rows, cols = (north.max() + MARGIN - north) / cell_size[1], (east - east.min() + MARGIN) / cell_size[2]
    ground = cells_over(rows.max() + MARGIN / cell_size[1]), cells_over(cols.max() + MARGIN / cell_size[2])
    row, col, height, width = frame.crop(*ground)
    layers = frame.layers_over(spans.max(where=spans < np.inf, initial=0))
    check_world_size(layers, height, width)
    occupancy = np.zeros((layers, height, width), bool)
    levels = np.ceil(spans / cell_size[0] - (1 - SLIVER, SLIVER)).clip(0, layers).astype(np.int64)
    ring_ends, polygon_ends = (np.cumsum([0, *map(len, parts)]) for parts in (rings, polygons))
    _raise_buildings(rows - row, cols - col, ring_ends, polygon_ends, levels, occupancy)
    for note, names in notes.items():
        listed = ", ".join(names[:5]) + ", ..." * (len(names) > 5)
        warnings.warn(f"{path}: {len(names)} of its features ({listed}) {note}", stacklevel=3)
    return World(occupancy, cell_size)


def _buildings(document: Any) -> tuple[list[Rings], np.ndarray, dict[str, list[str]]]:
    """The polygons, the (base, top) of each in metres, and the features that the user must hear of."""
    features = document["features"] if document["type"] == "FeatureCollection" else [document]
    polygons, spans, notes = [], [], defaultdict(list)
    for number, feature in enumerate(features, start=1):
        tags = {key.strip().lower(): value for key, value in (feature.get("properties") or {}).items()}
        own = list(_polygons(feature.get("geometry", feature)))
        top, note = _first_length(tags, HEIGHT_KEYS), ""
        if not own:
            note = "have no polygon, and are left out"
        elif not top and (storeys := _first_length(tags, STOREY_KEYS)):
            top, note = storeys + STOREY, f"have no height, and get {STOREY:g} m for each storey and the roof"
        elif not top:
            top, note = math.inf, "have no height that can be read, and are blocked up to the ceiling"
        if note:
            notes[note].append(f"{feature.get('id') or tags.get('name') or f'number {number}'!s:.40}")
        base = _first_length(tags, BASE_KEYS)
        polygons += own
        spans += [(base if base < top else 0.0, top)] * len(own)
    return polygons, np.array(spans), notes


def _first_length(tags: dict[str, Any], keys: dict[str, float]) -> float:
    """0 if there is none. Sources write 0 and -1 for an unknown height."""
    for key, unit in keys.items():
        if key in tags and (length := to_metres(tags[key])) > 0:
            return length * (unit if str(tags[key]).strip()[-1].isdigit() else 1)
    return 0.0


def _polygons(geometry: Any) -> Iterator[Rings]:
    kind = geometry and geometry["type"]
    if kind == "GeometryCollection":
        yield from chain.from_iterable(map(_polygons, geometry["geometries"]))
    elif kind in ("Polygon", "MultiPolygon"):
        yield from filter(any, [geometry["coordinates"]] if kind == "Polygon" else geometry["coordinates"])


def _in_metres(points: np.ndarray, crs: Any) -> np.ndarray:
    """(east, north). Points that cannot be longitude and latitude, and name no system, are metres already."""
    if (code := re.search(r"EPSG\D+(?:[\d.]+[:/])?(\d{4,6})\b", str(crs))) and code[1] != "4326":
        rasterio = import_rasterio(f"GeoJSON in EPSG:{code[1]}")
        try:
            with rasterio.Env():
                points = np.array(rasterio.warp.transform(f"EPSG:{code[1]}", "EPSG:4326", *points.T)).T
        except (rasterio.errors.CRSError, rasterio._err.CPLE_BaseError):
            points = np.full_like(points, np.nan)
        if not np.isfinite(points).all():
            raise InputError(f"its points cannot be converted from EPSG:{code[1]}")
    elif (np.abs(points).max(axis=0) > (180, 90)).any():
        if np.ptp(points, axis=0).max() < 1:
            raise InputError("its points seem to be [latitude, longitude], but GeoJSON has longitude first")
        return points
    latitude = (points[:, 1].min() + points[:, 1].max()) / 2
    return ((points - points[0] + 180) % 360 - 180) * metres_per_degree(latitude)


@kernel
def _raise_buildings(
    rows: np.ndarray,
    cols: np.ndarray,
    ring_ends: np.ndarray,
    polygon_ends: np.ndarray,
    levels: np.ndarray,
    occupancy: np.ndarray,
) -> None:
    """Block the cells that a polygon's edges pass through, and those whose centres it encloses."""
    layers, height, width = occupancy.shape
    roofs = np.zeros((height, width), np.int32)  # of what stands on the ground; quicker to raise all at once
    for n in range(len(levels)):
        first, stop = ring_ends[polygon_ends[n]], ring_ends[polygon_ends[n + 1]]
        top, bottom = _cells_between(rows[first:stop].min(), rows[first:stop].max(), height)
        left, right = _cells_between(cols[first:stop].min(), cols[first:stop].max(), width)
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
                if (inside or covered[row, col]) and levels[n, 0]:
                    occupancy[levels[n, 0] : levels[n, 1], top + row, left + col] = True
                elif inside or covered[row, col]:
                    roofs[top + row, left + col] = max(roofs[top + row, left + col], levels[n, 1])
    for z in range(layers):
        for row in range(height):
            for col in range(width):
                occupancy[z, row, col] |= z < roofs[row, col]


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
