"""The routes of the soft search: the cheapest, and the likeliest. No torch."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from daastar.data.paths import cells_along, is_walkable, unpadded
from daastar.errors import InputError
from daastar.search.compiled import kernel
from daastar.search.grid import check_point
from daastar.search.headings import heading_search
from daastar.search.paths import Searched, pad_paths
from daastar.search.sight import is_clear
from daastar.search.soft import WalkSums, padded

TOLERANCE = 0.02  # of the sums over walks
BLUR = 1.0  # cells: the Gaussian's spread over the expected visits
FLOOR = 1e-4  # of the most visits, below which all cells are equally unlikely
LENGTH_PRICE = 0.1  # of each move, beside -log(visits)
SMOOTHING_ROUNDS = 8
BODY = 0.0, 0.1, 0.1  # half sides, in cells: a smoothed route keeps this far from a wall


@dataclass(frozen=True)
class SoftRoutes:
    """How a `daa-soft` planner gets from costs to routes."""

    turn: tuple[float, ...]  # for turns of 0 to 4 eighths of a circle
    diagonal: float  # the length of a diagonal move
    likeliest: bool = False  # whether a route follows the corridor of all walks; else it is the cheapest

    def sums(self, cost: np.ndarray, passable: np.ndarray, **moves: Any) -> WalkSums:
        return WalkSums(cost, passable, self.turn, self.diagonal, **moves, tolerance=TOLERANCE)

    def cheapest(
        self, cost: np.ndarray, start: np.ndarray, goal: np.ndarray, passable: np.ndarray, **moves: Any
    ) -> Searched:
        return heading_search(cost, start, goal, passable, self.turn, diagonal=self.diagonal, **moves)

    def corridors(
        self, cost: np.ndarray, start: np.ndarray, goal: np.ndarray, passable: np.ndarray, **moves: Any
    ) -> np.ndarray:
        """(N, h, w): how often a walk is in each cell, its start included."""
        visits = self.sums(cost, passable, **moves).visits(start, goal)
        visits[np.arange(len(start)), *start.T] += 1
        return visits

    def ridges(
        self, cost: np.ndarray, start: np.ndarray, goal: np.ndarray, passable: np.ndarray, **moves: Any
    ) -> Searched:
        """The paths along each corridor's middle. The sums may cover all free cells, so all are closed."""
        visits = self.corridors(cost, start, goal, passable, **moves)
        blurred = np.array([cv2.GaussianBlur(one, (0, 0), BLUR) for one in visits])
        rarity = LENGTH_PRICE - np.log(np.maximum(blurred / blurred.max(axis=(1, 2), keepdims=True), FLOOR))
        return Searched(heading_search(rarity, start, goal, passable, None, **moves).paths, passable)

    def search(
        self, cost: np.ndarray, start: np.ndarray, goal: np.ndarray, passable: np.ndarray, **moves: Any
    ) -> Searched:
        """The routes of a batch as cells. `cost` is (N, h, w) or (N, 8, h, w), and the ends are (N, 2)."""
        if not self.likeliest:
            return self.cheapest(cost, start, goal, passable, **moves)
        ridges, paths = self.ridges(cost, start, goal, passable, **moves), []
        for path, free in zip(unpadded(ridges.paths), passable, strict=True):
            drawn = cells_along(smoothed(path, free), moves["neighbors"]) if len(path) else path
            paths.append(drawn if is_walkable(drawn, free, moves["corner_cutting"]) else path)
        return Searched(pad_paths(paths), ridges.closed)


def smoothed(points: np.ndarray, free: np.ndarray) -> np.ndarray:
    """An (n, 2) route without the grid's zigzags. Its ends stay, and it enters no blocked cell."""
    curve = np.array(points, float, order="C")
    _relax(curve, np.array(free[None], order="C"))
    return curve


