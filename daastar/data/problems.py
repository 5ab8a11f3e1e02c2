"""The one record that every dataset yields, whatever its source."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, get_args

import numpy as np

from daastar.search.paths import join_paths

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)
LIKELY = 0.95  # In a path probability map, only cells at least this likely count as on the path.


@dataclass(frozen=True)
class Layout:
    """What problems must share to sit in one batch."""

    image_shape: tuple[int, int, int]  # (channels, height, width); a whole multiple of the grid
    grid_shape: tuple[int, int]
    neighbors: int = 8
    corner_cutting: bool = False

    @property
    def channels(self) -> int:
        return self.image_shape[0]

    @property
    def stride(self) -> int:
        """Pixels along a cell's side."""
        return self.image_shape[1] // self.grid_shape[0]

    @property
    def moves(self) -> dict[str, Any]:
        """The move rule, as every search takes it."""
        return {"neighbors": self.neighbors, "corner_cutting": self.corner_cutting}

    @property
    def picture_text(self) -> str:
        return (
            "binary maps" if self.channels == 1 else f"RGB images, {self.stride} pixels along a cell's side"
        )


@dataclass(frozen=True)
class Problems:
    """A batch of N problems on grids of h x w cells."""

    layout: Layout
    image: np.ndarray  # (N, C, H, W) uint8: RGB, or one channel in which 255 is free and 0 is blocked
    start: np.ndarray  # (N, 2) int64, as (row, col)
    goal: np.ndarray  # (N, 2) int64
    reference: np.ndarray  # (N, L, 2) int32, as in `daastar.search.paths`
    passable: np.ndarray | None = None  # (N, h, w) bool; None where every cell is
    true_cost: np.ndarray | None = None  # (N, h, w) float32; a path costs the sum over its cells
    probability: np.ndarray | None = None  # (N, h, w) float32: TransPath's path probability map
    visits: np.ndarray | None = None  # (N, h, w) float32: each cell's chance of lying on the reference

    def __len__(self) -> int:
        return len(self.start)

    @property
    def free(self) -> np.ndarray:
        """`passable`, filled in where every cell is."""
        return np.ones((len(self), *self.layout.grid_shape), bool) if self.passable is None else self.passable

    def arrays(self) -> dict[str, np.ndarray]:
        """The fields that hold one entry for each problem."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    @staticmethod
    def join(batches: Sequence["Problems"]) -> "Problems":
        """One batch from several of the same layout."""
        parts = [batch.arrays() for batch in batches]
        joined: dict = {
            name: (join_paths if name == "reference" else np.concatenate)([part[name] for part in parts])
            for name in parts[0]
            if all(name in part for part in parts)
        }
        return Problems(batches[0].layout, **joined)


class ProblemSet(ABC):
    """The problems of one family, split and layout. It can be pickled, and used after a fork."""

    family: str  # the name of its row in a table, such as "mazes"
    layout: Layout

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, indices: np.ndarray, rng: np.random.Generator | None = None) -> Problems:
        """The problems at `indices`, in that order.

        A training set that draws its starts afresh draws them from `rng`. Without one the result is fixed.
        """

    def take_afresh(self, indices: np.ndarray, rng: np.random.Generator) -> Problems:
        """New problems on the same maps, if the set knows how its references are made; else its own."""
        return self.take(indices, rng)

    def batches(self, size: int) -> Iterator[Problems]:
        """Every problem once, in order."""
        for first in range(0, len(self), size):
            yield self.take(np.arange(first, min(first + size, len(self))))
