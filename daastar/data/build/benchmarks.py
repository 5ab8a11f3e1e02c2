"""TMPD, CSM and Aug-TMPD, rebuilt from the public maps that they were made of."""

import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from daastar.data.arrays import mask_image
from daastar.data.build.sampling import Counts, Draw, distinct_maps, labelled, published_layout, symmetries
from daastar.data.formats import mpd
from daastar.data.formats.store import Block
from daastar.data.labels import random_cell, shortest_paths
from daastar.data.problems import SPLITS, Split
from daastar.data.unpacked import dataset_folder
from daastar.data.walks import unpad
from daastar.errors import InputError
from daastar.maps.movingai import read_map
from daastar.search.fields import cost_to_go_batch

CROP, CROP_SIZE = 128, 64
TASKS_PER_MAP = 4
PROBABILITY_POWER = 10


def tmpd(source: Path, counts: Counts, seed: int = 0) -> Iterator[Block]:
    """2 x 2 random MPD maps of the same split."""
    return labelled("tmpd-rebuilt", _tiler(source, turned=False), counts, seed)


def csm(source: Path, counts: Counts, seed: int = 0) -> Iterator[Block]:
    """Random crops of the 256 x 256 city maps, halved. A city's map 2 is for testing only."""
    cities: dict[bool, list[np.ndarray]] = {True: [], False: []}
    for file in _files_below(source, "*_256.map"):
        if match := re.search(r"_([012])_256$", file.stem):
            cities[match[1] == "2"].append(city := read_map(file))
            if min(city.shape) < CROP:
                raise InputError(f"{file} is smaller than a crop of {CROP} x {CROP} cells")
    if not all(cities.values()):
        raise InputError(
            f"{source} must hold Moving AI street maps named like Berlin_0_256.map and Berlin_2_256.map; "
            "see `daastar data download street`"
        )

    def draw(split: Split, number: int, rng: np.random.Generator) -> np.ndarray:
        pool = cities[split == "test"]
        city = pool[number % len(pool)]
        row, col = rng.integers(np.array(city.shape) - CROP + 1)
        crop = city[row : row + CROP, col : col + CROP] * np.uint8(255)
        small = cv2.resize(crop, (CROP_SIZE, CROP_SIZE), interpolation=cv2.INTER_AREA)
        return cv2.threshold(small, 0, 1, cv2.THRESH_OTSU)[1] != 0

    return labelled("csm-rebuilt", draw, counts, seed)


def aug_tmpd(source: Path, counts: Counts, seed: int = 0) -> Iterator[Block]:
    """Tilings of flipped and rotated MPD maps, with path probability maps. `counts` are of tasks."""
    left = dict(counts)
    map_counts = {split: -(-count // TASKS_PER_MAP) for split, count in counts.items()}
    for split, maps, regions, rng in distinct_maps(_tiler(source, turned=True), map_counts, seed):
        tasks = np.clip(left[split] - TASKS_PER_MAP * np.arange(len(maps)), 0, TASKS_PER_MAP)
        left[split] -= tasks.sum()
        columns = {
            "image": mask_image(maps),
            "tasks": tasks,
            **_probability_tasks(maps.repeat(tasks, 0), regions.repeat(tasks, 0), rng),
        }
        yield Block(split, "aug-tmpd-rebuilt", published_layout(maps.shape[1:]), columns)


def _probability_tasks(
    maps: np.ndarray, regions: np.ndarray, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """For each map a start anywhere in its largest region, and a goal in the farthest third from there."""
    start = np.array([random_cell(region, rng) for region in regions])
    from_start = cost_to_go_batch(maps, start, neighbors=8, corner_cutting=True)
    goal = np.array([random_cell(_farthest_third(field), rng) for field in from_start])
    paths, to_goal = shortest_paths(maps, start, goal, unit_steps=False)
    shortest = to_goal[np.arange(len(maps)), *start.T]
    return {
        "probability": (shortest[:, None, None] / (from_start + to_goal)) ** PROBABILITY_POWER,
        **unpad(paths),
    }


def _farthest_third(field: np.ndarray) -> np.ndarray:
    reached = np.isfinite(field)
    distances = np.sort(field[reached])
    return reached & (field >= distances[2 * len(distances) // 3])


def _files_below(source: Path, pattern: str) -> list[Path]:
    return sorted(dataset_folder(source, lambda folder: any(folder.glob(pattern))).glob(pattern))


def _tiler(source: Path, *, turned: bool) -> Draw:
    files = _files_below(source, "*_032_*.npz") if source.is_dir() else [source]
    if not files:
        raise InputError(f"{source} holds no MPD files; run `daastar data download mpd`")
    tiles = {split: [tile for file in files for tile in mpd.read_maps(file, split)] for split in SPLITS}
    shapes = {tile.shape for pool in tiles.values() for tile in pool}
    if not all(tiles.values()) or len(shapes) > 1 or len(set(*shapes)) > 1:
        raise InputError(f"{source}: tiling needs square maps of one size in every split")
    side = len(tiles["train"][0])

    def draw(split: Split, number: int, rng: np.random.Generator) -> np.ndarray:
        four = [tiles[split][index] for index in rng.integers(len(tiles[split]), size=4)]
        if turned:
            four = [symmetries(tile)[rng.integers(8)] for tile in four]
        return np.array(four).reshape(2, 2, side, side).swapaxes(1, 2).reshape(2 * side, 2 * side)

    return draw
