"""The `.npz` files of MPD, TMPD and CSM (Yonetani et al. 2021)."""

import re
from pathlib import Path

import numpy as np

from daastar.data.arrays import finite, marked_cells, mask_image
from daastar.data.npz import NpyRows
from daastar.data.problems import SPLITS, Layout, ProblemSet, Split
from daastar.data.sets import PolicySet
from daastar.data.starts import band_bits
from daastar.data.walks import MOVES

FAMILIES = {"all_064_moore_c16": "tmpd", "mixed_064_moore_c16": "csm"}


def read(path: Path, split: Split, holdout: str | None = None) -> list[ProblemSet]:
    """Read a split's four arrays: the maps, the goals, the policies and the distances."""
    maps, goals, policies, distances = (NpyRows(path, f"arr_{4 * SPLITS.index(split) + n}") for n in range(4))
    count, height, width = maps.expect(None, None, None).shape
    return [
        PolicySet(
            path,
            FAMILIES.get(path.stem, re.sub(r"_\d+_moore_c\d+$", "", path.stem)),
            Layout((1, height, width), (height, width), neighbors=8, corner_cutting=True),
            split,
            image=maps.load(lambda block: mask_image(finite(block))),
            goal=goals.expect(count, 1, height, width).load(marked_cells),
            policy=policies.expect(count, len(MOVES), 1, height, width).load(_move_numbers),
            bands=distances.expect(count, 1, height, width).load(lambda block: band_bits(-1.0 * block[:, 0])),
        )
    ]


def _move_numbers(one_hot: np.ndarray) -> np.ndarray:
    """An argmax over the channels, several times faster."""
    numbers = np.arange(len(MOVES), dtype=np.uint8)[:, None, None]
    return ((one_hot[:, :, 0] != 0) * numbers).max(axis=1)


def read_maps(path: Path, split: Split) -> np.ndarray:
    """(N, H, W) bool: a split's maps alone."""
    return NpyRows(path, f"arr_{4 * SPLITS.index(split)}").expect(None, None, None).load(finite) != 0
