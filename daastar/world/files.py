"""Any world file, read by its suffix."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from daastar.errors import InputError
from daastar.maps.movingai import read_voxel_map
from daastar.maps.npy import open_npy
from daastar.text import is_file
from daastar.world.boxes import read_boxes
from daastar.world.footprints import read_footprints
from daastar.world.frame import Frame, check_world_size
from daastar.world.geotiff import read_geotiff
from daastar.world.rasters import read_png
from daastar.world.voxels import WHAT_IS_BLOCKED, World, as_volume, check_metres, read_occupancy


def load_world(
    file: str | Path,
    *,
    window: Sequence[int] | None = None,
    layers: int | None = None,
    layer_height: float | None = None,
    cell_size: float | Sequence[float] | None = None,
    height_scale: float | None = None,
) -> World:
    """Read a GeoTIFF or PNG of heights, GeoJSON footprints, YAML boxes, a `.3dmap` or a `.npy` occupancy.

    Args:
        file: Its suffix tells its kind.
        window: The part to read, as (row, col, height, width) in the world's cells.
        layers: How many. Rasters and footprints get enough for 50 m, and one more than their tallest roof.
        layer_height: In metres; 1 by default.
        cell_size: Metres along row and col, as one length or two; or all three as a world has them. The
            default is the file's own, or else 1. A GeoTIFF, footprints and boxes are resampled to it.
        height_scale: The metres in one unit of a raster's values, if the file does not say.
    """
    path, frame = Path(file), Frame.checked(window, layers, layer_height, cell_size)
    suffix = path.suffix.lower()
    if not is_file(path):
        raise InputError(f"there is no file {path}")
    if height_scale is not None:
        (height_scale,) = check_metres("height_scale", height_scale, 1)
    try:
        if suffix in RASTERS:
            return RASTERS[suffix](path, frame, height_scale)
        if suffix not in OTHERS:
            raise InputError(f"a world's file must end in {', '.join([*RASTERS, *OTHERS])}")
        if height_scale is not None:
            raise InputError("height_scale is for rasters only")
        return OTHERS[suffix](path, frame)
    except InputError as error:
        raise InputError(str(error) if str(error).startswith(str(path)) else f"{path}: {error}") from None


def _read_npy(path: Path, frame: Frame) -> World:
    if (voxels := open_npy(path)) is None:
        raise InputError(f"it is cut short or is no array of numbers, and {WHAT_IS_BLOCKED}")
    return _framed(voxels, frame)


def _read_3dmap(path: Path, frame: Frame) -> World:
    return _framed(~read_voxel_map(path), frame)


def _framed(voxels: np.ndarray, frame: Frame) -> World:
    """Layers above the file's own are free."""
    depth, *ground = (voxels if voxels.ndim == 3 else as_volume(voxels)).shape
    row, col, height, width = frame.crop(*ground)
    check_world_size(frame.layers or depth, height, width)
    part = read_occupancy(voxels[: frame.layers, row : row + height, col : col + width])
    missing = (frame.layers or depth) - len(part)
    return World(np.pad(part, [(0, missing), (0, 0), (0, 0)]) if missing else part, frame.cell_size())


RASTERS = {".tif": read_geotiff, ".tiff": read_geotiff, ".png": read_png}
OTHERS = {
    ".geojson": read_footprints,
    ".json": read_footprints,
    ".yaml": read_boxes,
    ".yml": read_boxes,
    ".3dmap": _read_3dmap,
    ".npy": _read_npy,
}
