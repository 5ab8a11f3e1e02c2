"""A guide plans on what an agent knows, and turns the plan into a cost to go, an action and a waypoint."""

import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import ArrayLike

import daastar
from daastar.errors import InputError
from daastar.rl.geometry import Point, between, first_hit, point
from daastar.rl.guidance.fields import TIE, Moves, allowed_moves, descend, exact_field, learned_field, totals
from daastar.search.compiled import kernel
from daastar.search.grid import Grid, check_point, read_grid, size_text

LOOKAHEAD = 12  # moves; the waypoint is no further along the route
MARGIN = 0.3  # cells between a wall and the line to the waypoint

# Fields on read-only maps, while any guide uses them: parallel environments plan once between them.
_shared_fields: WeakValueDictionary[tuple, np.ndarray] = WeakValueDictionary()


class Steering(NamedTuple):
    """How continuous actions move the agent. Offsets are in cells, along the map's axes."""

    offset_of: Callable[[np.ndarray], np.ndarray]  # the move that an action makes
    action_for: Callable[[np.ndarray], np.ndarray]  # the action that heads for a point at this offset


class Guide:
    """Call `look` after each reset and step, then ask. The wrappers do both.

    It plans only when asked, and plans again when the goal moves, a cell opens, or the route is blocked.

    Args:
        locate: From the unwrapped environment to (map, position, goal). The map is what the agent knows, in
            2D or 3D, as `find_path` takes it: True where free, or costs. It may be changed in place.
        moves: The offset that each discrete action moves by, or a function from the environment to those; or
            a `Steering`. The offsets are the 4, 8, 6 or 26 neighbours in any order, and zeros that stay put.
        planner: "exact"; a learned `Planner`, its shipped name or its file; or a function from (map, position,
            goal) to the cost to go from every cell.
        level: The cost of a cell of level distance.
        vertical: The cost of a layer.
        corner_cutting: Whether a diagonal move may pass a blocked cell beside it.
    """

    def __init__(
        self,
        locate: Callable[[Any], tuple[ArrayLike, ArrayLike, ArrayLike]],
        moves: ArrayLike | Callable[[Any], ArrayLike] | Steering,
        planner: Any = "exact",
        *,
        level: float = 1.0,
        vertical: float = 1.0,
        corner_cutting: bool = False,
    ) -> None:
        if not (0 < level < math.inf and 0 < vertical < math.inf):
            raise InputError(f"level and vertical must be positive costs, not {level} and {vertical}")
        self.locate, self._actions = locate, moves
        self.steering = moves if isinstance(moves, Steering) else None
        named = isinstance(planner, str | Path) and planner != "exact"
        self._planner = _load_planner(planner) if named else planner
        self._prices = level, vertical, corner_cutting
        self._map: Any = None
        self._field: np.ndarray | None = None
        self._seen: tuple = ()

    def look(self, env: Any, fresh: bool = False) -> None:
        """`fresh` says that a new episode has begun."""
        known, position, goal = self.locate(env.unwrapped)
        seen = _numbers(position), _numbers(goal)
        same_map = known is self._map and self._fixed
        if same_map and seen == self._seen and not fresh:
            return
        if not same_map:
            self._map, self._fixed, self._grid = known, _is_read_only(known), _as_volume(known)
            self._ndim = np.ndim(known)
        if fresh or seen[1:] != self._seen[1:]:
            self._outdated = True
        if len(seen[0]) != self._ndim or len(seen[1]) != self._ndim:
            raise InputError(
                f"on a {self._ndim}D map, position and goal need {self._ndim} numbers, not {seen}"
            )
        self._seen, self._route = seen, None
        self._position: Any = (0.0, *seen[0])[-3:]
        self._cell: Any = tuple(math.floor(x + 0.5) for x in self._position)
        self._goal: Any = tuple(math.floor(x + 0.5) for x in (0.0, *seen[1])[-3:])
        if self.steering:
            self._moves = _moves(8 if self._ndim == 2 else 10, *self._prices)
        else:
            offsets = np.asarray(
                self._actions(env.unwrapped) if callable(self._actions) else self._actions, float
            )
            self._moves, self._table = _action_table(
                offsets.tobytes(), offsets.shape, self._ndim, *self._prices
            )

    def cost(self) -> float:
        """The cost to go; inf if there is no route."""
        route = self.route()
        if route is None:
            return math.inf
        assert self._field is not None
        cost = float(self._field[self._cell])
        if self.steering:  # The agent is off its cell's centre.
            ahead = route[min(1, len(route) - 1), 1:]
            cost += self._moves.level * (
                math.dist(self._position[1:], ahead) - math.dist(self._cell[1:], ahead)
            )
        return cost

    def route(self) -> np.ndarray | None:
        """The route's next few cells as (z, row, col), from the agent's own; None if there is no route."""
        if self._route is None:
            free = self._grid.free
            inside = all(0 <= index < side for index, side in zip(self._cell, free.shape, strict=True))
            self._route = self._follow_plan() if inside and free[self._cell] else np.empty((0, 3), int)
        return self._route if len(self._route) else None

    def waypoint(self) -> np.ndarray:
        """The offset to the furthest of the route's next cells that is in clear, level sight."""
        route = self.route()
        offset = (0, 0, 0) if route is None else _furthest_in_sight(self._grid.free, self._position, route)
        return np.array(offset[-self._ndim :], float)

    def action(self) -> Any:
        """The action that follows the route. With no move to make, one that stays put or is at least clear."""
        if self.steering:
            return self.steering.action_for(self.waypoint())
        route, offsets = self.route(), self._table[0]
        if route is not None and len(route) > 1:
            return offsets.tolist().index((route[1] - route[0]).tolist())
        return int(np.argmax(self.allowed() * (2 - offsets.any(axis=1))))

    def totals(self) -> np.ndarray:
        """For each discrete action, its cost and the cost to go after it. Staying put costs a level move."""
        if self.route() is None:
            return np.full(len(self._table[0]), np.inf)
        return totals(self._grid.free, self._grid.flat_cost, self._field, self._cell, self._table)

    def best(self) -> np.ndarray:
        """Which discrete actions are as good as any."""
        costs = self.totals()
        return (costs <= costs.min() * (1 + TIE)) & (costs < np.inf)

    def offsets(self) -> np.ndarray:
        return self._table[0]

    def allowed(self) -> np.ndarray:
        """Which discrete actions do not collide. It takes no planning."""
        return allowed_moves(self._grid.free, self._cell, self._table[0], self._table[2])

    def refuses(self, action: np.ndarray, budget: float = math.inf) -> bool:
        """Whether a continuous action collides, or leaves a cost to go beyond what remains of `budget`."""
        assert self.steering
        offset: Any = (0.0, *_numbers(self.steering.offset_of(action)))[-3:]
        if first_hit(self._grid.free, self._position, offset, 0.0)[0]:
            return True
        # The move may have to be flown back.
        there_and_back = 2 * (
            self._moves.level * math.hypot(*offset[1:]) + self._moves.vertical * abs(offset[0])
        )
        return budget < math.inf and self.cost() + there_and_back > budget

    def _follow_plan(self) -> np.ndarray:
        grid = self._grid
        if not self._outdated and grid.free is not self._planned_on.free:
            before = self._planned_on
            alike = before.free.shape == grid.free.shape and np.array_equal(before.flat_cost, grid.flat_cost)
            self._outdated = not alike or _any_opened(before.free.ravel(), grid.free.ravel())
            if not self._outdated:  # With more walls and no fewer, a route that is still clear is still best.
                route, kept = self._descend(grid.free.size)
                if kept and len(route):
                    return route[: LOOKAHEAD + 1]
                self._outdated = not kept
        if self._outdated:
            self._field, self._outdated = self._plan(), False
            copies = (
                {"free": grid.free.copy(), "cost": grid.cost if grid.cost is None else grid.cost.copy()}
                if not self._fixed
                else {}
            )
            self._planned_on: Grid = grid._replace(**copies)  # type: ignore[arg-type]
        return self._descend(LOOKAHEAD)[0]

    def _descend(self, limit: int) -> tuple[np.ndarray, bool]:
        assert self._field is not None
        if self._field[self._cell] == math.inf:
            return np.empty((0, 3), int), True
        grid = self._grid
        return descend(
            grid.free, grid.flat_cost, self._field, self._cell, self._goal, self._moves.table, limit
        )

    def _plan(self) -> np.ndarray:
        planner, grid, goal = self._planner, self._grid, self._goal
        check_point("goal", goal[-self._ndim :], grid.free.reshape(np.shape(self._map)))
        exact = isinstance(planner, str)
        key = id(self._map), goal, self._moves, None if exact else (id(planner), self._cell)
        if self._fixed and (field := _shared_fields.get(key)) is not None:
            pass
        elif exact:
            field = exact_field(grid, goal, self._moves)
        elif hasattr(planner, "cost_map"):
            field = learned_field(planner, grid, self._cell, goal, self._moves)
        else:
            field = np.array(
                planner(self._map, self._cell[-self._ndim :], goal[-self._ndim :]), float, order="C"
            )
            if field.shape != np.shape(self._map):
                raise InputError(
                    f"the planner gave {size_text(field.shape)} costs for a {size_text(np.shape(self._map))} map"
                )
            field = field.reshape(grid.free.shape)
        if self._fixed:
            _shared_fields[key] = field
        self._planned_map = self._map  # While it lives, no other map has its id.
        return field


