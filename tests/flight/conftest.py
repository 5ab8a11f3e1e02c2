import json

import numpy as np
import pytest

from daastar import geo

CRS, WEST, NORTH = "EPSG:25830", 500_000, 4_790_000


class Town:
    """Files of a square of ground. Places are metres (east, south) from its north-west corner."""

    def __init__(self, folder):
        self.folder = folder

    def raster(self, name, values, pixel=1, east=0, crs=CRS):
        grid = geo.GeoGrid(crs, WEST + east, NORTH, pixel, pixel, *values.shape)
        geo.write_geotiff(self.folder / name, values.astype(np.float32), grid)
        return self.folder / name

    def xy(self, *places):
        return np.multiply(places, (1, -1)) + np.array([WEST, NORTH])

    def lonlat(self, *places):
        return geo.transform(self.xy(*places), CRS, geo.LONLAT)

    def box(self, name, west, north, east, south, **tags):
        ring = self.lonlat((west, north), (east, north), (east, south), (west, south), (west, north))
        geometry = {"type": "Polygon", "coordinates": [ring.tolist()]}
        (self.folder / name).write_text(
            json.dumps({"type": "Feature", "properties": tags, "geometry": geometry})
        )
        return self.folder / name

    def wall(self, height, gap=0):
        """Heights on 60 x 100 m, with a wall from 48 to 52 m east, and a gap in it from 10 m south."""
        heights = np.zeros((60, 100))
        heights[:, 48:52] = height
        heights[10 : 10 + gap] = 0
        return heights


@pytest.fixture
def town(tmp_path):
    return Town(tmp_path)
