"""The one record that every dataset yields, whatever its source."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, get_args

import numpy as np

from daastar.search.paths import join_paths

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)
LIKELY = 0.95  # In a path probability map, only cells at least this likely count as on the path.


@dataclass(frozen=True)
class ImageKind:
    """What a planner's images and a dataset's must have in common."""

    channels: int = 1
    stride: int = 1  # pixels along a cell's side
    binary: bool = True  # a mask of walls, and no picture
    eight_bit: bool = True  # else any numbers, which the planner standardises

    def as_input(self, image: np.ndarray) -> np.ndarray:
        """Images in the type that a planner takes: uint8, or else float32."""
        return np.ascontiguousarray(image, np.uint8 if self.eight_bit else np.float32)

    def __str__(self) -> str:
        if self.binary:
            return "binary maps"
        if self.eight_bit:
            name = {1: "grey images", 3: "RGB images"}.get(self.channels, f"{self.channels}-channel images")
        else:
            name = f"{self.channels}-channel arrays"
        return name + (f", {self.stride} x {self.stride} pixels to a cell" if self.stride > 1 else "")


@dataclass(frozen=True)
class Layout:
    """What problems must share to sit in one batch."""

    image_shape: tuple[int, int, int]  # (channels, height, width); a whole multiple of the grid
    grid_shape: tuple[int, int]
    neighbors: int = 8
    corner_cutting: bool = False
    diagonal: float = 2**0.5  # the length of a diagonal move; 1 on game maps
    dtype: str = "uint8"  # of the images
    binary: bool = None  # type: ignore[assignment]  # whether images are masks; by default, if 1 x uint8

    def __post_init__(self) -> None:
        if self.binary is None:
            object.__setattr__(self, "binary", self.channels == 1 and self.dtype == "uint8")

    @property
    def channels(self) -> int:
        return self.image_shape[0]

    @property
    def stride(self) -> int:
        """Pixels along a cell's side."""
        return self.image_shape[1] // self.grid_shape[0]

    @property
    def kind(self) -> ImageKind:
        return ImageKind(self.channels, self.stride, self.binary, self.dtype == "uint8")

    @property
    def moves(self) -> dict[str, Any]:
        """The move rule, as every search takes it."""
        return {"neighbors": self.neighbors, "corner_cutting": self.corner_cutting}


@dataclass(frozen=True)
class Problems:
    """A batch of N problems on grids of h x w cells. Cells are (row, col)."""

    layout: Layout
    image: np.ndarray  # (N, C, H, W) in `layout.dtype`. In a mask 255 is free and 0 is blocked.
    start: np.ndarray  # (N, 2) int64
    goal: np.ndarray  # (N, 2) int64
    reference: np.ndarray  # (N, L, 2) int32: the demonstrated paths, padded with -1
    passable: np.ndarray | None = None  # (N, h, w) bool; None where every cell is
    true_cost: np.ndarray | None = None  # (N, h, w) float32; a path costs the sum over its cells
    probability: np.ndarray | None = None  # (N, h, w) float32: TransPath's path probability map
    visits: np.ndarray | None = None  # (N, h, w) float32: each cell's chance of lying on the reference
    # (N,) int64, from `ProblemSet.take_sharing`: `image` then holds each image once, and this picks from it.
    image_index: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.start)

    @property
    def free(self) -> np.ndarray:
        """`passable`, filled in where every cell is."""
        return np.ones((len(self), *self.layout.grid_shape), bool) if self.passable is None else self.passable

    def arrays(self) -> dict[str, np.ndarray]:
        """The fields that hold an array, by name."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    def unshared(self) -> "Problems":
        """The same batch with an image for each problem."""
        if self.image_index is None:
            return self
        return replace(self, image=self.image[self.image_index], image_index=None)

    @staticmethod
    def join(batches: Sequence["Problems"]) -> "Problems":
        """One batch from several of the same layout."""
        if len(batches) == 1:
            return batches[0]
        sharing = all(batch.image_index is not None for batch in batches)
        parts = [(batch if sharing else batch.unshared()).arrays() for batch in batches]
        images_before = 0
        for batch, part in zip(batches, parts, strict=True):
            if sharing:
                part["image_index"] = part["image_index"] + images_before
            if any(other.passable is not None for other in batches):
                part["passable"] = batch.free
            images_before += len(batch.image)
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
    site: dict[str, Any] | None = None  # if all its paths cross one piece of ground: where, and at what scale

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, indices: np.ndarray, rng: np.random.Generator | None = None) -> Problems:
        """The problems at `indices`, in that order.

        A training set that draws its starts afresh draws them from `rng`. Without one the result is fixed.
        """

    def take_sharing(self, indices: np.ndarray, rng: np.random.Generator | None = None) -> Problems:
        """As `take`, but an image that several of the problems share may come once, with `image_index`."""
        return self.take(indices, rng)

    def take_afresh(self, indices: np.ndarray, rng: np.random.Generator) -> Problems:
        """New problems on the same maps, if the set knows how its references are made; else its own."""
        return self.take_sharing(indices, rng)

    @property
    def labelled_by_shortest_paths(self) -> bool:
        """Whether the references are known to be shortest paths on binary maps, and no demonstrations."""
        return False

    def image_numbers(self) -> np.ndarray:
        """(N,): for each problem, a number that those on the same image share."""
        return np.arange(len(self))

    def images_as_given(self, indices: np.ndarray) -> list[np.ndarray]:
        """These problems' images in the form in which users hold them: (H, W, C), or (H, W)."""
        image = self.take(indices).image
        if self.layout.channels > 1:
            return list(image.transpose(0, 2, 3, 1))
        return list(image[:, 0] != 0 if self.layout.binary else image[:, 0])

    def batches(self, size: int) -> Iterator[Problems]:
        """Every problem once, in order."""
        for first in range(0, len(self), size):
            yield self.take(np.arange(first, min(first + size, len(self))))
