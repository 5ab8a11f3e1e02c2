"""Wireless data harvesting (Bayerlein, Theile, Caccamo and Gesbert): empty the devices, and land in time."""

import math
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from daastar.csv_files import write_csv
from daastar.errors import InputError
from daastar.maps.harvest import (
    BUILDING,
    LANDING,
    NO_FLY,
    check_harvest_map,
    device_sites,
    harvest_city,
    read_harvest_map,
)
from daastar.rl.envs import harvest_senses as senses
from daastar.rl.envs import harvest_tours as tours
from daastar.rl.envs.harvest_dynamics import (
    HOVER,
    MOVES,
    NOBODY,
    TALLIES,
    Fleet,
    Radio,
    advance,
    safe_actions,
)
from daastar.rl.envs.mission import Lessons, Mission
from daastar.rl.envs.scenes import TEST_WORLDS, WorldSettings
from daastar.rl.envs.simulation import MAX_STEPS, check_parts
from daastar.search.bellman_ford import bellman_ford
from daastar.search.grid import check_point, size_text
from daastar.settings import check_range

MAX_DEVICES = 256
MAX_CELLS = 2**24  # of all the maps of a run
LEAST_FLIGHT = 3  # steps: out, back, and the landing


class Atlas:
    """Maps of one shape, as kernels take them."""

    def __init__(self, maps: list[np.ndarray]) -> None:
        self.layers = layers = np.array(maps)
        count, _, height, width = layers.shape
        self.shape, self.unbuilt = (height, width), ~layers[:, BUILDING, None]
        self.sums = np.pad(layers, [(0, 0), (0, 0), (1, 0), (1, 0)]).cumsum(2).cumsum(3).astype(np.int32)
        self.sites = [np.argwhere(device_sites(one)) for one in layers]
        self.starts = [np.argwhere(one[LANDING]) for one in layers]
        self.pads = np.array([np.resize(one, (max(map(len, self.starts)), 2)) for one in self.starts])
        free = np.pad(~layers[:, NO_FLY], [(0, 0), (1, 1), (1, 1)])
        beside = [np.roll(free, -move, (1, 2)) & free for move in MOVES[:HOVER]]
        self.exits = (
            np.packbits(beside, axis=0, bitorder="little")[0, :, 1:-1, 1:-1].reshape(count, -1).copy()
        )
        self.home = np.where(layers[:, LANDING], 0, np.inf)
        for exits, home in zip(self.exits, self.home, strict=True):
            bellman_ford(exits, MOVES[:HOVER] @ (width, 1), np.ones(HOVER), home.reshape(-1))


