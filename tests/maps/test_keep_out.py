import json
import math

import numpy as np
import pytest
from PIL import Image

from daastar import InputError, load_map
from daastar.maps import load_keep_out


def ros_map(path, levels, resolution, origin):
    Image.fromarray(np.array(levels, np.uint8)).save(path.with_suffix(".pgm"))
    path.write_text(f"image: {path.stem}.pgm\nresolution: {resolution}\norigin: {list(origin)}\n")
    return path


@pytest.fixture
def room(tmp_path):
    """2 m high and 3 m wide, from (-1, -1)."""
    return load_map(ros_map(tmp_path / "room.yaml", np.full((20, 30), 254), 0.1, (-1, -1, 0)))


def box(rows, cols):
    mask = np.zeros((20, 30), bool)
    mask[slice(*rows), slice(*cols)] = True
    return mask


@pytest.mark.parametrize(
    ("resolution", "origin", "rows", "cols"),
    [
        (0.5, (0, 0, 0), (0, 5), (10, 15)),
        (0.5, (0.05, -1.05, 0), (10, 16), (10, 16)),
        (0.01, (0.02, 0.02, 0), (9, 10), (10, 11)),
        (0.5, (0, 0, math.pi / 2), (5, 10), (0, 5)),
    ],
)
def test_a_mask_has_its_own_origin_yaw_and_resolution(tmp_path, room, resolution, origin, rows, cols):
    mask = ros_map(tmp_path / "mask.yaml", [[0, 205], [254, 254]], resolution, origin)
    assert (load_keep_out(room, mask) == box(rows, cols)).all()


def polygon(path, west, south, east, north, **members):
    ring = [[west, south], [east, south], [east, north], [west, north], [west, south]]
    path.write_text(json.dumps({"type": "Polygon", "coordinates": [ring], **members}))
    return path


def test_polygons_are_in_metres_on_a_ros_map_and_in_cells_on_a_picture(tmp_path, room):
    zones = (
        polygon(tmp_path / "a.geojson", 0.01, 0.51, 0.49, 0.99),
        polygon(tmp_path / "b.json", 1.92, -2, 3, -0.92),
    )
    assert (load_keep_out(room, *zones) == box((0, 5), (10, 15)) | box((19, 20), (29, 30))).all()
    in_cells = polygon(tmp_path / "c.geojson", 10.2, 0.2, 14.8, 4.8)
    assert (load_keep_out(load_map(room.image_path), in_cells) == box((0, 5), (10, 15))).all()


def test_zones_in_another_frame_are_refused(tmp_path, room):
    Image.new("L", (3, 3)).save(tmp_path / "small.png")
    for file, message in [
        (ros_map(tmp_path / "far.yaml", [[0]], 1, (50, 50, 0)), "wholly off the map"),
        (polygon(tmp_path / "far.geojson", -2.9, 43.2, -2.8, 43.3), "wholly off the map"),
        (polygon(tmp_path / "utm.geojson", 0, 0, 1, 1, crs="EPSG:25830"), "names a coordinate system"),
        (tmp_path / "small.png", "needs a .yaml"),
    ]:
        with pytest.raises(InputError, match=message):
            load_keep_out(room, file)


def test_the_warehouse_mask_blocks_its_black_cells(shared):
    zones = load_keep_out(
        load_map(shared / "data/ros/warehouse.yaml"), shared / "data/ros/warehouse_keepout.yaml"
    )
    assert (
        zones == (np.array(Image.open(shared / "data/ros/warehouse_keepout.png").convert("L")) == 0)
    ).all()
