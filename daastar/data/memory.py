"""Problems from a user's own arrays."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from daastar.data.paths import first_fault, joined_cells
from daastar.data.problems import Layout, ProblemSet
from daastar.data.sets import PathSet
from daastar.errors import InputError
from daastar.search.grid import read_grid, size_text
from daastar.search.paths import PAD


@dataclass(eq=False, repr=False)
class ArraySet(PathSet):
    given: Sequence[np.ndarray] = ()  # each image as the user has it

    def images_as_given(self, indices: np.ndarray) -> list[np.ndarray]:
        return [self.given[number] for number in self.image_numbers()[indices]]


def from_arrays(
    images: ArrayLike | Sequence[ArrayLike],
    paths: Sequence[Any] | np.ndarray,
    passable: ArrayLike | Sequence[ArrayLike] | None = None,
    neighbors: int = 8,
    stride: int = 1,
    *,
    corner_cutting: bool = False,
    diagonal: float = 2**0.5,
    family: str = "arrays",
) -> list[ProblemSet]:
    """Make one split of a dataset, for `ProblemData(train=..., val=...)` and `daastar.evaluate`.

    Args:
        images: (N, H, W, C) or (N, H, W), of any number type and any C; or a list of images of several sizes.
            uint8 is a picture. Other values are standardised, and NaN in them is no data. One channel of only
            0 and 1, or 0 and 255, is a mask with 0 blocked, unless `passable` is given or `stride` is over 1.
        paths: For each image, one demonstrated path or a list of them. A path is (n, 2) cells, as (row, col),
            and may be padded with -1. Cells that are not adjacent are joined by straight lines; loops are cut
            out.
        passable: For each image, (h, w) that is False on walls. By default there are none.
        neighbors: 4 or 8.
        stride: Pixels along a cell's side, so that h = H / stride.
        corner_cutting: Whether a diagonal move may pass a blocked cell beside it.
        diagonal: The length of a diagonal move.
        family: The data's title in tables.

    Returns:
        One set for each size of image.

    Raises:
        InputError: If shapes do not fit, or a path leaves its map or enters a wall.
    """
    given = [image if np.ma.isMaskedArray(image) else np.asarray(image) for image in images]  # type: ignore[union-attr]
    masks = [None] * len(given) if passable is None else list(passable)  # type: ignore[arg-type]
    if not (given and len(given) == len(paths) == len(masks)):
        counts = f"{len(given)} images and {len(paths)} entries of paths"
        raise InputError(
            f"got {counts}"
            + (f" and {len(masks)} of passable" * (passable is not None))
            + "; each image needs one"
        )
    if neighbors not in (4, 8) or not (isinstance(stride, int | np.integer) and stride >= 1 and diagonal > 0):
        raise InputError("neighbors must be 4 or 8, stride a whole number from 1, and diagonal above 0")
    planes = [_planes(image, stride, number) for number, image in enumerate(given)]
    if len(kinds := {(len(image), image.dtype == np.uint8) for image in planes}) > 1:
        raise InputError("the images must all have the same channels, and be all uint8 or none")
    binary = passable is None and stride == 1 and kinds.pop()[0] == 1 and all(map(_is_mask, planes))
    if binary:
        planes = [(image != 0) * np.uint8(255) for image in planes]
    by_shape = defaultdict(list)
    for number, image in enumerate(planes):
        by_shape[image.shape].append(number)

    sets: list[ProblemSet] = []
    for shape, numbers in by_shape.items():
        image, grid = np.stack([planes[n] for n in numbers]), (shape[1] // stride, shape[2] // stride)
        layout = Layout(shape, grid, neighbors, corner_cutting, diagonal, image.dtype.name, binary)
        free = [planes[n][0] != 0 if binary else _free_cells(masks[n], grid, n) for n in numbers]
        drawn = [_paths_on(paths[n], cells, layout, n) for n, cells in zip(numbers, free, strict=True)]
        every = [path for own in drawn for path in own]
        columns = np.array(list(map(len, drawn))), np.array(list(map(len, every))), np.concatenate(every)
        walls = None if passable is None else np.stack(free)
        own = [given[n] for n in numbers]
        sets.append(ArraySet(Path(family), family, layout, image, *columns, passable=walls, given=own))
    return sets


def _planes(image: np.ndarray, stride: int, number: int) -> np.ndarray:
    """(C, H, W): uint8 as it is, and all else as float32."""
    if image.ndim not in (2, 3) or not image.size or image.dtype.kind not in "biuf":
        raise InputError(
            f"image {number} must be (H, W, C) or (H, W) numbers, not {image.shape} {image.dtype}; "
            "pass a single image in a list"
        )
    if image.shape[0] % stride or image.shape[1] % stride:
        raise InputError(
            f"image {number} measures {size_text(image.shape[:2])}, which is no multiple of stride {stride}"
        )
    if image.dtype != np.uint8 or np.ma.isMaskedArray(image):
        image = np.ma.filled(image.astype(np.float32, copy=False), np.nan)
    return np.atleast_3d(image).transpose(2, 0, 1)


def _is_mask(image: np.ndarray) -> bool:
    return any(((image == 0) | (image == free)).all() for free in (1, 255))


def _free_cells(mask: ArrayLike | None, grid: tuple[int, int], number: int) -> np.ndarray:
    if mask is not None and np.shape(mask) != grid:
        raise InputError(
            f"passable {number} must have its image's {size_text(grid)} cells, not {np.shape(mask)}"
        )
    return np.ones(grid, bool) if mask is None else read_grid(mask).free


def _paths_on(entry: Any, free: np.ndarray, layout: Layout, number: int) -> list[np.ndarray]:
    """One image's paths, as adjacent cells."""
    several = len(entry) and np.ndim(entry[0]) == 2
    paths = []
    for index, points in enumerate(entry if several else [entry]):
        name = f"path {index} of image {number}" if several else f"the path of image {number}"
        points = np.asarray(points)
        if points.ndim == 2:
            points = points[: len(np.trim_zeros((points != PAD).any(axis=1), "b"))]
        paths.append(joined_cells(points, layout.grid_shape, layout.neighbors, name))
        if fault := first_fault(paths[-1], free, layout.corner_cutting):
            cure = (
                "pass corner_cutting=True"
                if "corner" in fault
                else "0 is a wall, unless passable says otherwise"
            )
            raise InputError(f"{name} {fault}; {cure}")
    return paths
