"""A guide plans on what an agent knows, and turns the plan into a cost to go, an action and a waypoint."""

import math
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from daastar.errors import InputError
from daastar.rl.geometry import move_cost
from daastar.rl.guidance.fields import Moves, action_costs, allowed_moves
from daastar.rl.guidance.replanning import KnownMap, Query, Replanner
from daastar.search.compiled import kernel
from daastar.search.descent import TIE
from daastar.search.grid import check_point
from daastar.search.sight import POINT, Point, between, first_hit, is_clear, point

LOOKAHEAD = 12  # moves; the waypoint is no further along the route
MARGINS = 0.0, 0.3, 0.3  # cells between a wall and the line to the waypoint

Offsets = ArrayLike | Mapping[int, ArrayLike]


class Steering(NamedTuple):
    """Tells a `Guide` how continuous actions move the agent. Offsets are in cells, along the map's axes.

    Attributes:
        offset_of: From an action to the move that it makes.
        action_for: From an offset to the action that heads for the point there.
    """

    offset_of: Callable[[np.ndarray], np.ndarray]
    action_for: Callable[[np.ndarray], np.ndarray]


class Guide:
    """A planner for one environment, which the wrappers ask for costs, actions and waypoints.

    It plans only when asked, and plans again when a change of the map or the goal could alter the answer. To
    use it without a wrapper, call `look` after each reset and step.

    Args:
        locate: From the unwrapped environment to (map, position, goal). The map is what the agent knows, in
            2D or 3D, as `find_path` takes it: True where free, or costs. It may be changed in place. The
            points are (row, col) or (z, row, col), in cells.
        moves: The offset along the map's axes that each discrete action moves by, as a list, a dict by
            action, or a function from the environment to either; or a `Steering`. The offsets are the 4, 8,
            6 or 26 neighbours in any order, and zeros to stay put.
        planner: "exact"; a learned `Planner`, its shipped name or its file; or a function from (map,
            position, goal) to the cost to go from every cell.
        level: The cost of a cell of level distance.
        vertical: The cost of a layer.
        corner_cutting: Whether a diagonal move may pass a blocked cell beside it.

    Raises:
        InputError: If `level` or `vertical` is not from 0.01 to 100, or the planner cannot be loaded.
    """

    def __init__(
        self,
        locate: Callable[[Any], tuple[ArrayLike, ArrayLike, ArrayLike]],
        moves: Offsets | Callable[[Any], Offsets] | Steering,
        planner: Any = "exact",
        *,
        level: float = 1.0,
        vertical: float = 1.0,
        corner_cutting: bool = False,
    ) -> None:
        if not (0.01 <= level <= 100 and 0.01 <= vertical <= 100):
            raise InputError(f"level and vertical must be from 0.01 to 100, not {level} and {vertical}")
        self.locate, self._actions, self._replanner = locate, moves, Replanner(planner)
        self.steering = moves if isinstance(moves, Steering) else None
        self._move_costs = float(level), float(vertical), corner_cutting
        self._known: KnownMap | None = None
        self._route: np.ndarray | None = None
        self._seen: tuple = ()

    def look(self, env: Any, fresh: bool = False) -> None:
        """Read the map, the position and the goal from the environment.

        Args:
            env: The environment, wrapped or not.
            fresh: Whether a new episode has begun.

        Raises:
            InputError: If the moves do not suit the map, or a new episode's position or goal is not a free
                cell.
        """
        source, position, goal = self.locate(env.unwrapped)
        known, seen = self._known, (_numbers(position), _numbers(goal))
        if not (known and source is known.source and known.read_only):
            known = self._known = KnownMap.of(source)
        elif seen == self._seen and not (fresh or callable(self._actions)):
            return
        cells = [tuple([math.floor(x + 0.5) for x in numbers]) for numbers in seen]
        if fresh or len(seen[0]) != known.ndim or len(seen[1]) != known.ndim:
            for name, cell in zip(("position", "goal"), cells, strict=True):
                check_point(name, cell, known.grid.free.reshape(np.shape(source)))
        if self.steering:
            moves = _moves(8 if known.ndim == 2 else 10, *self._move_costs)
        else:
            given: Any = self._actions(env.unwrapped) if callable(self._actions) else self._actions
            if isinstance(given, Mapping):
                given = [given[action] for action in sorted(given)]
            offsets = np.asarray(given, float)
            moves, self._table = _action_table(
                offsets.tobytes(), offsets.shape, known.ndim, *self._move_costs
            )
        self._seen, self._position = seen, _in_3d(seen[0], 0.0)
        self._query, self._route = Query(known, _in_3d(cells[0], 0), _in_3d(cells[1], 0), moves), None
        if fresh:
            self._replanner.begin(self._query)

    def route(self) -> np.ndarray:
        """The route's next few cells as (z, row, col), from the agent's own; empty if there is no route."""
        if self._route is None:
            self._route = self._replanner.route(self._query, LOOKAHEAD)
        return self._route

    def cost(self) -> float:
        """The cost to go; inf if there is no route."""
        route, (_, cell, _, moves) = self.route(), self._query
        cost = float(self._replanner.field[cell]) if len(route) else math.inf
        if self.steering and len(route):  # The agent is off its cell's centre.
            ahead = route[:2][-1, 1:]
            cost += moves.level * (math.dist(self._position[1:], ahead) - math.dist(cell[1:], ahead))
        return cost

    def waypoint(self) -> np.ndarray:
        """The offset to the furthest of the route's next cells that is in clear, level sight."""
        route, known = self.route(), self._query.known
        offset = _furthest_in_sight(known.grid.free, self._position, route) if len(route) else (0, 0, 0)
        return np.array(offset[-known.ndim :], float)

    def action(self) -> Any:
        """The action that follows the route. With no move to make, one that stays put or is clear."""
        if self.steering:
            return self.steering.action_for(self.waypoint())
        route, offsets = self.route(), self.offsets()
        if len(route) > 1:
            return offsets.tolist().index((route[1] - route[0]).tolist())
        return int(np.argmax(self.allowed() * (2 - offsets.any(axis=1))))

    def action_costs(self) -> np.ndarray:
        """For each discrete action, its cost and the cost to go after it. Staying put costs a level move."""
        (_, grid, *_), cell, *_ = self._query
        self._route = self._replanner.route(self._query, LOOKAHEAD, whole_field=True)
        if not len(self.route()):
            return np.full(len(self.offsets()), np.inf)
        return action_costs(grid.free, grid.flat_cost, self._replanner.field, cell, self._table)

    def regrets(self) -> np.ndarray:
        """How much more each discrete action costs than the best; inf if it collides or there is no route."""
        costs = self.action_costs()
        least = costs.min()
        if least < math.inf:
            costs -= least
            costs[costs <= least * TIE] = 0
        return costs.astype(np.float32)

    def offsets(self) -> np.ndarray:
        """The (actions, 3) move of each discrete action, as (z, row, col)."""
        return self._table[0]

    def allowed(self) -> np.ndarray:
        """Which discrete actions do not collide. It takes no planning."""
        known, cell, _, moves = self._query
        return allowed_moves(known.grid.free, cell, self.offsets(), moves.corner_cutting)

    def refuses(self, action: np.ndarray, budget: float = math.inf) -> bool:
        """Whether a continuous action collides, or would overrun `budget` if it had to be flown back."""
        assert self.steering
        offset = _in_3d(_numbers(self.steering.offset_of(action)), 0.0)
        if first_hit(self._query.known.grid.free, self._position, offset, POINT)[0]:
            return True
        return budget < math.inf and self.cost() + 2 * move_cost(offset, *self._move_costs[:2]) > budget


