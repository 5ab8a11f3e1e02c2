"""Exact path-finding on a map that is known."""

import math
from collections.abc import Callable, Sequence
from numbers import Real
from operator import mul
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from daastar.errors import InputError
from daastar.search import waypoints
from daastar.search.best_first import Variant, best_first
from daastar.search.bitmap import pack
from daastar.search.clearance import room_for
from daastar.search.compiled import map_threaded
from daastar.search.delta_stepping import bucket_width, delta_stepping_path
from daastar.search.fields import compute_fields
from daastar.search.grid import check_point, plain, read_grid, size_text
from daastar.search.jump_points import jump_point_search, pack_and_search
from daastar.search.lattice import make_lattice
from daastar.search.lines import draw_lines
from daastar.search.plan import Plan
from daastar.search.workspace import Workspace, make_workspace, take_path

Point = Sequence[int] | np.ndarray

MAX_BOUND = 1e6  # a greater bound searches no more greedily
SMALL_CELLS = 48 * 48
CORNERS_PER_CELL = 0.25  # with more, as in noise, jumps are too short to pay
SHARED_WORKSPACE_CELLS = 2**24  # a larger workspace is freed with its map

# To set up a workspace takes longer than most searches, so idle ones wait here for any map and thread.
idle_workspaces: list[Workspace] = []


def find_path(
    grid: ArrayLike,
    start: Point,
    goal: Point,
    neighbors: int | None = None,
    corner_cutting: bool = False,
    *,
    radius: float = 0,
    bound: float = 1,
    any_angle: bool = False,
    trace: bool = False,
) -> Plan:
    """The cheapest path from `start` to `goal`, which are (row, col) or (z, row, col).

    Args:
        grid: 2D or 3D. 0, False and inf are blocked. Other values are costs: a move costs its length times
            the entered cell's value. A grid of only 0 and 255 is a mask.
        neighbors: 4 or 8 in 2D, 6 or 26 in 3D. The default is all of them.
        corner_cutting: let a diagonal move pass a blocked cell beside it.
        radius: of a round robot, in cells.
        bound: accept a path that costs up to this many times the least, for a quicker search.
        any_angle: join the waypoints by lines of any slope (Theta*). For masks only.
        trace: keep the closed cells, in order, as `plan.closed`.
    """
    usual = radius == 0 and bound == 1 and not (any_angle or trace)
    if (
        usual
        and type(grid) is np.ndarray
        and grid.size <= SMALL_CELLS
        and grid.ndim == 2
        and grid.dtype == bool
    ):
        # To prepare so small a mask would take longer than to search it.
        free = plain(grid, np.bool_)
        start, goal = check_point("start", start, free), check_point("goal", goal, free)
        lattice = make_lattice(free.shape, neighbors, corner_cutting)
        cells, length, closed = pack_and_search(free, start, goal, lattice.diagonal, lattice.corner_cutting)
        return Plan(length < math.inf, cells, length, closed)
    prepared = PreparedMap(grid, neighbors, corner_cutting, radius=radius, copy=False)
    return prepared.find_path(start, goal, bound=bound, any_angle=any_angle, trace=trace)


def find_paths(
    grids: Sequence[ArrayLike] | np.ndarray,
    starts: Sequence[Point] | np.ndarray,
    goals: Sequence[Point] | np.ndarray,
    *args: Any,
    threads: int | None = None,
    **options: Any,
) -> list[Plan]:
    """`find_path` on each of several maps, on threads. For many queries on one map, use `PreparedMap`."""
    return _plan_each(
        lambda *problem: find_path(*problem, *args, **options),
        threads,
        grids=grids,
        starts=starts,
        goals=goals,
    )


