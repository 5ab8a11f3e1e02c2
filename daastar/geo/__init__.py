"""Georeferencing: coordinate reference systems (CRS), rasters, GeoJSON features and routes.

A CRS is a string that PROJ knows, such as "EPSG:25830" or WKT. Points are (..., 2) arrays of (x, y), which in
degrees is (longitude, latitude). The libraries of the extra `geo` are imported on first use.
"""

from daastar.geo.crs import LONLAT, check_crs, crs_name, metric_crs, same_crs, transform
from daastar.geo.envelope import highest
from daastar.geo.features import Features, rasterize, read_features, read_polygons
from daastar.geo.grid import GeoGrid
from daastar.geo.libraries import require
from daastar.geo.rasters import (
    RASTER_SUFFIXES,
    Raster,
    RasterFile,
    open_raster,
    read_raster,
    resample,
    write_geotiff,
)
from daastar.geo.routes import route_geojson, route_gpx

__all__ = [
    "LONLAT",
    "RASTER_SUFFIXES",
    "Features",
    "GeoGrid",
    "Raster",
    "RasterFile",
    "check_crs",
    "crs_name",
    "highest",
    "metric_crs",
    "open_raster",
    "rasterize",
    "read_features",
    "read_polygons",
    "read_raster",
    "require",
    "resample",
    "route_geojson",
    "route_gpx",
    "same_crs",
    "transform",
    "write_geotiff",
]
