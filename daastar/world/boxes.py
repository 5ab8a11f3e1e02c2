"""Worlds made of boxes, from Python or a YAML file; and any world as boxes."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from daastar.errors import InputError
from daastar.geo.grid import SLIVER, cells_over
from daastar.search.compiled import kernel
from daastar.versions import check_version
from daastar.world.options import WorldOptions, check_overlap, check_world_size
from daastar.world.voxels import LONGEST, World, check_metres
from daastar.yaml_files import read_yaml

VERSION = 1
KEYS = ("version", "size", "cell_size", "boxes")


def from_boxes(size: Any, boxes: Iterable[Any], cell_size: float | tuple[float, ...] = 1.0) -> World:
    """Make a world from boxes. A voxel is blocked if a box overlaps it.

    All lengths are metres along (z, row, col).

    Args:
        size: The world's three sides.
        boxes: Each is two opposite corners, as `((z, row, col), (z, row, col))` or as six numbers.
        cell_size: One length or three.

    Raises:
        InputError: If a box is flat or wholly outside the world, or the world is over the limit.
    """
    return _fill(size, boxes, check_metres("cell_size", cell_size, 3), WorldOptions())


def read_boxes(path: Path, options: WorldOptions) -> World:
    """Read a YAML mapping that holds the arguments of `from_boxes`."""
    settings = read_yaml(path, as_text=True)
    check_version(path, settings.get("version", 1), VERSION)
    if not ("size" in settings and isinstance(settings.get("boxes"), list)):
        raise InputError("a YAML world needs `size` and a list of `boxes`")
    if unknown := [key for key in settings if key not in KEYS]:
        raise InputError(f"`{unknown[0]:.40}` is none of {', '.join(KEYS)}")
    cell_size = options.cell_size(check_metres("cell_size", settings.get("cell_size", 1), 3))
    return _fill(settings["size"], settings["boxes"], cell_size, options)


def _fill(size: Any, boxes: Iterable[Any], cell_size: Any, options: WorldOptions) -> World:
    sides = np.array(check_metres("size", size, 3))
    depth, *ground = (max(cells_over(side), 1) for side in sides / cell_size)
    row, col, height, width = options.crop(*ground)
    check_world_size(options.layers or depth, height, width)
    occupancy = np.zeros((options.layers or depth, height, width), bool)
    parts = []
    for number, box in enumerate(boxes, start=1):
        low, high = np.sort(_corners(box, f"box {number}"), axis=0)
        if (low == high).any() or (low >= sides).any() or (high <= 0).any():
            raise InputError(
                f"box {number}, from {low.tolist()} to {high.tolist()}, is flat or outside the world of "
                f"{sides.tolist()} m; the order is z, row, col"
            )
        first = np.floor(low / cell_size + SLIVER)
        stop = np.maximum(np.ceil(high / cell_size - SLIVER), first + 1)
        ends = (np.array([first, stop]) - (0, row, col)).clip(min=0).astype(int)
        parts.append(occupancy[*map(slice, *ends)])
    check_overlap(sum(part.size for part in parts))
    for part in parts:
        part[:] = True
    return World(occupancy, cell_size)


def _corners(box: Any, name: str) -> np.ndarray:
    try:
        corners = np.array(box, float).reshape(2, 3)
        if (np.abs(corners) <= LONGEST).all():
            return corners
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{name} must be two corners in metres: [[z, row, col], [z, row, col]]")


def to_boxes(world: World, limit: int) -> np.ndarray:
    """Cover the blocked voxels exactly with at most `limit` boxes, which may overlap: (n, 2, 3) metres."""
    boxes = _cover(world.occupancy, limit + 1)
    if len(boxes) > limit:
        raise InputError(f"the world's obstacles make over {limit:,} boxes; take a window or larger cells")
    return boxes * np.array(world.cell_size)


@kernel
def _cover(occupancy: np.ndarray, limit: int) -> np.ndarray:
    """Greedy box cover: each voxel that no box holds yet grows into one, axis by axis, as far as it can."""
    left, boxes, count = occupancy.copy(), np.empty((limit, 2, 3), np.int64), 0
    for voxel in np.ndindex(occupancy.shape):
        if not left[voxel] or count == limit:
            continue
        box, count = boxes[count], count + 1
        for axis in range(3):
            box[0, axis], box[1, axis] = voxel[axis], voxel[axis] + 1
        for axis in range(3):
            for side, way, edge in ((0, -1, 0), (1, 1, occupancy.shape[axis])):
                while box[side, axis] != edge:
                    slab = box.copy()
                    slab[side, axis], slab[1 - side, axis] = box[side, axis] + way, box[side, axis]
                    if not _part(occupancy, slab).all():
                        break
                    box[side, axis] += way
        _part(left, box)[:] = False
    return boxes[:count]


@kernel
def _part(volume: np.ndarray, box: np.ndarray) -> np.ndarray:
    return volume[box[0, 0] : box[1, 0], box[0, 1] : box[1, 1], box[0, 2] : box[1, 2]]