class PreparedMap:
    """A map checked and indexed once, after which a query's time does not depend on the map's size.

    The arguments are those of `find_path`. Threads may share one. With `copy=False` the grid may be used in
    place, and must then not change.
    """

    def __init__(
        self,
        grid: ArrayLike,
        neighbors: int | None = None,
        corner_cutting: bool = False,
        *,
        radius: float = 0,
        copy: bool = True,
    ) -> None:
        checked = read_grid(grid, False, copy)
        self._unobstructed, self._radius = checked.free, radius
        if radius != 0:
            if not (isinstance(radius, Real) and radius > 0):
                raise InputError(f"radius must be a number of cells, 0 or more, not {radius!r}")
            checked = checked._replace(free=room_for(checked.free, radius))
        self._grid = checked
        self.free = free = checked.free  # True where the robot's centre may be
        self._lattice = make_lattice(free.shape, neighbors, corner_cutting)
        self._bucket_width, self._bitmap = bucket_width(checked), None
        if free.ndim == 2 and checked.cost is None:
            rows, columns, corners = pack(free)
            if free.size <= SMALL_CELLS or corners < CORNERS_PER_CELL * free.size:
                self._bitmap = rows, columns
        self._workspaces: list[Workspace] = []

    def find_path(
        self, start: Point, goal: Point, *, bound: float = 1, any_angle: bool = False, trace: bool = False
    ) -> Plan:
        """As `daastar.find_path`."""
        start, goal = self.check_point("start", start), self.check_point("goal", goal)
        if bound != 1 and not (isinstance(bound, Real) and bound > 1):
            raise InputError(f"bound must be a number, 1 or more, not {bound!r}")
        if self._bitmap is None or any_angle or trace:
            return self._search_cell_by_cell(
                start, goal, float(min(bound, MAX_BOUND)), bool(any_angle), trace
            )
        lattice = self._lattice
        cells, length, closed = jump_point_search(
            *self._bitmap, start[0], start[1], goal[0], goal[1], lattice.diagonal, lattice.corner_cutting
        )
        return Plan(length < math.inf, cells, length * self._grid.unit, closed)

    def find_paths(
        self,
        starts: Sequence[Point] | np.ndarray,
        goals: Sequence[Point] | np.ndarray,
        *,
        threads: int | None = None,
        **options: Any,
    ) -> list[Plan]:
        """`find_path` for each pair of a start and a goal, on threads."""
        return _plan_each(lambda *ends: self.find_path(*ends, **options), threads, starts=starts, goals=goals)

    def cost_to_go(self, goal: Point) -> np.ndarray:
        """The least cost from every cell to `goal`; inf where there is no path."""
        return compute_fields(self._grid, self._lattice, [self._flat(self.check_point("goal", goal))])

    def prune(self, plan: Plan) -> np.ndarray:
        """(n, ndim) cells of `plan` that straight lines join, clear of obstacles and at no more cost."""
        cells = plan.cells if plan.corners is None else plan.corners
        for cell in cells.tolist():
            self.check_point("the plan's cell", cell)
        return waypoints.prune(self._grid, cells)

    def smooth(self, plan: Plan) -> np.ndarray:
        """(n, ndim) floats: close points on a smooth curve through the pruned path, clear of obstacles."""
        return waypoints.smooth(self._grid, self.prune(plan))

    def check_point(self, name: str, point: Point) -> tuple[int, ...]:
        """`point` as a tuple of ints, provided that the robot can stand there."""
        cell = check_point(name, point, self._unobstructed)
        if self._radius and not self.free[cell]:
            raise InputError(
                f"{name} {cell} on the {size_text(self.free.shape)} map is too near an obstacle "
                f"for a radius of {self._radius:g} cells"
            )
        return cell

    def _search_cell_by_cell(
        self, start: tuple[int, ...], goal: tuple[int, ...], bound: float, any_angle: bool, trace: bool
    ) -> Plan:
        grid, free = self._grid, self.free
        if any_angle and grid.cost is not None:
            raise InputError(
                "any-angle paths need a mask, but this map's cells differ in cost: prune the path instead"
            )
        lattice, cost, source, target = self._lattice, grid.flat_cost, self._flat(start), self._flat(goal)
        idle = idle_workspaces if free.size <= SHARED_WORKSPACE_CELLS else self._workspaces
        work = take_workspace(idle, free.size)
        if self._bucket_width is None or bound > 1 or any_angle or trace:
            variant = Variant(bound * grid.min_cost, any_angle, any_angle)
            expanded = best_first(lattice, free.ravel(), cost, grid.max_cost, variant, source, target, work)
            cells, total = take_path(lattice, cost, target, work, expanded, free.ndim)
        else:
            cells, total, expanded = delta_stepping_path(
                tuple(lattice),
                free.ravel(),
                cost,
                grid.max_cost,
                grid.min_cost,
                self._bucket_width,
                source,
                target,
                tuple(work),
                free.ndim,
            )
        plan = Plan(total < math.inf, cells, total * grid.unit, expanded)
        if trace:
            plan.closed = self._coordinates(work.visited[:expanded])
        idle.append(work)
        if any_angle:
            plan.corners, plan.cells = cells, self._coordinates(draw_lines(lattice, cells @ free.strides))
        return plan

    def _flat(self, cell: tuple[int, ...]) -> int:
        return sum(map(mul, cell, self.free.strides))

    def _coordinates(self, flat: np.ndarray) -> np.ndarray:
        return np.column_stack(np.unravel_index(flat, self.free.shape))


def take_workspace(idle: list[Workspace], cells: int) -> Workspace:
    try:
        work = idle.pop()
    except IndexError:
        return make_workspace(cells)
    return work if len(work.g_cost) >= cells else make_workspace(cells)


def _plan_each(plan: Callable[..., Plan], threads: int | None, **columns: Any) -> list[Plan]:
    counts = {name: len(column) for name, column in columns.items()}
    if len(set(counts.values())) > 1:
        raise InputError(f"there must be one of each for every problem, but the counts are {counts}")
    problems = list(zip(*columns.values(), strict=True))

    def plan_one(n: int) -> Plan:
        try:
            return plan(*problems[n])
        except InputError as error:
            raise InputError(f"problem {n}: {error}") from None

    return map_threaded(plan_one, range(len(problems)), threads)
