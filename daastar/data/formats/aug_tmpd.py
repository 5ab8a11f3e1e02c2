"""Aug-TMPD (Kirilenko et al. 2023): one folder of `.npy` files for each split, in which 1 is blocked."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from daastar.data.arrays import Rows, finite, marked_cells, mask_image, reading
from daastar.data.labels import shortest_paths
from daastar.data.npz import NpyRows, npy_or_parts
from daastar.data.problems import LIKELY, Layout, ProblemSet, Split
from daastar.data.sets import PathSet, require_split
from daastar.data.walks import order_masks, unpad
from daastar.errors import InputError

BLOCK_CELLS = 1 << 20


def read(folder: Path, split: Split, holdout: str | None = None) -> list[ProblemSet]:
    """Read a split. This takes one pass over it, to find the reference paths and drop tasks without one."""
    folder = require_split(folder / split)
    maps = NpyRows(folder / "maps.npy").expect(None, 1, None, None)
    starts, goals, focal = (
        NpyRows(folder / f"{name}.npy").expect(*maps.shape) for name in ("starts", "goals", "focal")
    )
    count, _, height, width = maps.shape
    size = max(1, BLOCK_CELLS // (height * width))
    start, goal = starts.load(marked_cells), goals.load(marked_cells)
    masks: Iterator[np.ndarray]
    if any(any(folder.glob(pattern)) for pattern in ("dijkstra.npy", "dijkstra_part*.npy")):
        find, masks = order_masks, _stored_paths(folder, maps).blocks(size)
    else:
        find, masks = _likely_paths, _likely_cells(maps, focal, size)
    found, first = [unpad(np.empty((0, 0, 2)))], 0
    with reading(folder):
        for block in masks:
            found.append(unpad(find(block, start[first:][: len(block)], goal[first:][: len(block)])))
            first += len(block)
    return [
        PathSet(
            folder,
            "aug-tmpd",
            Layout((1, height, width), (height, width), neighbors=8, corner_cutting=True),
            maps.column(_free_image),
            tasks=np.ones(count, np.int32),
            lengths=np.concatenate([block["lengths"] for block in found]),
            cells=np.concatenate([block["cells"] for block in found]),
            probability=focal.column(_probability),
        )
    ]


def _stored_paths(folder: Path, maps: Rows) -> Rows:
    stored = npy_or_parts(folder / "dijkstra.npy").expect(None, *maps.shape[2:])
    if len(stored) != len(maps):
        raise InputError(
            f"{folder}: its dijkstra files hold {len(stored)} paths for {len(maps)} maps; is one missing?"
        )
    return stored


def _likely_cells(maps: Rows, focal: Rows, size: int) -> Iterator[np.ndarray]:
    for blocked, probability in zip(maps.blocks(size), focal.blocks(size), strict=True):
        yield (probability[:, 0] >= LIKELY) & (blocked[:, 0] == 0)


def _likely_paths(masks: np.ndarray, start: np.ndarray, goal: np.ndarray) -> np.ndarray:
    for ends in (start, goal):
        masks[np.arange(len(masks)), *ends.T] = True
    return shortest_paths(masks, start, goal, unit_steps=False)[0]


def _free_image(blocked: np.ndarray) -> np.ndarray:
    return mask_image(finite(blocked) == 0)


def _probability(focal: np.ndarray) -> np.ndarray:
    return focal[:, 0].astype(np.float32)
