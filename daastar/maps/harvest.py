"""Data-harvesting maps, read from an image or generated.

A map is (3, H, W) bool, in the order of an image's channels: red, green and blue.
"""

from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np

from daastar.errors import InputError
from daastar.maps.images import read_rgba
from daastar.search.grid import size_text
from daastar.text import is_file

NO_FLY, BUILDING, LANDING = range(3)
MAX_CELLS = 2**20
LEAST_GENERATED_SIDE = 8
DIM, MOST_DIM = (96, 160), 0.01  # the levels that are neither on nor off, and the share that may have them
PAD = 3  # the side of a generated landing zone
# What a generated block is, as (no-fly, building), and its chance
BLOCKS = {(True, True): 0.42, (False, True): 0.26, (True, False): 0.1, (False, False): 0.22}
JOINED = 0.15  # the chance that a block reaches across a street to its neighbour


def read_harvest_map(file: str | Path) -> np.ndarray:
    """Red is no-fly, green a building, and blue the landing zone. Black or transparent is open ground."""
    if not is_file(file):
        raise InputError(f"there is no file {file}")
    pixels = read_rgba(file, MAX_CELLS)
    lit = pixels > 127
    if (
        ((pixels[..., :3] > DIM[0]) & (pixels[..., :3] < DIM[1])).any(axis=2) & lit[..., 3]
    ).mean() > MOST_DIM:
        raise InputError(
            f"{file} has half-lit colours, as JPEG and smooth scaling leave; "
            "save it as a PNG in pure red, green, blue and black, with a pixel for each cell"
        )
    return check_harvest_map((lit[..., :3] & lit[..., 3:]).transpose(2, 0, 1), file)


def check_harvest_map(layers: Any, name: object = "the map") -> np.ndarray:
    layers = np.array(layers, bool, order="C")
    if layers.ndim != 3 or len(layers) != 3:
        raise InputError(f"{name} must be (3, H, W): no-fly, buildings and landing zone; not {layers.shape}")
    _check_size(layers.shape[1:], name)
    if not layers[LANDING].any():
        raise InputError(f"{name} has no landing zone: paint some cells blue")
    layers[LANDING] &= ~layers[NO_FLY]
    if not layers[LANDING].any():
        raise InputError(
            f"{name} has no landing zone: its blue cells are all red too, which is no-fly. "
            "White has all three colours; open ground is black"
        )
    if not device_sites(layers).any():
        raise InputError(
            f"{name} has no cell for a device: each is a building (green) or landing zone (blue)"
        )
    return layers


def device_sites(layers: np.ndarray) -> np.ndarray:
    return ~(layers[BUILDING] | layers[LANDING])


def harvest_city(shape: tuple[int, ...] = (32, 32), seed: Any = 0) -> np.ndarray:
    """Blocks of towers, low buildings and no-fly zones between streets, and two landing zones."""
    _check_size(shape, "a generated map")
    if min(shape) < LEAST_GENERATED_SIDE:
        raise InputError(f"a generated map needs {LEAST_GENERATED_SIDE} cells a side, not {size_text(shape)}")
    rng, layers = np.random.default_rng(seed), np.zeros((3, *shape), bool)
    rows, cols = (_block_edges(side, rng) for side in shape)
    for (top, bottom), (left, right) in product(pairwise(rows), pairwise(cols)):
        streets = rng.integers(2, 5, 2) * (rng.random(2) > JOINED)
        block = layers[:2, max(top + streets[0], 0) : bottom, max(left + streets[1], 0) : right]
        block[:] = np.array(list(BLOCKS))[rng.choice(len(BLOCKS), p=list(BLOCKS.values())), :, None, None]
    for half in np.array_split(np.arange(shape[0] - PAD + 1), 2):
        row, col = rng.choice(half), rng.integers(shape[1] - PAD + 1)
        layers[:2, max(row - 1, 0) : row + PAD + 1, max(col - 1, 0) : col + PAD + 1] = False
        layers[LANDING, row : row + PAD, col : col + PAD] = True
    return layers


def _block_edges(side: int, rng: np.random.Generator) -> list[int]:
    edges = [-int(rng.integers(4))]
    while edges[-1] < side:
        edges.append(edges[-1] + int(rng.integers(5, 10)))
    return edges


def _check_size(shape: tuple[int, ...], name: object) -> None:
    if shape[0] * shape[1] > MAX_CELLS:
        raise InputError(f"{name} is {size_text(shape)}, over the limit of {MAX_CELLS:,} cells")
