"""DAA* on NumPy arrays: the checks and buffers around its kernels. `layer` makes it differentiable."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from daastar.errors import InputError
from daastar.search import angular_kernels
from daastar.search.compiled import kernel, run_threaded
from daastar.search.grid import plain, size_text
from daastar.search.paths import PAD, Searched

MAX_CELLS = 8192 * 8192


class Weights(NamedTuple):
    """The three weights of DAA*'s priority. The defaults are Neural A*'s, and plain A*'s on a cost of 1."""

    lam: float = 0.5  # of the cell's cost and the heuristic, against the cost so far
    kappa: float = 0.0  # of the angle term
    alpha: float = 0.5  # 1 penalises turning, 0 penalises going straight


class Log(NamedTuple):
    """The events of a batch of searches, which the backward pass replays."""

    events: np.ndarray  # (B, E) int32
    g_cost: np.ndarray  # (B, E) float64
    used: np.ndarray  # (B,) int64: how many events each search logged

    @staticmethod
    def empty(problems: int, capacity: int) -> "Log":
        shape = problems, capacity
        return Log(np.empty(shape, np.int32), np.empty(shape), np.empty(problems, np.int64))


class Cells(NamedTuple):
    """A list of row-major cells for each problem. Only the pages that a search writes take up memory."""

    flat: np.ndarray  # (B, room) int32
    counts: np.ndarray  # (B,) int64

    def masks(self, shape: tuple[int, ...], dtype: DTypeLike = bool) -> np.ndarray:
        """The lists as (B, H, W) masks."""
        masks = np.zeros((len(self.flat), shape[0] * shape[1]), dtype)
        _mark(*self, masks)
        return masks.reshape(len(masks), *shape)


class Explored(NamedTuple):
    """The result of a batch of searches, as lists of cells."""

    closed: Cells  # first to last
    backtrack: Cells  # the path, from the goal back; empty where there is none
    shape: tuple[int, ...]

    def paths(self) -> np.ndarray:
        """The (B, L, 2) paths from start to goal, padded as in `Searched`."""
        paths = np.full((len(self.backtrack.flat), self.backtrack.counts.max(initial=0), 2), PAD, np.int32)
        _unwind(*self.backtrack, self.shape[1], paths)
        return paths

    def searched(self) -> Searched:
        return Searched(self.paths(), self.closed.masks(self.shape))


def step_limit(cells: int, max_steps: int | None) -> int:
    return cells if max_steps is None else max(min(max_steps, cells), 0)


def log_capacity(cells: int, max_steps: int | None) -> int:
    """The most events that one search can log.

    A step closes one cell and makes at most eight offers, and no pair of neighbours sees two offers.
    """
    return min(9 * step_limit(cells, max_steps), 5 * cells) + 1


def angular_search(*arguments: Any, **settings: Any) -> Searched:
    """Run DAA* on a batch of NumPy arrays, without torch. The arguments are those of `explore`.

    Returns:
        The (B, L, 2) padded paths and the (B, H, W) masks of closed cells.
    """
    return explore(*arguments, **settings).searched()


def explore(
    cost: np.ndarray,
    start: np.ndarray,
    goal: np.ndarray,
    passable: np.ndarray | None = None,
    weights: Weights = Weights(),  # noqa: B008
    *,
    neighbors: int = 8,
    corner_cutting: bool = False,
    max_steps: int | None = None,
    candidates: int = 1,
    seed: int = 0,
    log: Log | None = None,
    threads: int | None = None,
) -> Explored:
    """Run DAA* (Xu 2025) on a batch, and list the cells that it closes and those of its paths.

    Args:
        cost: (B, H, W), at least 0; inf is a wall.
        start: (B, 2) integers, as (row, col).
        goal: The same.
        passable: (B, H, W), True where free. By default every cell is.
        weights: `lam`, `kappa` and `alpha`.
        neighbors: 4 or 8.
        corner_cutting: Whether a diagonal move may pass a blocked cell beside it.
        max_steps: The most cells to close before giving up.
        candidates: Above 1, each step draws among that many best cells.
        seed: Of those draws.
        log: Receives the events, for `angular_gradient`. It needs `log_capacity` of them for each problem.
        threads: By default as many as Numba may use.

    Raises:
        InputError: If a shape or a setting is wrong, a cost is NaN or negative, or an end is not a free cell.
    """
    cost = np.asarray(cost)
    cost = plain(cost, np.float64 if cost.dtype == np.float64 else np.float32)
    check_settings(weights, neighbors, max_steps, candidates)
    _check_maps(cost, passable)
    count, height, width = cost.shape
    flat_cost = _flat(cost)
    free = np.empty((count, 0), bool) if passable is None else _flat(plain(np.asarray(passable), np.bool_))
    start, goal = (_checked(*named, cost, free) for named in (("start", start), ("goal", goal)))
    room = count, step_limit(height * width, max_steps)
    closed, backtrack = (Cells(np.empty(room, np.int32), np.empty(count, np.int64)) for _ in range(2))
    settings = tuple(map(float, weights)), neighbors, bool(corner_cutting), candidates, seed
    arguments = (
        flat_cost,
        free,
        width,
        start,
        goal,
        *settings,
        *closed,
        *backtrack,
        *(log or Log.empty(count, 0)),
    )
    run_threaded(angular_kernels.forward, count, *arguments, threads=threads)
    return Explored(closed, backtrack, (height, width))


