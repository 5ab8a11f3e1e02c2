"""A route as the text of a GeoJSON or GPX file."""

import json
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from daastar.geo.libraries import require

DECIMALS = 8, 8, 3  # of longitude, latitude and altitude: each is about a millimetre


def rounded(points: ArrayLike) -> list[list[float]]:
    """(n, 2) longitude and latitude, or (n, 3) with an altitude, to the digits that files hold."""
    return [list(map(round, point, DECIMALS)) for point in np.asarray(points, float).tolist()]


def route_geojson(points: ArrayLike, properties: dict[str, Any] | None = None) -> str:
    """A FeatureCollection (RFC 7946) with one LineString, or with no feature if there are no points.

    Args:
        points: (n, 2) longitude and latitude, or (n, 3) with an altitude in metres.
        properties: Of the feature.
    """
    line = rounded(points)
    geometry = {"type": "LineString", "coordinates": line * 2 if len(line) == 1 else line}  # It needs two.
    features = [{"type": "Feature", "properties": properties or {}, "geometry": geometry}] if line else []
    return json.dumps({"type": "FeatureCollection", "features": features}) + "\n"


def route_gpx(points: ArrayLike, name: str = "route") -> str:
    """A GPX 1.1 document with one route through `points`, which are as for `route_geojson`."""
    gpx = require("gpxpy.gpx")
    document, route = gpx.GPX(), gpx.GPXRoute(name)
    route.points = [gpx.GPXRoutePoint(lat, lon, *altitude) for lon, lat, *altitude in rounded(points)]
    document.creator, document.routes = "daastar", [route]
    return document.to_xml("1.1") + "\n"
