"""The maps and the settings of `DataHarvest-v0`, in groups."""

import math
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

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
from daastar.rl.envs import harvest_observations as observations
from daastar.rl.envs.harvest_dynamics import (
    HOVER,
    MOVES,
    Radio,
)
from daastar.rl.envs.scenes import TEST_WORLDS, WorldSettings
from daastar.rl.envs.simulation import MAX_STEPS, check_parts
from daastar.search.bellman_ford import bellman_ford
from daastar.search.grid import check_point, size_text
from daastar.settings import check_range

MAX_DEVICES = 256
MAX_CELLS = 2**24  # of all the maps of a run
MIN_FLIGHT = 3  # steps: out, back, and the landing


class HarvestMaps:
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
class Scenario:
    """What each episode draws. A pair is the least and the most."""

    devices: tuple[int, int] = (3, 10)
    data: tuple[float, float] = (5.0, 20.0)  # of each
    flight_time: tuple[int, int] = (50, 150)  # steps, with the landing
    start: tuple[int, int] | None = None  # by default any landing cell
    placed: tuple[tuple[int, int, float], ...] = ()  # (row, col, data) of each device, in place of a draw

    def __post_init__(self) -> None:
        for name in ("devices", "data", "flight_time"):
            if np.shape(pair := getattr(self, name)) != (2,) or pair[0] > pair[1]:
                raise InputError(f"{name} must be [least, most], not {pair!r}")
        check_range(self, "devices", 1, MAX_DEVICES)
        check_range(self, "flight_time", -MAX_STEPS, MAX_STEPS)
        check_range(self, "data", 1e-3, 1e9)
        if len(self.placed) > MAX_DEVICES:
            raise InputError(f"placed has over {MAX_DEVICES} devices")

    def check_map(self, layers: np.ndarray, home: np.ndarray) -> None:
        """Raise `InputError` unless the devices fit on the map, and the UAV can get home in time."""
        needed, sites, anywhere = float(MIN_FLIGHT), device_sites(layers), np.ones(home.shape, bool)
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


@dataclass(frozen=True)
class Channel:
    """The radio channel: log-distance path loss with shadowing."""

    cell_size: float = 10.0  # metres
    altitude: float = 10.0  # metres
    edge_snr: float = -25.0  # dB, in line of sight at half the map's diagonal
    exponents: tuple[float, float] = (2.27, 3.64)  # of the path loss, with and without line of sight
    variances: tuple[float, float] = (2.0, 5.0)  # of the shadowing in dB, likewise
    slots: int = 4  # in each step

    def __post_init__(self) -> None:
        check_range(self, "cell_size altitude", 1e-3, 1e9)
        check_range(self, "edge_snr", -100, 100)
        check_range(self, "exponents", 0, 10)
        check_range(self, "variances", 0, 1000)
        check_range(self, "slots", 1, 64)

    def radio(self, shape: tuple[int, ...]) -> Radio:
        """The channel over a map of this shape, as kernels take it."""
        edge = math.hypot(*shape) * self.cell_size / 2
        return Radio(
            10 ** (self.edge_snr / 10) * edge ** self.exponents[0],
            (float(self.exponents[0]), float(self.exponents[1])),
            (math.sqrt(self.variances[0]), math.sqrt(self.variances[1])),
            float(self.cell_size),
            float(self.altitude),
            int(self.slots),
        )


@dataclass(frozen=True)
class HarvestRewards:
    """The costs that are taken off the data gathered."""

    step_cost: float = 0.2
    refusal_cost: float = 1.0
    crash_cost: float = 150.0  # for running out of time in the air

    def __post_init__(self) -> None:
        check_range(self, "step_cost refusal_cost crash_cost", 0)


@dataclass(frozen=True)
class HarvestObservation:
    """What the agent sees. The default is the authors' two centred maps."""

    observe: tuple[str, ...] = ("time", "local", "global")
    view: int = 8  # the radius of `local` and `no_fly`
    overview: int = 21  # the side of `global`

    def __post_init__(self) -> None:
        check_range(self, "view overview", 1, 64)
        check_parts(self.observe, observations.PARTS)


@dataclass(frozen=True)
class HarvestSettings(WorldSettings):
    """The settings of `DataHarvest-v0`: the maps, and four groups.

    `world` is "city" or an image; from Python also (3, H, W) layers.
    """

    shape: tuple[int, int] | None = None  # type: ignore[assignment]
    generated_share: float = 0.0  # With a map of one's own, the share of episodes flown on generated ones.
    scenario: Scenario = field(default_factory=Scenario)
    channel: Channel = field(default_factory=Channel)
    rewards: HarvestRewards = field(default_factory=HarvestRewards)
    observation: HarvestObservation = field(default_factory=HarvestObservation)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range(self, "generated_share", 0, 1)
        if self.generated and self.world != "city":
            raise InputError(f"a harvesting map is city or an image, not {self.world}")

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
    def atlas(self) -> HarvestMaps:
        """Load or generate the maps. One's own comes first."""
        own = [] if self.generated else [self._own_map]
        shape = own[0].shape[1:] if own else self.shape or (32, 32)
        seeds = self.seeds if self.generated or self.generated_share else []
        if len(seeds) * math.prod(shape) > MAX_CELLS:
            raise InputError(
                f"{len(seeds)} maps of {size_text(shape)} are over the limit of {MAX_CELLS:,} cells"
            )
        atlas = HarvestMaps(own + [harvest_city(shape, seed) for seed in seeds])
        for layers, home in zip(atlas.layers, atlas.home, strict=True):
            self.scenario.check_map(layers, home)
        return atlas
