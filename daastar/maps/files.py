"""Any map file, read by its suffix."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from daastar.errors import InputError
from daastar.maps.images import read_image_map
from daastar.maps.movingai import read_map, read_voxel_map
from daastar.maps.npy import open_npy
from daastar.maps.ros import RosMap, read_ros_map
from daastar.search.grid import check_size, read_grid
from daastar.text import is_file


class MapFile(NamedTuple):
    grid: np.ndarray  # as `find_path` takes it
    image_path: Path | None = None  # if the map was read from an image
    ros: RosMap | None = None  # converts between cells and metres


def load_map(path: str | Path, *, threshold: float | None = None, allow_unknown: bool = False) -> MapFile:
    """Read a ROS `.yaml`, a Moving AI `.map` or `.3dmap`, a `.npy` grid, or an image.

    `threshold` is for images: greys above it are free. `allow_unknown` opens a ROS map's unknown cells.
    """
    path = Path(path)
    if not is_file(path):
        raise InputError(f"there is no file {path}")
    suffix = path.suffix.lower()
    is_ros = suffix in (".yaml", ".yml")
    read_plain = {".map": read_map, ".3dmap": read_voxel_map, ".npy": read_npy}.get(suffix)
    if allow_unknown and not is_ros:
        raise InputError(f"only a ROS map.yaml has unknown cells to allow, and {path} is not one")
    if threshold is not None and (is_ros or read_plain or not 0 <= threshold <= 255):
        raise InputError(
            f"a threshold is a grey level from 0 to 255 for an image, not {threshold:g} for {path}"
        )
    if is_ros:
        ros = read_ros_map(path, allow_unknown)
        return MapFile(ros.free, ros.image_path, ros)
    return MapFile(read_plain(path)) if read_plain else MapFile(read_image_map(path, threshold), path)


def read_npy(path: str | Path) -> np.ndarray:
    """A grid, not an occupancy: 0 is blocked."""
    if (mapped := open_npy(path)) is None:
        raise InputError(f"{path} is not a .npy array of numbers, or is cut short")
    check_size(mapped.shape, str(path))
    grid = np.array(mapped)
    try:
        read_grid(grid)
    except InputError as error:
        raise InputError(f"{path} is read as a grid: {error}") from None
    return grid
