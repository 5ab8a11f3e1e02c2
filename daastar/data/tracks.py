"""Recorded tracks as problems: trips across a whole site, or a small crop for each as in the SDD recipe."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import cv2
import numpy as np

from daastar.data.problems import Layout, ProblemSet
from daastar.data.sets import PathSet
from daastar.data.walks import trace, unpad
from daastar.errors import InputError
from daastar.search.compiled import map_threaded
from daastar.search.grid import check_size
from daastar.search.paths import pad_paths

Sample = tuple[np.ndarray, np.ndarray]  # an (H, W, 3) image and its (n, 2) path


@dataclass(eq=False, repr=False, kw_only=True)
class TripSet(PathSet):
    """Trips across one site: each as a path of cells, and as the points that were recorded."""

    trip_lengths: np.ndarray  # (N,)
    trip_points: np.ndarray  # (sum of trip_lengths, 2)

    def __post_init__(self) -> None:
        super().__post_init__()
        on_grid = (self.trip_points >= -1) & (self.trip_points <= self.layout.grid_shape)
        if (self.trip_lengths < 2).any() or self.trip_lengths.sum() != len(on_grid) or not on_grid.all():
            raise InputError(f"{self.source}: its trips do not add up, or leave the map; build it again")

    def trips(self, indices: np.ndarray | None = None) -> list[np.ndarray]:
        """The points of these problems, or of all: (n, 2) as (row, col), whole at a cell's centre."""
        rows = self.rows if indices is None else self.rows[indices]
        return [self._trips[row].astype(float) for row in rows]

    @cached_property
    def _trips(self) -> list[np.ndarray]:
        return np.split(self.trip_points, np.cumsum(self.trip_lengths)[:-1])


def is_site(sets: Sequence[ProblemSet]) -> bool:
    """Whether a split, as `open_split` gives it, is one site's."""
    return len(sets) == 1 and isinstance(sets[0], TripSet)


@dataclass(frozen=True)
class Cropping:
    """The Stanford Drone Dataset recipe (Yonetani et al. 2021): a square around each track, scaled down."""

    size: int = 64  # cells along the side of a problem
    margin: int = 50  # pixels around the track
    min_extent: int = 128  # pixels; a track that stays within this is dropped

    @property
    def layout(self) -> Layout:
        return Layout((3, self.size, self.size), (self.size, self.size), neighbors=4)

    def samples(self, image: np.ndarray, tracks: Iterable[np.ndarray]) -> list[Sample]:
        """A crop and a path for each (n, 2) track of (x, y) pixels that goes somewhere."""
        kept = [track[:, ::-1] for track in tracks if self._travels(track)]
        return map_threaded(partial(self._sample, image), kept)

    def _travels(self, track: np.ndarray) -> bool:
        direct, walked = abs(track[-1] - track[0]).sum(), abs(np.diff(track, axis=0)).sum()
        return np.ptp(track, axis=0).max() > self.min_extent and direct > walked / 2

    def _sample(self, image: np.ndarray, points: np.ndarray) -> Sample:
        low, high = points.min(axis=0), points.max(axis=0)
        side = int(np.ceil((high - low).max())) + 2 * self.margin
        check_size((side, side), "the square around a track")
        corner = np.round((low + high - side) / 2).astype(int)
        (top, left), (bottom, right) = np.maximum(corner, 0), np.minimum(corner + side, image.shape[:2])
        crop = np.zeros((side, side, 3), np.uint8)  # Black where the square overhangs the image.
        crop[top - corner[0] : bottom - corner[0], left - corner[1] : right - corner[1]] = image[
            top:bottom, left:right
        ]
        cells = np.clip((points - corner) * self.size // side, 0, self.size - 1).astype(int)
        return cv2.resize(crop, (self.size, self.size), interpolation=cv2.INTER_AREA), trace(
            cells, neighbors=4
        )


def check_on_image(points: np.ndarray, image: np.ndarray, name: str) -> None:
    """Refuse (x, y) points that are off the image, the usual sign of other units or swapped axes."""
    height, width = image.shape[:2]
    off = ~((points >= 0) & (points <= (width, height))).all(axis=1)
    if off.any():
        x, y = points[off.argmax()]
        raise InputError(
            f"{name}: x = {x:g}, y = {y:g} is off the image, which is {width} wide and {height} high"
        )


def sample_columns(samples: list[Sample]) -> dict[str, np.ndarray]:
    images, paths = zip(*samples, strict=True)
    return {
        "image": np.stack(images).transpose(0, 3, 1, 2).copy(),
        "tasks": np.ones(len(samples), np.int32),
        **unpad(pad_paths(paths)),
    }
