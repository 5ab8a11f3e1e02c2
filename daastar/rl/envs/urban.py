"""The environments of the 3DSIC paper (Wang, Ng and El-Hajjar): a UAV crosses a city or a forest."""

import math
from abc import abstractmethod
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from gymnasium import spaces

from daastar.csv_files import write_csv
from daastar.errors import InputError
from daastar.rl.envs import urban_senses as senses
from daastar.rl.envs.scenes import SceneSettings
from daastar.rl.envs.simulation import MAX_STEPS, TOLERANCE, Simulation, check_parts
from daastar.rl.envs.urban_dynamics import REWARDS, TALLIES, Fleet, Rotor, Rules, advance, steered
from daastar.rl.envs.urban_routes import smoothed_flight, taut
from daastar.rl.guidance.fields import Moves, exact_field
from daastar.rl.guidance.guide import Guide, Steering
from daastar.search.descent import TIE, descend
from daastar.search.grid import NO_COSTS, Grid
from daastar.settings import check_range
from daastar.world import check_beta, energy

HINTS = {"potential": senses.potentials, "visits": senses.visits}
PAPER_STEPS = 1000


@dataclass(frozen=True)
class UrbanSettings(SceneSettings):
    known: bool = False  # whether the whole map is known from the start
    sensing: int = 10  # the radius of the cube that is sensed, in cells
    beta: str | tuple[float, ...] | None = "l5"  # 3DSIC's weights or their preset; None turns it off
    reward: Literal["traditional", "cumulative-2d", "cumulative-3d", "cumulative-printed"] = "traditional"
    goal_reward: float = 20.0
    collision_cost: float | None = None  # by default the goal's reward, or C with a cumulative reward
    cumulative_constant: float = 10.0  # C
    square: int = 5  # the side of the square whose obstacles lessen the cumulative reward
    observe: tuple[str, ...] | None = None  # by default the paper's observation
    view: int = 5  # the radius of the observed maps, in cells
    facing: bool = False  # mirror observations and moves so that the goal lies forward and a little right
    max_speed: float = 2.0  # m/s, level
    climb_speed: float = 1.0  # m/s
    rotor: dict[str, float] = field(default_factory=dict)  # constants of `Rotor`

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range(self, "goal_reward collision_cost cumulative_constant", 0)
        check_range(self, "max_speed climb_speed", 1e-3, 1e4)
        check_range(self, "view square", 1, 64)
        check_range(self, "sensing", 2, 10**4)
        if self.square % 2 == 0:
            raise InputError(f"square must be odd, so that it has a middle cell, not {self.square}")
        check_parts(self.observe, senses.PARTS)
        if not set(self.hints) <= set(HINTS):
            raise InputError(f"hints must list some of {', '.join(HINTS)}, not {self.hints!r}")
        if not all(name in Rotor._fields and 0 < value < math.inf for name, value in self.rotor.items()):
            raise InputError(f"rotor takes positive values for {', '.join(Rotor._fields)}, not {self.rotor}")
        if self.facing and "position" in (self.observe or ["position"]):
            raise InputError("facing mirrors the moves, so observe must list parts other than position")
        needs = {"beta": len(self.weights) // 2 + 1, "square": self.square // 2}
        needs["view"] = self.view if set(self.observe or ()) & set(senses.MAPS) else 0
        if not self.known and needs[widest := max(needs, key=needs.__getitem__)] > self.sensing:
            raise InputError(
                f"{widest} reaches {needs[widest]} cells, but the UAV senses only {self.sensing}"
            )

    @cached_property
    def weights(self) -> np.ndarray:
        return np.array(() if self.beta is None else check_beta(self.beta), float)


class Urban(Simulation):
    """Reward: see docs/rl/urban.md. With `beta` it goes through Eq. 15.

    Start: `start`, or the first corner of the cruise layer, or a random free voxel.

    End: terminated at the goal, and truncated after `max_steps`: 1,000, or more for a route that needs it.
    A UAV that would collide anywhere along its move stays put.

    Arguments: `UrbanSettings`.
    """

    Settings = UrbanSettings
    TALLIES = TALLIES
    PAPER_OBSERVATION: ClassVar[tuple[str, ...]]
    ARRIVAL: ClassVar[float]
    settings: UrbanSettings

    def __init__(self, settings: UrbanSettings, count: int) -> None:
        super().__init__(settings, count)
        self.airspace = airspace = settings.airspace
        self.seconds = airspace.cell_size[0] / settings.climb_speed  # so that a step climbs one layer
        if settings.drawn:
            settings.draw(np.random.default_rng(0))  # A world with no room fails now.
        moves = sum(airspace.shape) if settings.drawn else max(map(len, settings.routes))
        self.max_steps = settings.max_steps or min(
            max(PAPER_STEPS, math.ceil(4 * moves / self._pace())), MAX_STEPS
        )
        self.fleet = Fleet(
            airspace.free,
            settings.weights,
            np.zeros(count, np.int64),
            np.zeros((count, 3)),
            self._new_log(3, float),
            self.steps,
            np.zeros((count, 3)),
        )
        default_cost = (
            settings.goal_reward if settings.reward == "traditional" else settings.cumulative_constant
        )
        rules = Rules(
            REWARDS.index(settings.reward),
            float(settings.goal_reward),
            float(default_cost if settings.collision_cost is None else settings.collision_cost),
            float(settings.cumulative_constant),
            int(settings.square),
            self.ARRIVAL,
            self.seconds,
            float(settings.max_speed),
            airspace.cell_size,
        )
        self._constants = tuple(self.fleet), tuple(rules), tuple(map(float, Rotor(**settings.rotor)))
        self._frames, self._flown = np.zeros(count, np.int64), np.zeros(count, bool)
        self._known: dict[int, tuple[np.ndarray, int]] = {}  # each map, and how many positions it has sensed
        self._optima: dict[tuple, float] = {}

        side, shown = 2 * int(settings.view) + 1, settings.observe or self.PAPER_OBSERVATION
        whole = senses.VECTORS | {name: channels * side**2 for name, channels in senses.MAPS.items()}
        starts = self._lay_out({name: whole[name] for name in senses.PARTS}, shown)
        self._senses = (
            self._constants[0],
            starts,
            side // 2,
            int(settings.sensing),
            bool(settings.facing),
            self._frames,
        )
        if channels := sum(senses.MAPS.get(name, 0) for name in set(shown)):
            self.maps = ((channels, side, side),)

    @abstractmethod
    def _pace(self) -> float:
        """The share of a cell that a step is sure to cover."""

    @abstractmethod
    def _guided_moves(self) -> Any: ...

    @abstractmethod
    def _least_energy(self, free: np.ndarray, start: Any, goal: Any) -> float: ...

    def _begin(self, uav: int, rng: np.random.Generator) -> None:
        fleet = self.fleet
        last = (fleet.world[uav], self._endpoints(uav)[1]) if self._flown[uav] else None
        fleet.world[uav], fleet.path[uav, 0], fleet.goal[uav] = self.settings.draw(rng, last)
        self._flown[uav] = True
        fleet.last[uav] = 0
        self._known.pop(uav, None)

    def _step(self, moves: np.ndarray, flying: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return advance(*self._constants, moves, flying, self.tally)

    def observe(self) -> np.ndarray:
        return senses.observe(*self._senses)

    def hints(self) -> dict[str, np.ndarray]:
        return {name: HINTS[name](self._constants[0], self._frames) for name in self.settings.hints}

    def true_map(self, uav: int) -> np.ndarray:
        return self.airspace.maps[self.fleet.world[uav]]

    def known_map(self, uav: int) -> np.ndarray:
        """True where the UAV believes the air free: all that it has not sensed as blocked.

        Steps and observations need only the cube around the UAV, so this is filled in when it is asked for.
        """
        free, radius = self.true_map(uav), int(self.settings.sensing)
        if self.settings.known:
            return free
        known, sensed = self._known.get(uav) or (np.ones_like(free), 0)
        for position in self.path(uav)[sensed:].tolist():
            cells = (math.floor(x + 0.5) for x in position)
            cube = tuple(slice(max(cell - radius, 0), cell + radius + 1) for cell in cells)
            known[cube] = free[cube]
        self._known[uav] = known, int(self.steps[uav]) + 1
        return known

    def path(self, uav: int) -> np.ndarray:
        return self.fleet.path[uav, : self.steps[uav] + 1]

    def position(self, uav: int) -> np.ndarray:
        return self.fleet.path[uav, self.steps[uav] % (self.max_steps + 1)]

    def guide(self, planner: Any = "exact", omniscient: bool = False) -> Guide:
        def locate(env: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            own = env.simulation
            return own.true_map(0) if omniscient else own.known_map(0), own.position(0), own.fleet.goal[0]

        return Guide(locate, self._guided_moves(), planner, level=energy.LEVEL, vertical=energy.VERTICAL)

    def verdict(self, uav: int) -> dict[str, float]:
        key = self.fleet.world[uav], *self._endpoints(uav)
        if key not in self._optima:
            self._optima[key] = self._least_energy(self.true_map(uav), *key[1:])
        (success, collisions, spent, _), least = self.tally[uav].tolist(), self._optima[key]
        return {
            "optimal_energy": least,
            "excess_energy": spent / least - 1 if success else math.nan,
            "solved": float(success and not collisions and spent <= TOLERANCE * least),
            "score": least / max(spent, least) if success and not collisions else 0.0,
        }

    def frame(self, uav: int) -> np.ndarray:
        from daastar.viz.plan import Scene

        start, goal = self._endpoints(uav)
        return np.array(Scene(self.known_map(uav), start, goal, self.path(uav)).draw())

    def export(self, uav: int, folder: Path) -> None:
        """The flown route, and B-APFDQN's last stage: the same without needless waypoints, as a B-spline."""
        from daastar.viz.flight import draw_flight

        free, flown, cell_size = self.true_map(uav), self.path(uav), self.airspace.cell_size
        smoothed = smoothed_flight(free, flown, energy.LEVEL, energy.VERTICAL)
        for name, route in (("route", flown), ("smoothed", smoothed)):
            rows = np.hstack([route, (route + 0.5) * cell_size])
            write_csv(folder / f"{name}.csv", ["z", "row", "col", "z_m", "row_m", "col_m"], rows, 6)
        draw_flight(~free, cell_size, [smoothed, flown], self._endpoints(uav)[1], folder / "flight.png")

    def _endpoints(self, uav: int) -> list[tuple[int, ...]]:
        return [tuple(map(int, end)) for end in (self.fleet.path[uav, 0], self.fleet.goal[uav])]


class UrbanGrid(Urban):
    """`UrbanGrid-v0`. Reward, start, end and arguments are those of `Urban`.

    Actions: 0 to 5 move to the next and the previous row, the next and the previous column, up and down.

    Observations: the position and the last action, or the parts named in `observe`; all from -1 to 1.
    """

    PAPER_OBSERVATION = "position", "last_action"
    ARRIVAL = 0.0

    def __init__(self, settings: UrbanSettings, count: int) -> None:
        super().__init__(settings, count)
        self.action_space = spaces.Discrete(len(senses.MOVES))

    def _pace(self) -> float:
        return 1

    def _decode(self, actions: np.ndarray) -> np.ndarray:
        return senses.moves_in_frames(self._frames, self._discrete(actions, len(senses.MOVES)))

    def _guided_moves(self) -> Any:
        return (
            (lambda env: senses.FRAMES[env.simulation._frames[0]]) if self.settings.facing else senses.MOVES
        )

    def _least_energy(self, free: np.ndarray, start: Any, goal: Any) -> float:
        return energy.route(~free, start, goal).cost


class UrbanFlight(Urban):
    """`UrbanFlight-v0`, Eq. 1. Reward, start, end and arguments are those of `Urban`.

    Actions: three numbers from -1 to 1. They give the level speed, from 0 to `max_speed`; the heading, from
    -π to π, with 0 along a row and π/2 down the rows; and the climb, which rounds to -1, 0 or 1 layer.
    The UAV arrives within one cell of the goal.

    Observations: the position, or the parts named in `observe`; all from -1 to 1.
    """

    continuous = True
    PAPER_OBSERVATION = ("position",)
    ARRIVAL = 1.0

    def __init__(self, settings: UrbanSettings, count: int) -> None:
        if settings.facing or settings.hints:
            raise InputError("facing and hints are for UrbanGrid-v0 only")
        super().__init__(settings, count)
        self.action_space = spaces.Box(-1, 1, (3,), np.float32)
        if not settings.known and self._stride.max() > settings.sensing:
            raise InputError(
                f"a step covers {self._stride.max():g} cells, but the UAV senses only {settings.sensing}"
            )

    @cached_property
    def _stride(self) -> np.ndarray:
        """The rows and the columns that a step at full speed covers."""
        return self.settings.max_speed * self.seconds / np.array(self.airspace.cell_size[1:])

    def _pace(self) -> float:
        return min(self._stride.min(), 1)

    def _decode(self, actions: np.ndarray) -> np.ndarray:
        if actions.shape == (self.count, 3) and actions.dtype.kind in "fiu":
            with suppress(ValueError):
                return steered(actions.astype(float), self._stride)
        raise InputError(f"each UAV's action must be three numbers from -1 to 1, not {actions!r:.80}")

    def _action_for(self, offset: np.ndarray) -> np.ndarray:
        rows, cols = (offset[1:] / self._stride).tolist()
        speed, heading = min(math.hypot(rows, cols), 1), math.atan2(rows, cols)
        return np.array([2 * speed - 1, heading / math.pi, min(max(offset[0], -1), 1)], np.float32)

    def _guided_moves(self) -> Any:
        return Steering(lambda action: steered(np.array([action], float), self._stride)[0], self._action_for)

    def _least_energy(self, free: np.ndarray, start: Any, goal: Any) -> float:
        """Of the best route on 8 level and 2 vertical moves, pulled taut."""
        moves = Moves(10, energy.LEVEL, energy.VERTICAL)
        field = exact_field(Grid(free.copy()), goal, moves)
        cells, _ = descend(free, NO_COSTS, field, start, goal, moves.table, free.size, TIE, True)
        return taut(free, cells, energy.LEVEL, energy.VERTICAL)[1]