@kernel
def _relax(points: np.ndarray, free: np.ndarray) -> None:
    """Laplacian smoothing: move each point towards its neighbours' middle, if its legs stay clear."""
    for _ in range(SMOOTHING_ROUNDS):
        for parity in (1, 2):  # Odd points and then even ones, so that the result leans to neither end.
            for i in range(parity, len(points) - 1, 2):
                before, after = (
                    (0.0, points[i - 1, 0], points[i - 1, 1]),
                    (0.0, points[i + 1, 0], points[i + 1, 1]),
                )
                row = (before[1] + after[1]) / 4 + points[i, 0] / 2
                col = (before[2] + after[2]) / 4 + points[i, 1] / 2
                if is_clear(free, before, (0.0, row, col), BODY) and is_clear(
                    free, (0.0, row, col), after, BODY
                ):
                    points[i, 0], points[i, 1] = row, col


@dataclass(frozen=True)
class CostField:
    """One map's learned costs, computed once for any number of routes. Get it from `planner.cost_field`.

    Points are (row, col) in cells, with a cell's centre at whole numbers. They may be fractions.
    """

    by_move: np.ndarray  # (8, h, w), clockwise from north; or (h, w) if all moves into a cell cost alike
    passable: np.ndarray  # (h, w) bool
    routes: SoftRoutes
    neighbors: int = 8
    corner_cutting: bool = False

    @property
    def cost(self) -> np.ndarray:
        """(h, w): the mean over the moves into each cell."""
        return self.by_move if self.by_move.ndim == 2 else self.by_move.mean(axis=0)

    def route(self, start: ArrayLike, goal: ArrayLike) -> np.ndarray:
        """(n, 2) points from exactly `start` to exactly `goal`; empty if there is no way."""
        find = self.routes.ridges if self.routes.likeliest else self.routes.cheapest
        (cells,) = unpadded(find(*self._problem(start, goal), **self._moves).paths)
        if not len(cells):
            return np.empty((0, 2))
        points = np.vstack([start, cells, goal]).astype(float)
        # An end takes the place of its cell's centre, unless the way on is then blocked.
        for end, centre, onward in ((0, 1, 2), (-1, -2, -3)):
            here, there = (
                (0.0, points[i, 0], points[i, 1]) for i in (end, onward if len(points) > 2 else end)
            )
            spare = (points[end] == points[centre]).all() or is_clear(self.passable[None], here, there, BODY)
            if spare and len(points) > 2:
                points = np.delete(points, centre, axis=0)
        return smoothed(points, self.passable) if self.routes.likeliest else points

    def corridor(self, start: ArrayLike, goal: ArrayLike) -> np.ndarray:
        """(h, w): how often a walk from `start` to `goal` is in each cell."""
        return self.routes.corridors(*self._problem(start, goal), **self._moves)[0]

    def nll(self, paths: Any) -> np.ndarray:
        """The negative log-likelihood of each path, an (n, 2) array of adjacent cells."""
        cells, losses = padded(paths), []
        for part in np.array_split(cells, len(cells) * self.by_move.size // 2**22 + 1):
            maps = (np.broadcast_to(x, (len(part), *x.shape)) for x in (self.by_move, self.passable))
            losses.append(self.routes.sums(*maps, **self._moves).likelihood(part, gradient=False).nll)
        return np.concatenate(losses)

    @property
    def _moves(self) -> dict[str, Any]:
        return {"neighbors": self.neighbors, "corner_cutting": self.corner_cutting}

    def _problem(self, start: ArrayLike, goal: ArrayLike) -> tuple[np.ndarray, ...]:
        ends = []
        for name, point in (("start", start), ("goal", goal)):
            if np.shape(point) != (2,) or not np.isfinite(point).all():
                raise InputError(f"{name} must be (row, col), not {point!r}")
            cell = np.floor(np.add(point, 0.5))
            cell -= np.equal(point, np.subtract(self.passable.shape, 0.5))  # The far edges belong to the map.
            ends.append(np.array([check_point(name, cell.tolist(), self.passable)]))
        return self.by_move[None], *ends, self.passable[None]