@cache
def _load_planner(name: str | Path) -> Any:
    return daastar.Planner.load(name)


_moves = cache(Moves)


@cache
def _action_table(packed: bytes, shape: tuple[int, ...], ndim: int, *prices: Any) -> tuple[Moves, tuple]:
    """The planner's moves, and the actions' own table of offsets and costs."""
    given = np.frombuffer(packed).reshape(shape)
    offsets = [(0, *move)[-3:] for move in given.tolist()] if shape[1:] == (ndim,) else []
    count = len(set(offsets) - {(0, 0, 0)})
    if count in ((4, 8) if ndim == 2 else (6, 26)):
        moves = _moves(count, *prices)
        lengths = dict(zip(map(tuple, moves.table[0].tolist()), moves.table[1], strict=True))
        lengths[0, 0, 0] = moves.level
        if all(offset in lengths for offset in offsets):
            return moves, (
                np.array(offsets, np.int64),
                np.array([lengths[o] for o in offsets]),
                moves.corner_cutting,
            )
    raise InputError(
        f"moves on a {ndim}D map must be the offsets to the {2 * ndim} or {3**ndim - 1} neighbours, and zeros for "
        f"actions that stay put, not {given.tolist()}"
    )


def _numbers(values: ArrayLike) -> tuple[float, ...]:
    return tuple(np.asarray(values, float).ravel().tolist())


def _is_read_only(array: Any) -> bool:
    while isinstance(array, np.ndarray) and not array.flags.writeable:
        if (array := array.base) is None:
            return True
    return False


def _as_volume(known: ArrayLike) -> Grid:
    grid = read_grid(known)
    free = grid.free.reshape((1, *grid.free.shape)[-3:])
    if grid.unit != 1:
        return Grid(free, np.full(free.shape, grid.unit), grid.unit, grid.unit)
    return grid._replace(free=free)


@kernel
def _any_opened(before: np.ndarray, now: np.ndarray) -> bool:
    opened = False
    for i in range(len(now)):
        opened |= now[i] > before[i]
    return opened


@kernel
def _furthest_in_sight(free: np.ndarray, position: Point, route: np.ndarray) -> Point:
    offset = between(position, point(route[min(1, len(route) - 1)]))
    for cell in route[1:]:
        if cell[0] != route[0, 0]:
            break
        if not first_hit(free, position, between(position, point(cell)), MARGIN)[0]:
            offset = between(position, point(cell))
    return offset
