"""Stand-ins for the ground that docs/flights.md names."""

import json
from pathlib import Path

import numpy as np

from daastar import geo

GRID = geo.GeoGrid("EPSG:25830", 499_800, 4_797_000, 25, 25, 100, 100)
TERRAIN = np.tile(np.linspace(0, 30, 100, dtype=np.float32), (100, 1))
BLOCKS = np.pad(np.full((10, 10), 25, np.float32), 45)
RASTERS = {
    "terrain.tif": TERRAIN,
    "surface.tif": TERRAIN + BLOCKS,
    "buildings.tif": BLOCKS,
    "trees.tif": BLOCKS / 2,
}


def provide(text):
    words = set(text.replace('"', " ").split())
    for name in words & set(RASTERS):
        if not Path(name).exists():
            geo.write_geotiff(name, RASTERS[name], GRID)
    if "no_fly.geojson" in words:
        ring = GRID.to_points([(60, 20), (60, 40), (70, 40), (60, 20)], geo.LONLAT).tolist()
        Path("no_fly.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
