"""The georeferenced farm of docs/sites.md."""

from pathlib import Path

import numpy as np

from daastar import geo
from tests.sites import grounds


def provide(text: str) -> None:
    if "ortho.tif" not in text or Path("ortho.tif").exists():
        return
    Path("walks").mkdir(exist_ok=True)
    for number, track in enumerate(grounds.tracks(10)):
        Path(f"walks/{number}.gpx").write_text(geo.route_gpx(grounds.on_earth(track, geo.LONLAT)))
    rows, cols = np.indices(grounds.YARD.shape)
    geo.write_geotiff("ortho.tif", grounds.picture().transpose(2, 0, 1), grounds.YARD)
    geo.write_geotiff("slope.tif", np.float32(rows / 10), grounds.YARD)
    geo.write_geotiff("landuse.tif", np.uint8(cols // 60), grounds.YARD)
    grounds.polygon("ponds.geojson", grounds.on_earth(grounds.box(60, 80, 90, 100), geo.LONLAT).tolist())
