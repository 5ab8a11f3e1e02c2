"""The Warcraft and Pokémon sets: images of terrain, true costs, and the cheapest paths as masks."""

from pathlib import Path

import numpy as np

from daastar.data.arrays import BadContent, Rows, finite, reading
from daastar.data.npz import NpyRows, npy_or_parts
from daastar.data.problems import Layout, ProblemSet, Split
from daastar.data.sets import PathSet, require_split
from daastar.data.walks import order_masks, unpad

TARGETS, SOURCES = 2, 2  # for each map, and for each target


def read(folder: Path, split: Split, holdout: str | None = None) -> list[ProblemSet]:
    """Read the layout of Archetti et al. 2021: `train.npz`, `val.npz` and `test.npz`."""
    file = require_split(folder / f"{split}.npz")
    costs = NpyRows(file, "costs").expect(None, None, None)
    count, *grid = costs.shape
    masks = NpyRows(file, "paths").expect(count, None, None, *grid)
    _, targets, sources, *_ = masks.shape
    goal = NpyRows(file, "targets").expect(count, targets, 2).load().reshape(-1, 2).repeat(sources, axis=0)
    start = NpyRows(file, "sources").expect(count, targets, sources, 2).load().reshape(-1, 2)
    return [_game_set(folder, NpyRows(file, "maps"), costs, masks, start, goal)]


def read_corner_to_corner(folder: Path, split: Split, holdout: str | None = None) -> list[ProblemSet]:
    """Read the layout of Vlastelica et al. 2020: three `.npy` arrays a split, each perhaps in parts."""
    if not any(folder.glob(f"{split}_maps_part*.npy")):
        require_split(folder / f"{split}_maps.npy")
    maps, costs, masks = (
        npy_or_parts(folder / f"{split}_{name}.npy") for name in ("maps", "vertex_weights", "shortest_paths")
    )
    start = np.zeros((len(costs.expect(None, None, None)), 2), np.int64)
    return [_game_set(folder, maps, costs, masks.expect(*costs.shape), start, start + costs.shape[1:] - 1)]


def _game_set(
    folder: Path, maps: Rows, costs: Rows, masks: Rows, start: np.ndarray, goal: np.ndarray
) -> PathSet:
    count, rows, cols = costs.shape
    _, height, width, _ = maps.expect(count, None, None, 3).shape
    with reading(maps.path):
        if height % rows or width % cols:
            raise BadContent(f"its {height} x {width} images are no multiple of the {rows} x {cols} grid")
    with reading(masks.path):
        paths = unpad(order_masks(masks.load(_as_mask).reshape(-1, rows, cols), start, goal))
        if not paths["lengths"].all():
            raise BadContent(f"path {paths['lengths'].argmin()} does not join its source to its target")
    return PathSet(
        maps.path,
        folder.resolve().name,
        Layout((3, height, width), (rows, cols), neighbors=8, corner_cutting=True, diagonal=1),
        maps.column(rgb_images),
        tasks=np.full(count, len(start) // max(count, 1)),
        lengths=paths["lengths"],
        cells=paths["cells"],
        true_cost=costs.load(_as_costs),
    )


def rgb_images(pixels: np.ndarray) -> np.ndarray:
    """(N, 3, H, W) uint8 from (N, H, W, 3) of any type."""
    if pixels.dtype != np.uint8 and pixels.size:
        darkest, lightest = pixels.min(), pixels.max()
        if not (darkest >= 0 and lightest <= 255) or 0 < lightest <= 1:
            raise BadContent(
                f"its images must hold values from 0 to 255, not from {darkest:g} to {lightest:g}"
            )
        pixels = pixels.round()
    return pixels.transpose(0, 3, 1, 2).astype(np.uint8, order="C")


def _as_mask(block: np.ndarray) -> np.ndarray:
    return finite(block) != 0


def _as_costs(block: np.ndarray) -> np.ndarray:
    if not ((block >= 0) & (block <= np.finfo(np.float32).max)).all():
        raise BadContent("its costs must be finite and not negative")
    return block.astype(np.float32)
