"""Small sites as files: a picture, a georeferenced yard, and tracks across both."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

from daastar import geo

UTM = "EPSG:25830"
YARD = geo.GeoGrid(UTM, 500_000.0, 4_790_000.0, 2.0, 2.0, 120, 160)  # 320 x 240 m


def picture(seed=0):
    blocks = np.random.default_rng(seed).integers(256, size=(12, 16, 3), dtype=np.uint8)
    return blocks.repeat(10, axis=0).repeat(10, axis=1)


def tracks(count=20):
    """Bowed lines from left to right, as (x, y) pixels and a time."""
    along = np.linspace(0, 1, 30)
    rows = [10.3 + 4.1 * n + 12 * np.sin(np.pi * along) for n in range(count)]
    return [np.column_stack([5.2 + 150 * along, y, 1.7e9 + 5 * np.arange(30)]).round(3) for y in rows]


def on_earth(pixels, crs=None):
    return YARD.to_points(np.asarray(pixels, float)[..., 1::-1] - 0.5, crs)


def table(header, row, lines=None):
    """`row` makes the text of a point from its track's number, x, y and time."""
    rows = [row(n, *point) for n, line in enumerate(lines or tracks()) for point in line.tolist()]
    return "\n".join([header, *rows]) + "\n"


def polygon(file, corners):
    Path(file).write_text(json.dumps({"type": "Polygon", "coordinates": [[*corners, corners[0]]]}))
    return file


def box(left, top, right, bottom):
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def write_all():
    Image.fromarray(picture()).save("site.png")
    geo.write_geotiff("site.tif", picture().transpose(2, 0, 1), YARD)
    Path("tracks.csv").write_text(table("track,x,y,time", "{},{},{},{}".format))
