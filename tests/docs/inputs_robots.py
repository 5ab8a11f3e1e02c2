"""Stand-ins for the files of the examples on robots and on rasters of costs."""

from pathlib import Path

import numpy as np
from PIL import Image

from daastar import geo


def provide(text):
    if "warehouse.yaml" in text:
        for name, blocked in (("warehouse", np.s_[30:34, :90]), ("warehouse_keepout", np.s_[100:130, 50:80])):
            levels = np.full((200, 120), 254, np.uint8)
            levels[blocked] = 0
            Image.fromarray(levels).save(f"{name}.png")
            Path(f"{name}.yaml").write_text(f"image: {name}.png\nresolution: 0.25\norigin: [-15, -25, 0]\n")
    if "costs.tif --costs" in text:
        costs = np.random.default_rng(0).uniform(1, 9, (40, 40)).astype(np.float32)
        geo.write_geotiff("costs.tif", costs, geo.GeoGrid("EPSG:25830", 499_980, 4_790_020, 2.5, 2.5, 40, 40))
