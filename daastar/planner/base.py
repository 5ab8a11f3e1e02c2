"""What a learned planner does around its encoder. No torch, so that an ONNX encoder can use it too."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

import daastar
from daastar.errors import InputError
from daastar.planner.quality import AS_TRAINED, at_quality
from daastar.search.angular import Explored, Weights, explore
from daastar.search.baselines import focal_search
from daastar.search.grid import check_point, read_grid, size_text
from daastar.search.paths import Searched, path_lengths
from daastar.search.plan import Plan

MAX_CELLS = 2048 * 2048  # The time of an encoder with attention grows with the square of this.
CELLS_PER_PASS = 2**15  # A batch goes through the encoder in parts whose activations fit a CPU's cache.


class SearchSettings(NamedTuple):
    weights: Weights
    candidates: int = 1
    focal: bool = False  # TransPath's search on the lowest costs, in place of DAA*


class Task(NamedTuple):
    image: np.ndarray  # (C, H, W) uint8
    passable: np.ndarray
    start: tuple[int, ...]
    goal: tuple[int, ...]


class LearnedPlanner(ABC):
    channels: int  # 1 for binary maps, 3 for RGB images
    stride: int  # pixels along a cell's side
    neighbors: int

    site: dict[str, Any] | None = None  # the ground that it was trained on, if that is one site

    @property
    def binary(self) -> bool:
        return self.channels == 1

    @abstractmethod
    def _encode(self, image: np.ndarray, start: np.ndarray, goal: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def search_settings(self) -> SearchSettings: ...

    def plan(
        self,
        image: ArrayLike,
        start: ArrayLike,
        goal: ArrayLike,
        corner_cutting: bool = False,
        bound: float | None = None,
        trace: bool = False,
        quality: float = AS_TRAINED,
    ) -> Plan:
        """Plan one path. The plan's `cost` is its length.

        Args:
            image: A grid that is True where free, or H x W x 3 uint8 for a planner trained on images.
            start: A cell, as (row, col). A cell is `stride` pixels wide.
            goal: The same.
            corner_cutting: Whether a diagonal move may pass a blocked cell beside it.
            bound: Guarantees a path at most this many times as long as the shortest. An exact search
                checks the learned path unless a straight line already proves it, and replaces it if need be.
            trace: Whether to keep the closed cells, in the plan's `closed`.
            quality: From 0, for the fewest closed cells, to 1, for the best paths.
        """
        return self.plan_batch([image], [start], [goal], corner_cutting, bound, trace, quality)[0]

    def plan_batch(
        self,
        images: Sequence[ArrayLike],
        starts: Sequence[ArrayLike],
        goals: Sequence[ArrayLike],
        corner_cutting: bool = False,
        bound: float | None = None,
        trace: bool = False,
        quality: float = AS_TRAINED,
    ) -> list[Plan]:
        """`plan` for many problems at once. The maps may differ in size."""
        if not len(images) == len(starts) == len(goals):
            raise InputError(f"got {len(images)} images, {len(starts)} starts and {len(goals)} goals")
        if bound is not None and not bound >= 1:
            raise InputError(f"bound must be at least 1, not {bound}")
        tasks = [self._task(*problem) for problem in zip(images, starts, goals, strict=True)]
        by_shape = defaultdict(list)
        for index, task in enumerate(tasks):
            by_shape[task.image.shape].append(index)
        plans: dict[int, Plan] = {}
        for indices in by_shape.values():
            planned = self._plan_alike([tasks[index] for index in indices], corner_cutting, trace, quality)
            plans.update(zip(indices, planned, strict=True))
        return [self._bounded(plans[index], task, corner_cutting, bound) for index, task in enumerate(tasks)]

    def cost_map(self, image: ArrayLike, start: ArrayLike, goal: ArrayLike) -> np.ndarray:
        """The cost that the encoder gives each cell for this start and goal."""
        task = self._task(image, start, goal)
        return self.costs(task.image[None], np.array([task.start]), np.array([task.goal]))[0]

    def costs(self, image: np.ndarray, start: np.ndarray, goal: np.ndarray) -> np.ndarray:
        """The cost maps of a batch in the datasets' form: (N, C, H, W) uint8 and (N, 2) int64."""
        size = max(CELLS_PER_PASS * self.stride**2 // image[0, 0].size, 1)
        parts = [slice(first, first + size) for first in range(0, len(image), size)]
        return np.concatenate([self._encode(image[part], start[part], goal[part]) for part in parts])

    def search(
        self,
        cost: np.ndarray,
        start: np.ndarray,
        goal: np.ndarray,
        passable: np.ndarray,
        *,
        neighbors: int,
        corner_cutting: bool,
        quality: float = AS_TRAINED,
    ) -> Searched:
        """This planner's search on a batch of cost maps."""
        found = self._explore(
            cost, start, goal, passable, quality, neighbors=neighbors, corner_cutting=corner_cutting
        )
        return found.searched() if isinstance(found, Explored) else found

    def _explore(
        self,
        cost: np.ndarray,
        start: np.ndarray,
        goal: np.ndarray,
        passable: np.ndarray,
        quality: float,
        **moves: Any,
    ) -> Explored | Searched:
        weights, candidates, focal = self.search_settings()
        if focal:
            if quality != AS_TRAINED:
                raise InputError("TransPath's search has no quality setting")
            return focal_search(-cost, passable, start, goal, **moves)
        cost, weights = at_quality(quality, cost, weights, binary=self.channels == 1)
        return explore(cost, start, goal, passable, weights, candidates=candidates, **moves)

    def expectation(self) -> str:
        if self.channels == 1:
            return "this planner was trained on binary maps and expects a 2D grid that is True where free"
        cells = f", {self.stride} x {self.stride} pixels to a cell" if self.stride > 1 else ""
        return f"this planner was trained on RGB images and expects H x W x 3 uint8{cells}"

    def _task(self, image: ArrayLike, start: ArrayLike, goal: ArrayLike) -> Task:
        if self.channels == 1:
            passable, cost, *_ = read_grid(image)
            if passable.ndim != 2 or cost is not None:
                got = "a grid of costs" if passable.ndim == 2 else f"a {size_text(passable.shape)} array"
                raise InputError(f"{self.expectation()}, not {got}")
            planes = passable[None] * np.uint8(255)
        else:
            pixels = np.asarray(image)
            if (
                pixels.shape[2:] != (3,)
                or pixels.dtype != np.uint8
                or np.mod(pixels.shape[:2], self.stride).any()
            ):
                raise InputError(f"{self.expectation()}, not {size_text(pixels.shape)} {pixels.dtype}")
            planes, passable = (
                pixels.transpose(2, 0, 1),
                np.ones_like(pixels[:: self.stride, :: self.stride, 0], bool),
            )
        if passable.size > MAX_CELLS:
            raise InputError(
                f"a {size_text(passable.shape)} map is over a learned planner's limit of {MAX_CELLS:,} cells"
            )
        return Task(
            planes, passable, check_point("start", start, passable), check_point("goal", goal, passable)
        )

    def _plan_alike(self, tasks: list[Task], corner_cutting: bool, trace: bool, quality: float) -> list[Plan]:
        image, passable, start, goal = (np.array(field) for field in zip(*tasks, strict=True))
        moves = {"neighbors": self.neighbors, "corner_cutting": corner_cutting}
        found = self._explore(self.costs(image, start, goal), start, goal, passable, quality, **moves)
        if isinstance(found, Explored):
            paths, orders = found.paths(), [cells[:count] for cells, count in zip(*found.closed, strict=True)]
        else:
            paths, orders = found.paths, list(map(np.flatnonzero, found.closed))
        plans = []
        for index, (count, order) in enumerate(zip(path_lengths(paths), orders, strict=True)):
            cells = paths[index, :count].astype(np.int64)
            length = float(np.hypot(*np.diff(cells, axis=0).T).sum()) if count else np.inf
            plans.append(Plan(bool(count), cells, length, len(order)))
            if trace:
                plans[-1].closed = np.column_stack(np.unravel_index(order, passable.shape[1:]))
        return plans

    def _bounded(self, plan: Plan, task: Task, corner_cutting: bool, bound: float | None) -> Plan:
        if bound is None or not plan.found:
            return plan
        near, far = np.sort(np.abs(np.subtract(task.start, task.goal)))
        unobstructed = far + near * (2**0.5 - 1 if self.neighbors == 8 else 1)
        allowance = bound * (1 + 1e-12)  # Equal lengths, summed in another order, differ in the last bit.
        if plan.cost <= allowance * unobstructed:
            return plan
        traced = plan.closed is not None
        exact = daastar.find_path(
            task.passable, task.start, task.goal, self.neighbors, corner_cutting, trace=traced
        )
        kept = plan if plan.cost <= allowance * exact.cost else exact
        closed = np.concatenate([plan.closed, exact.closed]) if traced else None
        return Plan(True, kept.cells, kept.cost, plan.expanded + exact.expanded, closed)
