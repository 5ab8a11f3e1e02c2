"""Drawing the maps of each split so that none occurs twice, and labelling them block by block."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from itertools import islice

import numpy as np

from daastar.data.formats.store import Block
from daastar.data.labels import policy_columns
from daastar.data.problems import SPLITS, Layout, Split
from daastar.errors import InputError
from daastar.search.regions import largest_region

BLOCK_CELLS = 1 << 20
MAX_MISSES = 1000
MIN_REGION = 8  # cells; a map with less room than this poses no problem

Counts = Mapping[Split, int]
Draw = Callable[[Split, int, np.random.Generator], np.ndarray]  # (split, the map's number, rng) -> map


def symmetries(grid: np.ndarray) -> list[np.ndarray]:
    """The eight flips and rotations. `np.rot90` would take longer than all else that is done to a map."""
    sides = grid, grid[::-1]
    return [view for side in sides for view in (side, side.T[::-1], side[::-1, ::-1], side.T[:, ::-1])]


def fingerprint(grid: np.ndarray) -> bytes:
    """Equal for maps that are flips or rotations of each other, since training applies those."""
    return min(
        hashlib.sha256(repr(view.shape).encode() + view.tobytes()).digest() for view in symmetries(grid)
    )


def split_generator(seed: int, split: Split) -> np.random.Generator:
    return np.random.default_rng([seed, SPLITS.index(split)])


def distinct_maps(
    draw: Draw, counts: Counts, seed: int
) -> Iterator[tuple[Split, np.ndarray, np.ndarray, np.random.Generator]]:
    """Blocks of (N, H, W) maps and their largest regions.

    The test split comes first, so it does not depend on the others' sizes.
    """
    seen: set[bytes] = set()

    def unseen(split: Split, number: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        for _ in range(MAX_MISSES):
            grid = draw(split, number, rng)
            key, region = fingerprint(grid), largest_region(grid)
            if key not in seen and np.count_nonzero(region) >= MIN_REGION:
                seen.add(key)
                return grid, region
        raise InputError(f"the source yields only {number} distinct usable maps for {split}; ask for fewer")

    for split in reversed(SPLITS):
        rng = split_generator(seed, split)
        maps = (unseen(split, number, rng) for number in range(counts[split]))
        for first in maps:
            grids, regions = zip(first, *islice(maps, BLOCK_CELLS // first[0].size), strict=True)
            yield split, np.stack(grids), np.stack(regions), rng


def published_layout(shape: tuple[int, ...]) -> Layout:
    """The move rule of the published binary benchmarks."""
    return Layout((1, shape[0], shape[1]), (shape[0], shape[1]), neighbors=8, corner_cutting=True)


def labelled(family: str, draw: Draw, counts: Counts, seed: int) -> Iterator[Block]:
    """Distinct maps, labelled by the MPD recipe."""
    for split, maps, regions, rng in distinct_maps(draw, counts, seed):
        layout = published_layout(maps.shape[1:])
        yield Block(split, family, layout, policy_columns(maps, layout, rng, regions))
