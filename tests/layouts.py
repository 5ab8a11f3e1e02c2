"""Tiny generated datasets in each published layout. Each writer returns the path to pass as `--data.path`."""

import cv2
import numpy as np

from daastar.data import SPLITS
from daastar.data.build import terrain
from daastar.data.build.mazes import draw_maze
from daastar.data.build.output import save_npz_folder, save_store
from daastar.data.build.sampling import published_layout
from daastar.data.build.slices import Slicing, of_cities
from daastar.data.labels import corner_goal, largest_region, policy_columns
from daastar.search.fields import cost_to_go_batch

COUNTS = {"train": 8, "val": 2, "test": 2}
SCENES = ("bookstore", "gates", "quad")
VIDEOS = 3


def one_hot(cells, shape):
    marks = np.zeros((len(cells), 1, *shape), np.float32)
    marks[np.arange(len(cells)), 0, *np.transpose(cells)] = 1
    return marks


def _mazes(count, size, rng):
    return np.stack([draw_maze(size, rng) for _ in range(count)])


def _made(folder):
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def write_mpd(folder, size=32, family="mazes", seed=0):
    rng, arrays = np.random.default_rng(seed), []
    for count in COUNTS.values():
        maps = _mazes(count, size, rng)
        labels = policy_columns(maps, published_layout((size, size)), rng)
        steps = cost_to_go_batch(maps, labels["goal"], neighbors=8, corner_cutting=True, unit_steps=True)
        arrays += [
            maps.astype(np.float32),
            one_hot(labels["goal"], (size, size)).astype(float),
            np.eye(8)[labels["policy"]].transpose(0, 3, 1, 2)[:, :, None].copy(),
            -np.minimum(steps, size * size)[:, None],
        ]
    path = _made(folder) / f"{family}_{size:03}_moore_c{size // 4}.npz"
    np.savez_compressed(path, *arrays)
    return path


def _write_game(folder, name, counts):
    save_npz_folder(folder / name, terrain.terrain(terrain.GAMES[name], counts))
    return folder / name


def write_warcraft(folder):
    return _write_game(folder, "warcraft", {"train": 4, "val": 1, "test": 1})


def write_pokemon(folder):
    return _write_game(folder, "pokemon", {"train": 1, "val": 1, "test": 1})


def write_warcraft_vlastelica(folder):
    """The diagonal is the cheapest terrain, so it is the shortest path."""
    folder, rng = _made(folder / "12x12"), np.random.default_rng(0)
    for split, count in COUNTS.items():
        costs = np.where(np.eye(12), 0.8, rng.choice([1.2, 5.3, 9.2], (count, 12, 12)))
        grey = (25 * costs).astype(np.uint8).repeat(8, axis=1).repeat(8, axis=2)
        np.save(folder / f"{split}_maps.npy", np.stack([grey, 255 - grey, grey // 2], axis=-1))
        np.save(folder / f"{split}_vertex_weights.npy", costs.astype(np.float16))
        np.save(folder / f"{split}_shortest_paths.npy", np.tile(np.eye(12, dtype=np.uint8), (count, 1, 1)))
    return folder


def _video_folders(folder):
    return [_made(folder / scene / f"video{number}") for scene in SCENES for number in range(VIDEOS)]


def write_sdd_processed(folder):
    """Two tracks in each video, which run down and then to the right."""
    rng = np.random.default_rng(0)
    for video in _video_folders(folder / "sdd-processed"):
        for track in range(2):
            (top, left), (bottom, right) = rng.integers(8, 24, 2), rng.integers(40, 56, 2)
            mask = np.zeros((64, 64))
            mask[top : bottom + 1, left] = mask[bottom, left : right + 1] = 1
            start, goal = one_hot([(top, left), (bottom, right)], (64, 64))[:, 0]
            np.savez_compressed(
                video / f"{track:08}_00.npz",
                image=rng.integers(256, size=(64, 64, 3), dtype=np.uint8),
                start_image=start,
                goal_image=goal,
                traj_image=mask,
                traj=np.argwhere(mask)[:, ::-1],
                label="Pedestrian",
                length_ratio=1.0,
            )
    return folder / "sdd-processed"


def write_sdd_raw(folder):
    """In each video two tracks that cross the image, and one that stands still."""
    rng = np.random.default_rng(0)
    for video in _video_folders(folder / "sdd-raw"):
        cv2.imwrite(
            video / "reference.jpg", cv2.resize(rng.integers(256, size=(6, 8, 3), dtype=np.uint8), (400, 300))
        )
        ends = [(rng.integers(20, 80, 2), rng.integers(220, 280, 2)) for _ in range(2)] + [
            ((99, 99), (99, 99))
        ]
        lines = [
            f'{track} {x - 5} {y - 5} {x + 5} {y + 5} {frame} 0 0 1 "Biker"\n'
            for track, (first, last) in enumerate(ends)
            for frame, (x, y) in enumerate(np.linspace(first, last, 40, dtype=int))
        ]
        (video / "annotations.txt").write_text("".join(lines))
    return folder / "sdd-raw"


def write_aug_tmpd(folder):
    rng = np.random.default_rng(0)
    for split in SPLITS:
        maps = _mazes(COUNTS[split], 64, rng)
        goal = np.array([corner_goal(largest_region(grid), rng) for grid in maps])
        to_goal = cost_to_go_batch(maps, goal, neighbors=8, corner_cutting=True)
        reach = np.nan_to_num(to_goal, posinf=0).reshape(len(maps), -1)
        start = np.stack(np.divmod(reach.argmax(axis=1), 64), axis=1)
        from_start = cost_to_go_batch(maps, start, neighbors=8, corner_cutting=True)
        arrays = {
            "maps": ~maps[:, None],
            "starts": one_hot(start, (64, 64)),
            "goals": one_hot(goal, (64, 64)),
            "focal": (reach.max(axis=1)[:, None, None] / (from_start + to_goal))[:, None] ** 10,
        }
        for name, array in arrays.items():
            np.save(_made(folder / "aug-tmpd" / split) / f"{name}.npy", array.astype(np.float32))
    return folder / "aug-tmpd"


def write_slices(folder):
    save_store(folder / "slices.h5", of_cities(COUNTS, Slicing((24, 32), routes=2), layers=10))
    return folder / "slices.h5"
