"""Worlds from GeoJSON footprints of buildings with their heights."""

import json
import math
import re
import warnings
from collections import defaultdict
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from daastar.errors import InputError
from daastar.text import read_text
from daastar.world.frame import SLIVER, Frame, cells_over, check_world_size, metres_per_degree
from daastar.world.geotiff import import_rasterio
from daastar.world.polygons import raise_polygons
from daastar.world.units import FOOT, to_metres
from daastar.world.voxels import LONGEST, World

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
Units = tuple[tuple[str, float], ...]  # keys, each with the metres in a bare number


def read_footprints(path: Path, frame: Frame) -> World:
    """North is up. A voxel is blocked if any of a building lies in it."""
    text = read_text(path)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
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
    east, north = _in_metres(points, document.get("crs"), path).T
    rows, cols = (north.max() + MARGIN - north) / cell_size[1], (east - east.min() + MARGIN) / cell_size[2]
    ground = cells_over(rows.max() + MARGIN / cell_size[1]), cells_over(cols.max() + MARGIN / cell_size[2])
    row, col, height, width = frame.crop(*ground)
    layers = frame.layers_over(spans.max(where=spans < np.inf, initial=0))
    check_world_size(layers, height, width)
    levels = np.ceil(spans / cell_size[0] - (1 - SLIVER, SLIVER)).clip(0, layers).astype(np.int64)
    ring_ends, polygon_ends = (np.cumsum([0, *map(len, parts)]) for parts in (rings, polygons))
    shape = layers, height, width
    occupancy = raise_polygons(rows - row, cols - col, ring_ends, polygon_ends, levels, shape)
    for note, names in notes.items():
        listed = ", ".join(names[:5]) + ", ..." * (len(names) > 5)
        warnings.warn(f"{path}: {len(names)} of its features ({listed}) {note}", stacklevel=3)
    return World(occupancy, cell_size)


def _buildings(document: Any) -> tuple[list[Rings], np.ndarray, dict[str, list[str]]]:
    """The polygons, the (base, top) of each in metres, and the features that the user must hear of."""
    features = document["features"] if document["type"] == "FeatureCollection" else [document]
    polygons, spans, notes = [], [], defaultdict(list)
    for number, feature in enumerate(features, start=1):
        tags = feature.get("properties") or {}
        heights, bases, storey_counts, name = _keys_among(tuple(tags.keys()))
        own = _polygons(feature.get("geometry", feature))
        top, note = _first_length(tags, heights), ""
        if not own:
            note = "have no polygon, and are left out"
        elif not top and (storeys := _first_length(tags, storey_counts)):
            top, note = storeys + STOREY, f"have no height, and get {STOREY:g} m for each storey and the roof"
        elif not top:
            top, note = math.inf, "have no height that can be read, and are blocked up to the ceiling"
        if note:
            notes[note].append(f"{feature.get('id') or tags.get(name) or f'number {number}'!s:.40}")
        base = _first_length(tags, bases) if bases else 0.0
        polygons += own
        spans += [base if base < top else 0.0, top] * len(own)
    return polygons, np.array(spans).reshape(-1, 2), notes


@lru_cache(maxsize=1024)  # Most features of a file have the same keys.
def _keys_among(keys: tuple[str, ...]) -> tuple[Units, Units, Units, str | None]:
    """Those of the height, the base, the storeys and the name, as the file spells them."""
    spelt = {key.strip().lower(): key for key in keys}
    heights, bases, storeys = (
        tuple((spelt[key], unit) for key, unit in known.items() if key in spelt)
        for known in (HEIGHT_KEYS, BASE_KEYS, STOREY_KEYS)
    )
    return heights, bases, storeys, spelt.get("name")


def _first_length(tags: dict[str, Any], units: Units) -> float:
    """0 if there is none. Sources write 0 and -1 for an unknown height."""
    for key, unit in units:
        if (length := to_metres(tags[key], unit)) > 0:
            return length
    return 0.0


def _polygons(geometry: Any) -> list[Rings]:
    kind = geometry and geometry["type"]
    if kind == "Polygon":
        return [geometry["coordinates"]] if any(geometry["coordinates"]) else []
    if kind == "MultiPolygon":
        return list(filter(any, geometry["coordinates"]))
    parts = geometry["geometries"] if kind == "GeometryCollection" else []
    return list(chain.from_iterable(map(_polygons, parts)))


def _in_metres(points: np.ndarray, crs: Any, path: Path) -> np.ndarray:
    """(east, north). Points that cannot be longitude and latitude, and name no system, are metres already."""
    system = f"{crs or ''!s:.1000}".upper()
    if (code := re.search(r"EPSG\D+(?:[\d.]+[:/])?(\d{4,6})\b", system)) and code[1] != "4326":
        rasterio = import_rasterio(f"GeoJSON in EPSG:{code[1]}")
        try:
            with rasterio.Env():
                points = np.array(rasterio.warp.transform(f"EPSG:{code[1]}", "EPSG:4326", *points.T)).T
        except (rasterio.errors.CRSError, rasterio._err.CPLE_BaseError):
            points = np.full_like(points, np.nan)
        if not np.isfinite(points).all():
            raise InputError(f"its points cannot be converted from EPSG:{code[1]}")
    elif abs(points[:, 0]).max() > 180 or abs(points[:, 1]).max() > 90:
        if max(map(np.ptp, points.T)) < 1:
            raise InputError("its points seem to be [latitude, longitude], but GeoJSON has longitude first")
        if system and not code and "CRS84" not in system:
            warnings.warn(
                f"{path}: its crs has no EPSG code, so its points are taken as metres", stacklevel=4
            )
        return points
    latitude = (points[:, 1].min() + points[:, 1].max()) / 2
    return ((points - points[0] + 180) % 360 - 180) * metres_per_degree(latitude)