@dataclass(frozen=True)
class HarvestSettings(WorldSettings):
    """`world` is city or an image; from Python also (3, H, W) layers. A pair is the range of a draw."""

    shape: tuple[int, int] | None = None  # type: ignore[assignment]
    generated_share: float = 0.0  # With a map of one's own, the share of episodes flown on generated ones.
    devices: tuple[int, int] = (3, 10)
    data: tuple[float, float] = (5.0, 20.0)  # of each
    flight_time: tuple[int, int] = (50, 150)  # steps, with the landing
    start: tuple[int, int] | None = None  # by default any landing cell
    placed: tuple[tuple[int, int, float], ...] = ()  # (row, col, data) of each device, in place of a draw
    cell_size: float = 10.0  # metres
    altitude: float = 10.0
    edge_snr: float = -25.0  # dB, in line of sight at half the map's diagonal
    exponents: tuple[float, float] = (2.27, 3.64)  # of the path loss, with and without line of sight
    variances: tuple[float, float] = (2.0, 5.0)  # of the shadowing in dB, likewise
    slots: int = 4  # of the radio, in each step
    step_cost: float = 0.2
    refusal_cost: float = 1.0
    crash_cost: float = 150.0  # for running out of time in the air
    observe: tuple[str, ...] = ("time", "local", "global")
    view: int = 8  # the radius of `local` and `no_fly`
    overview: int = 21  # the side of `global`

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("devices", "data", "flight_time"):
            if np.shape(pair := getattr(self, name)) != (2,) or pair[0] > pair[1]:
                raise InputError(f"{name} must be [least, most], not {pair!r}")
        check_range(self, "devices", 1, MAX_DEVICES)
        check_range(self, "flight_time", -MAX_STEPS, MAX_STEPS)
        check_range(self, "data cell_size altitude", 1e-3, 1e9)
        check_range(self, "generated_share", 0, 1)
        check_range(self, "edge_snr", -100, 100)
        check_range(self, "exponents", 0, 10)
        check_range(self, "variances", 0, 1000)
        check_range(self, "step_cost refusal_cost crash_cost", 0)
        check_range(self, "slots view overview", 1, 64)
        check_parts(self.observe, senses.PARTS)
        if self.generated and self.world != "city":
            raise InputError(f"a harvesting map is city or an image, not {self.world}")
        if len(self.placed) > MAX_DEVICES:
            raise InputError(f"placed has over {MAX_DEVICES} devices")

    @property
    def fixed(self) -> bool:
        return False  # The shadowing is drawn, whatever else is given.

    def for_evaluation(self, given: dict[str, Any]) -> dict[str, Any]:
        changes: dict[str, Any] = {"split": "test", "generated_share": 0, "start": None, "placed": []}
        changes["worlds"] = min(self.worlds, TEST_WORLDS)
        return changes | ({"world": "city"} if self.generated_share else {})

    def fingerprint(self) -> str:
        return "generated" if self.generated else f"{zlib.crc32(self._own_map.data):08x}"

    @cached_property
    def _own_map(self) -> np.ndarray:
        return (read_harvest_map if isinstance(self.world, str | Path) else check_harvest_map)(self.world)

    @cached_property
    def atlas(self) -> Atlas:
        """A map of one's own comes first."""
        own = [] if self.generated else [self._own_map]
        shape = own[0].shape[1:] if own else self.shape or (32, 32)
        seeds = self.seeds if self.generated or self.generated_share else []
        if len(seeds) * math.prod(shape) > MAX_CELLS:
            raise InputError(
                f"{len(seeds)} maps of {size_text(shape)} are over the limit of {MAX_CELLS:,} cells"
            )
        atlas = Atlas(own + [harvest_city(shape, seed) for seed in seeds])
        for layers, home in zip(atlas.layers, atlas.home, strict=True):
            self._check_flight(layers, home)
        return atlas

    @cached_property
    def radio(self) -> Radio:
        edge = math.hypot(*self.atlas.shape) * self.cell_size / 2
        return Radio(
            10 ** (self.edge_snr / 10) * edge ** self.exponents[0],
            (float(self.exponents[0]), float(self.exponents[1])),
            (math.sqrt(self.variances[0]), math.sqrt(self.variances[1])),
            float(self.cell_size),
            float(self.altitude),
            int(self.slots),
        )

    def _check_flight(self, layers: np.ndarray, home: np.ndarray) -> None:
        needed, sites, anywhere = float(LEAST_FLIGHT), device_sites(layers), np.ones(home.shape, bool)
        if self.start is not None:
            start = check_point("start", self.start, anywhere)
            if home[start] == math.inf:
                cause = (
                    "is in a no-fly zone" if layers[NO_FLY][start] else "is cut off from every landing zone"
                )
                raise InputError(f"start {start} {cause}, on the {size_text(home.shape)} map")
            needed = home[start] + 1 if home[start] else needed
        if self.flight_time[0] < needed:
            raise InputError(
                f"a flight_time of {self.flight_time[0]} is too short to get home: that takes "
                f"{needed:.0f} steps, with the landing"
            )
        for *place, data in self.placed:
            if not (sites[cell := check_point("the device", place, anywhere)] and 0 < data < math.inf):
                raise InputError(
                    f"the device at {cell} must hold data, on neither a building nor a landing zone"
                )
        if not self.placed and sites.sum() < self.devices[1]:
            raise InputError(f"the map has room for {sites.sum()} devices, not {self.devices[1]}")


