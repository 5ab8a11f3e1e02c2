"""Any world file, read by its suffix."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from daastar.errors import InputError
from daastar.geo import RASTER_SUFFIXES
from daastar.geo.reading import reading
from daastar.maps.movingai import read_voxel_map
from daastar.maps.npy import open_npy
from daastar.world.boxes import read_boxes
from daastar.world.footprints import read_footprint_world
from daastar.world.heights import read_png
from daastar.world.options import WorldOptions, check_world_size
from daastar.world.surfaces import read_cloud_world, read_raster_world
from daastar.world.voxels import WHAT_IS_BLOCKED, World, as_volume, read_occupancy

CLOUD_SUFFIXES = ".las", ".laz"
FOOTPRINT_SUFFIXES = ".geojson", ".json"


def load_world(
    file: str | Path,
    *,
    window: Sequence[int] | None = None,
    layers: int | None = None,
    layer_height: float | None = None,
    cell_size: float | Sequence[float] | None = None,
    height_scale: float | None = None,
    base: float | None = None,
    terrain: str | Path | None = None,
) -> World:
    """Read a 3D world from a file. A voxel is blocked if any part of an obstacle lies in it.

    Args:
        file: A GeoTIFF, Esri `.asc` or PNG of heights, a LAS or LAZ cloud, GeoJSON footprints, YAML boxes, a
            `.3dmap` or a `.npy` occupancy. Its suffix tells its kind.
        window: The part to read, as (row, col, height, width) in the world's cells.
        layers: How many. Heights and footprints get enough for 50 m, and one more than their tallest roof.
        layer_height: In metres; 1 by default.
        cell_size: Metres along row and col, as one length or two; or all three as a world has them. The
            default is the file's own, or else 1. A GeoTIFF, footprints and boxes are resampled to it.
        height_scale: The metres in one unit of the file's heights, if it does not say.
        base: The altitude of layer 0 in metres. By default it is the lowest valid value of a whole GeoTIFF,
            `.asc` or cloud, and 0 for other files.
        terrain: A raster of the bare earth under a GeoTIFF, `.asc` or cloud. Layers then count from it.

    Returns:
        The world, with its place on the Earth if the file gives one.

    Raises:
        InputError: If the file is missing, wrong or over a limit, or an option does not fit it.
    """
    path = Path(file)
    options = WorldOptions.checked(window, layers, layer_height, cell_size, height_scale, base, terrain)
    with reading(path):
        if (suffix := path.suffix.lower()) not in READERS:
            raise InputError(f"a world's file must end in {', '.join(READERS)}")
        reader, refused = READERS[suffix]
        options.refuse(*refused, kind=f"a {suffix} file")
        world = reader(path, options)
    return world if options.base in (None, world.base) else replace(world, base=options.base)


def _read_npy(path: Path, options: WorldOptions) -> World:
    if (voxels := open_npy(path)) is None:
        raise InputError(f"it is cut short or is no array of numbers, and {WHAT_IS_BLOCKED}")
    return _cropped(voxels, options)


def _read_3dmap(path: Path, options: WorldOptions) -> World:
    return _cropped(~read_voxel_map(path), options)


def _cropped(voxels: np.ndarray, options: WorldOptions) -> World:
    """The window and the layers that were asked for. Layers above the file's own are free."""
    depth, *ground = (voxels if voxels.ndim == 3 else as_volume(voxels)).shape
    row, col, height, width = options.crop(*ground)
    check_world_size(options.layers or depth, height, width)
    part = read_occupancy(voxels[: options.layers, row : row + height, col : col + width])
    missing = (options.layers or depth) - len(part)
    return World(np.pad(part, [(0, missing), (0, 0), (0, 0)]) if missing else part, options.cell_size())


READERS = {  # each with the options that it has no use for
    **dict.fromkeys(RASTER_SUFFIXES, (read_raster_world, ())),
    **dict.fromkeys(CLOUD_SUFFIXES, (read_cloud_world, ())),
    ".png": (read_png, ("terrain",)),
    **dict.fromkeys(FOOTPRINT_SUFFIXES, (read_footprint_world, ("terrain",))),
    **dict.fromkeys((".yaml", ".yml"), (read_boxes, ("terrain", "height_scale"))),
    ".3dmap": (_read_3dmap, ("terrain", "height_scale")),
    ".npy": (_read_npy, ("terrain", "height_scale")),
}
