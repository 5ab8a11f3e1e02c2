"""DAA* on NumPy arrays: validation and buffers around the kernels. `layer` makes it differentiable."""

from typing import NamedTuple

import numpy as np

from daastar.errors import InputError
from daastar.search import angular_kernels
from daastar.search.compiled import kernel, run_threaded
from daastar.search.paths import PAD, Searched

MAX_CELLS = 8192 * 8192


class Weights(NamedTuple):
    """The defaults are Neural A*'s, and plain A*'s on a cost of 1."""

    lam: float = 0.5  # of the cell's cost and the heuristic, against the cost so far
    kappa: float = 0.0  # of the angle term
    alpha: float = 0.5  # 1 penalises turning, 0 penalises going straight


class Log(NamedTuple):
    """What the backward pass needs to know of a search."""

    events: np.ndarray  # (B, E) int32
    spent: np.ndarray  # (B, E) float64
    used: np.ndarray  # (B,) int64: how many events each search logged

    @staticmethod
    def empty(problems: int, capacity: int) -> "Log":
        shape = problems, capacity
        return Log(np.empty(shape, np.int32), np.empty(shape), np.empty(problems, np.int64))

    def closing_order(self, problem: int) -> np.ndarray:
        """The row-major cells that one search closed, first to last."""
        events = self.events[problem, : self.used[problem]]
        return events[events & 7 == angular_kernels.CLOSES] >> 3


def step_limit(cells: int, max_steps: int | None) -> int:
    return cells if max_steps is None else max(min(max_steps, cells), 0)


def log_capacity(cells: int, max_steps: int | None) -> int:
    """A step closes one cell and offers to at most eight; no pair of neighbours sees two offers."""
    return min(9 * step_limit(cells, max_steps), 5 * cells) + 1


def angular_search(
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
) -> Searched:
    """DAA* over a batch, without torch. The arguments are those of `daastar.angular_astar`.

    The search is recorded in `log` if one is given, with `log_capacity` events for each problem.
    """
    cost = np.ascontiguousarray(cost, np.float64 if np.asarray(cost).dtype == np.float64 else np.float32)
    passable = np.ones(cost.shape, bool) if passable is None else np.ascontiguousarray(passable, bool)
    start, goal = np.asarray(start), np.asarray(goal)
    check_settings(weights, neighbors, max_steps, candidates)
    _check_problems(cost, passable, start, goal)
    count, height, width = cost.shape
    log = log or Log.empty(count, 0)
    closed = np.zeros(cost.shape, bool)
    backtrack = np.empty((count, step_limit(height * width, max_steps)), np.int32)
    lengths = np.empty(count, np.int64)
    ends = (np.ascontiguousarray(point, np.int64) for point in (start, goal))
    settings = np.array(weights, np.float64), neighbors, bool(corner_cutting), candidates, seed
    outputs = closed, backtrack, lengths, *log
    run_threaded(angular_kernels.forward, count, cost, passable, *ends, *settings, *outputs, threads=threads)
    paths = np.full((count, lengths.max(initial=0), 2), PAD, np.int32)
    _unwind(backtrack, lengths, width, paths)
    return Searched(paths, closed)


def angular_gradient(
    upstream: np.ndarray, cost: np.ndarray, goal: np.ndarray, weights: Weights, log: Log, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """The gradients of the costs and of the three weights, given that of the history."""
    grad_cost, grad_weights = np.zeros(cost.shape, cost.dtype), np.zeros((len(cost), 3))
    inputs = (np.ascontiguousarray(array) for array in (upstream, cost, goal.astype(np.int64), weights))
    run_threaded(angular_kernels.backward, len(cost), *inputs, *log, grad_cost, grad_weights, threads=threads)
    return grad_cost, grad_weights.sum(axis=0)


def check_settings(
    weights: Weights, neighbors: int, max_steps: int | None = None, candidates: int = 1
) -> None:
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


def _check_problems(cost: np.ndarray, passable: np.ndarray, start: np.ndarray, goal: np.ndarray) -> None:
    if cost.ndim != 3 or passable.shape != cost.shape:
        shapes = f"{cost.shape} and {passable.shape}"
        raise InputError(f"cost and passable must both have the shape (batch, height, width); got {shapes}")
    count, height, width = cost.shape
    if height * width > MAX_CELLS:
        raise InputError(f"a {height} x {width} map is past the limit of {MAX_CELLS:,} cells")
    if not cost.min(initial=0) >= 0:
        problem, row, col = np.argwhere(~(cost >= 0))[0]
        raise InputError(
            f"cell ({row}, {col}) of problem {problem} costs {cost[problem, row, col]}; "
            "costs must be at least 0, and inf is a wall"
        )
    for name, points in (("start", start), ("goal", goal)):
        if points.shape != (count, 2) or points.dtype.kind not in "iu":
            got = f"{points.dtype} of shape {points.shape}"
            raise InputError(f"{name} must be integers of shape ({count}, 2), as (row, col); got {got}")
        problem = _first_misplaced(cost, passable, np.ascontiguousarray(points, np.int64))
        if problem < 0:
            continue
        if not (passable[problem] & (cost[problem] < np.inf)).any():
            raise InputError(
                f"problem {problem} has no free cell: free is True in passable, with a finite cost"
            )
        row, col = points[problem]
        where = "in a wall of" if 0 <= row < height and 0 <= col < width else "off"
        raise InputError(f"{name} ({row}, {col}) of problem {problem} is {where} the {height} x {width} map")


@kernel
def _first_misplaced(cost: np.ndarray, passable: np.ndarray, points: np.ndarray) -> int:
    for problem in range(len(points)):
        row, col = points[problem, 0], points[problem, 1]
        inside = 0 <= row < cost.shape[1] and 0 <= col < cost.shape[2]
        if not (inside and passable[problem, row, col] and cost[problem, row, col] < np.inf):
            return problem
    return -1


@kernel
def _unwind(backtrack: np.ndarray, lengths: np.ndarray, width: int, paths: np.ndarray) -> None:
    for problem, length in enumerate(lengths):
        for step in range(length):
            paths[problem, step, 0], paths[problem, step, 1] = divmod(
                backtrack[problem, length - 1 - step], width
            )
