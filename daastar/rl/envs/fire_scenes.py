"""Firefighting scenes: their buildings, the flight limits, and where the truck stands and the fire burns."""

import math
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from daastar.errors import InputError
from daastar.rl.envs.scenes import TEST_WORLDS, RouteSettings
from daastar.rl.routes.lattice import MAX_NODES, MotionLattice
from daastar.rl.routes.space import SLACK, Space, gap_within, is_safe
from daastar.rl.routes.timing import leg_seconds
from daastar.search.grid import size_text
from daastar.search.sight import Point, point
from daastar.settings import check_range
from daastar.world.boxes import to_boxes

MAX_BOXES = 50_000
TRUCK_HEIGHT, STAND_OFF = 1.0, 1.0  # metres; a drawn fire point is the second beyond the safe distance
DRAW_TRIES = 1000
GENERATED_SIZE = 200, 180, 180


class Scene(NamedTuple):
    """Box buildings in an airspace, in metres along (z, row, col)."""

    size: Point
    boxes: np.ndarray
    start: Point | None = None
    goal: Point | None = None
    cell_size: Point = (1.0, 1.0, 1.0)  # of the world that it came from


def _towers(*buildings: tuple[int, ...]) -> np.ndarray:
    """Make (n, 2, 3) boxes from (row, col, rows, cols, height)."""
    return np.array([[(0, r, c), (h, r + rows, c + cols)] for r, c, rows, cols, h in buildings], float)


# The sizes, counts and endpoints are the paper's. It gives no positions, so the layouts are ours.
CASES = {
    "case1": Scene(
        (150.0, 180.0, 180.0),
        _towers(
            (38, 42, 22, 30, 18),
            (66, 62, 28, 34, 110),
            (104, 108, 26, 28, 150),
            (24, 100, 30, 28, 90),
            (100, 24, 28, 36, 75),
            (66, 128, 24, 36, 120),
            (138, 66, 28, 30, 100),
            (143, 126, 25, 34, 130),
        ),
        (1.0, 20.0, 24.0),
        (90.0, 140.0, 140.0),
    ),
    "case2": Scene(
        (200.0, 180.0, 150.0),
        _towers(
            (28, 22, 20, 30, 45),
            (22, 68, 26, 26, 80),
            (18, 110, 30, 28, 60),
            (64, 6, 26, 22, 100),
            (66, 44, 24, 30, 200),
            (62, 92, 28, 30, 120),
            (108, 18, 24, 26, 70),
            (110, 60, 22, 34, 140),
            (106, 112, 30, 26, 90),
            (148, 14, 24, 28, 55),
            (153, 58, 22, 34, 85),
            (150, 108, 24, 30, 160),
        ),
        (1.0, 10.0, 30.0),
        (60.0, 150.0, 75.0),
    ),
}


def district(size: Any, seed: Any) -> Scene:
    """Generate a scene about as dense as the two cases. A few buildings touch, and make corners."""
    rng, buildings = np.random.default_rng(seed), np.empty((0, 5), int)
    wanted = math.ceil(rng.uniform(8, 16) * size[1] * size[2] / 180**2)
    for _ in range(20 * wanted):
        sides = np.minimum(
            rng.integers(14, 40, 2) * rng.choice([1, 1, 1, 1, 1, 2], 2), np.array(size[1:]) // 2
        )
        corner = rng.integers(size[1:] - sides, endpoint=True)
        gaps = np.maximum(buildings[:, :2] - corner - sides, corner - buildings[:, :2] - buildings[:, 2:4])
        if len(buildings) < wanted and (gaps.max(axis=1) >= (-4 if rng.random() < 0.05 else 8)).all():
            height = min(math.ceil(rng.uniform(0.08, 1.05) * size[0]), size[0])
            buildings = np.vstack([buildings, [*corner, *sides, height]])
    return Scene(point(size), _towers(*buildings))


@dataclass(frozen=True)
class FlightLimits:
    """How the UAV moves, and what it must keep to. Lengths are metres."""

    step: float = 5.0  # along each axis that a move uses
    arrival: float = 5.0  # the distance from the fire that counts as reaching it
    max_speed: float = 30 / 3.6  # m/s
    max_acceleration: float = 2.0  # m/s²
    ceiling: float = 200.0
    endurance: float = 1800.0  # seconds
    radius: float = 5000.0  # from the start
    safe_distance: float = 2.0  # from every building

    def __post_init__(self) -> None:
        check_range(self, " ".join(vars(self)), 1e-3, 1e9)
        if self.arrival > 10 * self.step:
            raise InputError(f"arrival must be within 10 steps of {self.step:g} m, not {self.arrival:g} m")

    @property
    def speed_limits(self) -> tuple[float, float]:
        return float(self.max_speed), float(self.max_acceleration)


