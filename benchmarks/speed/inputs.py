"""Maps and queries, drawn by the run's seed from public data."""

import os
from pathlib import Path

import cv2
import numpy as np

from daastar.maps.movingai import read_map

DATA = Path(os.environ["DAASTAR_SHARED"], "data").resolve()
SEED = int(os.environ["BENCHMARK_SEED"])
PUBLISHED_WEIGHTS = DATA / "weights/neural_astar_mazes.ckpt"
rng = np.random.default_rng(SEED)
FAMILY = rng.choice(sorted(DATA.glob("mpd/*.npz")))

Queries = list[tuple[tuple[int, ...], tuple[int, ...]]]


def mpd_maps(count: int, side: int = 32) -> np.ndarray:
    """Test maps of all MPD's families, tiled up to `side`."""
    pool = np.concatenate([np.load(file)["arr_8"] for file in sorted(DATA.glob("mpd/*.npz"))]) > 0
    tiles = rng.choice(pool, (count, side // 32, side // 32))
    return tiles.swapaxes(2, 3).reshape(count, side, side)


def city(side: int) -> np.ndarray:
    """Street maps of 256², tiled up to `side`."""
    pool = np.array([read_map(file) for file in sorted(DATA.glob("street/*_256.map"))])
    return rng.choice(pool, (side // 256, side // 256)).swapaxes(1, 2).reshape(side, side)


def with_costs(free: np.ndarray) -> np.ndarray:
    return np.where(free, rng.integers(1, 10, free.shape), np.inf).astype(np.float32)


def main_region(free: np.ndarray) -> np.ndarray:
    regions = cv2.connectedComponents(free.astype(np.uint8), connectivity=4)[1]
    return np.argwhere(regions == np.bincount(regions[free]).argmax())


def as_queries(starts: np.ndarray, goals: np.ndarray) -> Queries:
    return list(zip(map(tuple, starts.tolist()), map(tuple, goals.tolist()), strict=True))


def connected_queries(free: np.ndarray, count: int) -> Queries:
    return as_queries(*rng.choice(main_region(free), (2, count)))


def far_apart(maps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """On each map a random goal, and a start among the farther half of the cells that reach it."""
    starts, goals = [], []
    for cells in map(main_region, maps):
        goals.append(rng.choice(cells))
        starts.append(rng.choice(cells[np.abs(cells - goals[-1]).max(axis=1).argsort()][len(cells) // 2 :]))
    return np.array(starts), np.array(goals)
