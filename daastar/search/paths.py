"""Batches of paths, as (N, L, 2) int32 arrays of (row, col) from start to goal, padded with -1."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

PAD = -1


class Searched(NamedTuple):
    """The result of any planner, classical or learned, for a batch of 2D problems."""

    paths: np.ndarray  # (N, L, 2); all padding where there is no path
    closed: np.ndarray  # (N, H, W) bool: the cells that the search closed


def path_lengths(paths: np.ndarray) -> np.ndarray:
    """The number of cells in each path."""
    return (paths[..., 0] != PAD).sum(axis=-1)


def pad_paths(paths: Sequence[np.ndarray]) -> np.ndarray:
    """Stack (n, 2) paths of any lengths."""
    padded = np.full((len(paths), max(map(len, paths), default=0), 2), PAD, np.int32)
    for row, path in zip(padded, paths, strict=True):
        row[: len(path)] = path
    return padded


def join_paths(batches: Sequence[np.ndarray]) -> np.ndarray:
    """Concatenate batches that are padded to different lengths."""
    joined = np.full((sum(map(len, batches)), max(batch.shape[1] for batch in batches), 2), PAD, np.int32)
    first = 0
    for batch in batches:
        joined[first : first + len(batch), : batch.shape[1]] = batch
        first += len(batch)
    return joined


def path_masks(paths: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(N, H, W) bool: the cells of each path."""
    masks = np.zeros((len(paths), *shape), bool)
    problem, step = np.nonzero(paths[..., 0] != PAD)
    masks[problem, paths[problem, step, 0], paths[problem, step, 1]] = True
    return masks