class FireScenario:
    """A scene under the flight limits: its lattice of safe moves, and its checked endpoints."""

    def __init__(self, scene: Scene, settings: "FireScenes") -> None:
        self.scene, self.settings = scene, settings
        self.limits = limits = settings.limits
        self.start = scene.start if settings.start is None else self._in_metres("start", settings.start)
        self.goal = scene.goal if settings.goal is None else self._in_metres("goal", settings.goal)
        top = min(scene.size[0], float(limits.ceiling)), scene.size[1], scene.size[2]
        if settings.drawn:
            self.goal = None
        elif self.start is None or self.goal is None:
            raise InputError("this scene needs a start and a goal, as Z R C; or `endpoints: random`")
        if self.start is None and math.hypot(*top) > limits.radius:
            raise InputError(f"the scene is wider than the radius of {limits.radius:g} m, so give a start")
        anchor = self.start or (min(TRUCK_HEIGHT, top[0]), 0.0, 0.0)
        self.space = Space(scene.boxes, top, float(limits.safe_distance), anchor, float(limits.radius))
        for name, place in (("start", self.start), ("goal", self.goal)):
            if place:
                self._check_place(name, place)
        self.nodes = MotionLattice(self.space, anchor, limits.step)
        self.reachable, self.moves = self._find_reachable()

    def field_to(self, goal: Point) -> np.ndarray:
        """Compute each node's cost to go to `goal`, in steps."""
        return self.nodes.cost_to_go(*self.nodes.around(goal, self.limits.arrival))

    def draw_start(self, rng: np.random.Generator) -> int:
        return int(self._start_nodes[rng.integers(len(self._start_nodes))])

    def draw_fire(self, rng: np.random.Generator) -> Point:
        """Draw a point in front of any wall, at any height, that the UAV can reach."""
        boxes, settings, limits = self.scene.boxes, self.settings, self.limits
        highest = math.inf if settings.highest is None else settings.highest * self.scene.cell_size[0]
        for _ in range(DRAW_TRIES if len(boxes) else 0):
            (low, high), (axis, far) = boxes[rng.integers(len(boxes))], divmod(2 + int(rng.integers(4)), 2)
            place, away = rng.uniform(low, high), limits.safe_distance + STAND_OFF
            place[axis] = high[axis] + away if far else low[axis] - away
            goal = point(place)
            if goal[0] <= highest and is_safe(self.space, goal, goal):
                ends, _ = self.nodes.around(goal, limits.arrival)
                if self.reachable[ends].any():
                    return goal
        raise InputError("the scene has no wall that the UAV can reach, so no fire can be drawn; give a goal")

    @cached_property
    def _start_nodes(self) -> np.ndarray:
        """The start, or else the lowest nodes of the main body of air."""
        if self.start:
            return np.array([self.nodes.node_at(self.start)])
        layer = math.prod(self.nodes.shape[1:])
        return np.flatnonzero(self.reachable[: (self.reachable.argmax() // layer + 1) * layer])

    def _in_metres(self, name: str, cells: Any) -> Point:
        if np.shape(cells) != (3,):
            raise InputError(f"{name} must be (z, row, col), not {cells!r}")
        return point(np.multiply(cells, self.scene.cell_size))

    def _check_place(self, name: str, place: Point) -> None:
        space, size = self.space, self.scene.size
        if not all(0 <= x <= side for x, side in zip(place, size, strict=True)):
            cause = f"is outside the scene of {_metres(size)}; the order is z, row, col"
        elif place[0] > space.top[0]:
            cause = f"is above the ceiling of {space.top[0]:g} m"
        elif (far := math.dist(place, space.base)) > space.radius:
            cause = f"is {far:,.0f} m from the start, beyond the radius of {space.radius:,g} m"
        elif (gap := gap_within(space.boxes, place, place, space.safe)) < space.safe - SLACK:
            cause = f"is {gap:.3g} m from a building" if gap else "is inside a building or on its wall"
            cause += f"; the UAV must keep a safe distance of {space.safe:g} m"
        else:
            return
        raise InputError(f"{name} {_metres(place)} {cause}")

    def _find_reachable(self) -> tuple[np.ndarray, float]:
        """The nodes that a flight can reach, and about how many moves one takes."""
        nodes, limits = self.nodes, self.limits
        if not self.start:
            return self._main_region(), sum(nodes.shape) / 2
        first = nodes.node_at(self.start)
        to_go = self.field_to(self.goal) if self.goal else nodes.cost_to_go(first)
        if not self.goal:
            return to_go < math.inf, sum(nodes.shape) / 2
        ends = f"goal {_metres(self.goal)}", f"start {_metres(self.start)}"
        if math.dist(self.start, self.goal) <= limits.arrival and is_safe(self.space, self.start, self.goal):
            raise InputError(
                f"{ends[0]} is within {limits.arrival:g} m of {ends[1]}, so there is nothing to fly"
            )
        if to_go[first] == math.inf:
            raise InputError(
                f"{ends[0]} is unreachable from {ends[1]} by steps of {limits.step:g} m that keep "
                f"{self.space.safe:g} m from the buildings and under {self.space.top[0]:g} m"
            )
        if (seconds := leg_seconds(to_go[first] * limits.step, *limits.speed_limits)) > limits.endurance:
            raise InputError(
                f"{ends[0]} takes {seconds:,.0f} s or more, over the endurance of {limits.endurance:,g} s"
            )
        return to_go < math.inf, to_go[first]

    def _main_region(self) -> np.ndarray:
        if not self.nodes.exits.any():
            raise InputError(
                f"the scene has no room for a step of {self.limits.step:g} m at the safe distance"
            )
        return self.nodes.main_region()


@dataclass(frozen=True)
class FireScenes(RouteSettings):
    """The scenes and endpoints of `Firefighting-v0`.

    `start` and `goal` count the world's cells from its corner, which for the cases, generated scenes and most
    files are metres too. With `random` endpoints, those not given are drawn.
    """

    world: str = "case1"  # case1, case2, city or a world's file; from Python also a `World` or an occupancy
    start: tuple[float, float, float] | None = None  # type: ignore[assignment]
    goal: tuple[float, float, float] | None = None  # type: ignore[assignment]
    limits: FlightLimits = field(default_factory=FlightLimits)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range(self, "shape", 10, 2000)
        if self.generated and self.world != "city":
            raise InputError(f"a firefighting scene is case1, case2, city or a file, not {self.world}")
        if self.drawn != (self.endpoints == "random") and self.start is None and not self._is_case:
            raise InputError("a goal needs a start; give both, the start alone, or neither")

    @property
    def _is_case(self) -> bool:
        return isinstance(self.world, str) and self.world in CASES

    @property
    def built_in(self) -> bool:
        return self.generated or self._is_case

    @property
    def drawn(self) -> bool:
        return self.endpoints == "random" and self.goal is None

    @property
    def fixed(self) -> bool:
        return not self.drawn and len(self.scenarios) == 1

    def for_evaluation(self, given: dict[str, Any]) -> dict[str, Any]:
        return super().for_evaluation(given) | {"worlds": min(self.worlds, TEST_WORLDS)}

    def fingerprint(self) -> str:
        if self.built_in:
            return "generated"
        scene = self.scenarios[0].scene
        return f"{zlib.crc32(np.append(scene.boxes, scene.size).data):08x}"

    @cached_property
    def scenarios(self) -> list[FireScenario]:
        if self._is_case:
            return [FireScenario(CASES[self.world], self)]
        if not self.generated:
            world = self.own_world()
            size = point(np.multiply(world.shape, world.cell_size))
            return [FireScenario(Scene(size, to_boxes(world, MAX_BOXES), cell_size=world.cell_size), self)]
        shape = self.shape or GENERATED_SIZE
        if self.worlds * math.prod(side / self.limits.step + 1 for side in shape) > 2 * MAX_NODES:
            raise InputError(
                f"{self.worlds} scenes of {size_text(shape)} m are over the limit of {2 * MAX_NODES:,} points"
            )
        return [FireScenario(district(shape, seed), self) for seed in self.seeds]


def _metres(place: Point) -> str:
    return f"({', '.join(f'{x:g}' for x in place)}) m"