def angular_gradient(
    upstream: np.ndarray, cost: np.ndarray, goal: np.ndarray, weights: Weights, log: Log, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """Replay `log`, to turn the (B, H, W) gradient of the history into those of the costs and weights."""
    grad_cost, grad_weights = np.zeros(cost.shape, cost.dtype), np.zeros((len(cost), 3))
    maps = (_flat(plain(array, cost.dtype)) for array in (upstream, cost))
    arguments = (
        *maps,
        cost.shape[2],
        plain(goal, np.int64),
        tuple(weights),
        *log,
        _flat(grad_cost),
        grad_weights,
    )
    run_threaded(angular_kernels.backward, len(cost), *arguments, threads=threads)
    return grad_cost, grad_weights.sum(axis=0)


def check_settings(
    weights: Weights, neighbors: int, max_steps: int | None = None, candidates: int = 1
) -> None:
    """Raise `InputError` for a setting that is out of its range."""
    if not (0 <= weights.lam <= 1 and 0 <= weights.alpha <= 1 and 0 <= weights.kappa < np.inf):
        raise InputError(
            f"lam and alpha must lie in [0, 1] and kappa must be finite and at least 0; got {weights}"
        )
    if neighbors not in (4, 8):
        raise InputError(f"neighbors must be 4 or 8, not {neighbors}")
    if max_steps is not None and max_steps < 1:
        raise InputError(f"max_steps must be at least 1, or None for no limit; got {max_steps}")
    if candidates < 1:
        raise InputError(f"candidates must be at least 1, not {candidates}")


def _flat(maps: np.ndarray) -> np.ndarray:
    return maps.reshape(len(maps), maps.shape[1] * maps.shape[2])


def _check_maps(cost: np.ndarray, passable: np.ndarray | None) -> None:
    shapes = cost.shape, cost.shape if passable is None else np.shape(passable)
    if cost.ndim != 3 or shapes[0] != shapes[1]:
        got = " and ".join(map(str, shapes))
        raise InputError(f"cost and passable must both have the shape (batch, height, width); got {got}")
    if cost.shape[1] * cost.shape[2] > MAX_CELLS:
        raise InputError(f"a {size_text(cost.shape[1:])} map is past the limit of {MAX_CELLS:,} cells")
    if not cost.min(initial=0) >= 0:
        problem, row, col = np.argwhere(~(cost >= 0))[0]
        raise InputError(
            f"cell ({row}, {col}) of problem {problem} costs {cost[problem, row, col]}; "
            "costs must be at least 0, and inf is a wall"
        )


def _checked(name: str, points: np.ndarray, cost: np.ndarray, free: np.ndarray) -> np.ndarray:
    """The points as int64, provided that each is a free cell of its own map."""
    points, (count, height, width) = np.asarray(points), cost.shape
    if points.shape != (count, 2) or points.dtype.kind not in "iu":
        got = f"{points.dtype} of shape {points.shape}"
        raise InputError(f"{name} must be integers of shape ({count}, 2), as (row, col); got {got}")
    cells = plain(points, np.int64)
    if (problem := _first_misplaced(cost, free, cells)) < 0:
        return cells
    if not np.any(cost[problem].ravel() < np.inf, where=free[problem] if free.size else True):
        raise InputError(f"problem {problem} has no free cell: free is True in passable, with a finite cost")
    row, col = points[problem]
    where = "in a wall of" if 0 <= row < height and 0 <= col < width else "off"
    raise InputError(f"{name} ({row}, {col}) of problem {problem} is {where} the {height} x {width} map")


@kernel
def _first_misplaced(cost: np.ndarray, free: np.ndarray, points: np.ndarray) -> int:
    for problem in range(len(points)):
        row, col = points[problem, 0], points[problem, 1]
        if not (0 <= row < cost.shape[1] and 0 <= col < cost.shape[2] and cost[problem, row, col] < np.inf):
            return problem
        if free.size and not free[problem, row * cost.shape[2] + col]:
            return problem
    return -1


@kernel
def _mark(cells: np.ndarray, counts: np.ndarray, masks: np.ndarray) -> None:
    for problem in range(len(cells)):
        for i in range(counts[problem]):
            masks[problem, np.uint32(cells[problem, i])] = True


@kernel
def _unwind(backtrack: np.ndarray, lengths: np.ndarray, width: int, paths: np.ndarray) -> None:
    for problem in range(len(lengths)):
        for step in range(lengths[problem]):
            cell = backtrack[problem, lengths[problem] - 1 - step]
            paths[problem, step, 0], paths[problem, step, 1] = cell // width, cell % width