_moves = cache(Moves)


@cache
def _action_table(packed: bytes, shape: tuple[int, ...], ndim: int, *move_costs: Any) -> tuple[Moves, tuple]:
    """The planner's moves, and the actions' own table of offsets and costs."""
    given = np.frombuffer(packed).reshape(shape).tolist()
    offsets = [_in_3d(move, 0) for move in given] if shape[1:] == (ndim,) else []
    counts, count = (2 * ndim, 3**ndim - 1), len(set(offsets) - {(0, 0, 0)})
    if count in counts:
        moves = _moves(count, *move_costs)
        length_of = dict(zip(map(tuple, moves.table[0].tolist()), moves.table[1], strict=True))
        lengths = [(length_of | {(0, 0, 0): moves.level}).get(offset) for offset in offsets]
        if all(lengths):
            return moves, (np.array(offsets, np.int64), np.array(lengths), moves.corner_cutting)
    raise InputError(
        f"moves on a {ndim}D map must be the offsets to its {counts[0]} or {counts[1]} neighbours, and zeros "
        f"for actions that stay put, not {given}"
    )


def _numbers(values: ArrayLike) -> tuple[float, ...]:
    return tuple(np.asarray(values, float).ravel().tolist())


def _in_3d(values: Any, zero: float) -> Any:
    return (zero, *values)[-3:]


@kernel
def _furthest_in_sight(free: np.ndarray, position: Point, route: np.ndarray) -> Point:
    """The offset to the route's last cell in this layer that a line with `MARGINS` reaches."""
    offset = between(position, point(route[min(1, len(route) - 1)]))
    for cell in route[1:]:
        if cell[0] != route[0, 0]:
            break
        if is_clear(free, position, point(cell), MARGINS):
            offset = between(position, point(cell))
    return offset