class DataHarvest(Mission):
    """`DataHarvest-v0`.

    Actions: 0 to 5 are north (the previous row), east, south, west, hover and land.

    Observations: the flight time that is left, and a local and a pooled global map, both centred on the UAV,
    of no-fly zones, buildings, landing zones and data; or the parts named in `observe`.

    Reward: 1 for each unit of data, -0.2 a step, -1 for a refused action, and -150 for running out of time
    in the air.

    Start: a random landing cell, with random devices, data and flight time.

    End: terminated on landing or when the flight time runs out. A refused action hovers.

    Arguments: `HarvestSettings`.
    """

    Settings = HarvestSettings
    TALLIES = TALLIES
    MOVES = MOVES
    PLANNERS = "exact", "tour"
    settings: HarvestSettings

    def __init__(self, settings: HarvestSettings, count: int) -> None:
        super().__init__(settings, count)
        self.atlas = atlas = settings.atlas
        self.max_steps = settings.max_steps or settings.flight_time[1]
        devices = len(settings.placed) or settings.devices[1]
        self.fleet = Fleet(
            atlas.layers,
            atlas.unbuilt,
            atlas.home,
            world=np.zeros(count, np.int64),
            cell=np.zeros((count, 2), np.int64),
            time_left=np.zeros(count, np.int64),
            last_action=np.zeros(count, np.int64),
            devices=np.zeros((count, devices, 2), np.int64),
            data=np.zeros((count, devices)),
            total=np.ones(count),
        )
        self.log, self.first_data = self._new_log(3, np.int32), self.fleet.data.copy()
        self._constants = tuple(self.fleet), tuple(settings.radio)
        self._costs = float(settings.step_cost), float(settings.refusal_cost), float(settings.crash_cost)
        self._unplanned: set[int] = set()

        view, overview = int(settings.view), int(settings.overview)
        starts = self._lay_out(senses.part_sizes(view, overview, atlas.shape), settings.observe)
        self._senses = *self._constants, starts, view, overview, atlas.sums, atlas.pads
        shapes = {
            "local": (4, 2 * view + 1, 2 * view + 1),
            "global": (4, overview, overview),
            "uncentred": (5, *atlas.shape),
        }
        self.maps = tuple(shape for name, shape in shapes.items() if name in settings.observe)
        if "targets" in settings.observe:
            self.items = senses.LISTED_ZONES + senses.LISTED_DEVICES, senses.TARGET_COLUMNS

    def _begin(self, uav: int, rng: np.random.Generator) -> None:
        settings, atlas, fleet, self._rng = self.settings, self.atlas, self.fleet, rng
        own = not settings.generated
        world = (
            0 if own and rng.random() >= settings.generated_share else rng.integers(own, len(atlas.layers))
        )
        if settings.placed:
            places, data = np.array(settings.placed)[:, :2], np.array(settings.placed)[:, 2]
        else:
            count = rng.integers(*settings.devices, endpoint=True)
            places, data = rng.choice(atlas.sites[world], count, False), rng.uniform(*settings.data, count)
        starts = atlas.starts[world]
        fleet.cell[uav] = starts[rng.integers(len(starts))] if settings.start is None else settings.start
        fleet.time_left[uav] = rng.integers(*settings.flight_time, endpoint=True)
        fleet.world[uav], fleet.last_action[uav], fleet.total[uav], fleet.data[uav] = (
            world,
            HOVER,
            data.sum(),
            0,
        )
        fleet.devices[uav, : len(data)], fleet.data[uav, : len(data)] = places, data
        self.first_data[uav], self.log[uav, 0] = fleet.data[uav], (*fleet.cell[uav], NOBODY)
        self._unplanned.add(uav)

    def _step(self, moves: np.ndarray, flying: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        noise = self._rng.standard_normal((self.count, self.settings.slots, self.fleet.data.shape[1]))
        return advance(*self._constants, self._costs, moves, flying, noise, self.log, self.steps, self.tally)

    def observe(self) -> np.ndarray:
        return senses.observe(*self._senses)

    def allowed(self) -> np.ndarray:
        return safe_actions(self._constants[0])

    @cached_property
    def _tours(self) -> tuple:
        return tuple(tours.Tours.empty(self.fleet))

    def lessons(self) -> Lessons:
        planner, prices = (*self._constants, self._tours), tours.Prices()
        while self._unplanned:
            tours.prepare(*planner, self.atlas.exits, self._unplanned.pop())
        return Lessons.of(tours.appraise(*planner, tuple(prices), self.allowed()), prices.tie)

    def verdict(self, uav: int) -> dict[str, float]:
        landed, collected, _ = self.tally[uav].tolist()
        both = landed * collected
        return {"collected_and_landed": both, "solved": float(both == 1), "score": both}

    def frame(self, uav: int) -> np.ndarray:
        return np.array(self._picture(uav))

    def export(self, uav: int, folder: Path) -> None:
        from daastar.viz.plan import save_picture

        log = self.log[uav, : self.steps[uav] + 1]
        rows = np.column_stack([log[:, :2], (log[:, :2] + 0.5) * self.settings.cell_size, log[:, 2] + 1])
        write_csv(folder / "route.csv", ["row", "col", "row_m", "col_m", "device"], rows, digits=10)
        save_picture(self._picture(uav), folder / "flight.png")

    def _picture(self, uav: int) -> Any:
        from daastar.viz.harvest import draw_harvest

        fleet, steps, used = self.fleet, self.steps[uav], self.first_data[uav] > 0
        caption = (
            f"{fleet.total[uav] - fleet.data[uav].sum():.1f} of {fleet.total[uav]:.1f} units in {steps} of "
            f"{steps + fleet.time_left[uav]} steps, {'landed' if self.tally[uav, 0] else 'in the air'}"
        )
        taken = 1 - fleet.data[uav, used] / self.first_data[uav, used]
        layers = fleet.layers[fleet.world[uav]]
        return draw_harvest(layers, fleet.devices[uav, used], taken, self.log[uav, : steps + 1], caption)
