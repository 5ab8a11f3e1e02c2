"""The base class of environments with discrete moves that bring their own planner and shield."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium import spaces

from daastar.errors import InputError
from daastar.rl.envs.simulation import Simulation
from daastar.rl.guidance.guide import Guide


class Lessons(NamedTuple):
    """The planner's labels for imitation, with a row for each UAV."""

    regrets: np.ndarray  # (count, actions): how much more each action costs than the best
    action: np.ndarray  # (count,): the best
    cost: np.ndarray  # (count,): the cost to go

    @staticmethod
    def of(action_costs: np.ndarray, tie: float) -> "Lessons":
        """Label by each action's cost plus the cost to go after it. A regret of up to `tie` counts as 0."""
        cost = action_costs.min(axis=1)
        regrets = action_costs - np.where(cost < np.inf, cost, 0)[:, None]
        return Lessons(
            np.where(regrets > tie, regrets, 0).astype(np.float32), action_costs.argmin(axis=1), cost
        )


class Mission(Simulation):
    """A simulation whose planner is no search from one cell to another, and serves the whole batch at once.

    A subclass sets `MOVES`, and writes `allowed` and `lessons` besides what `Simulation` asks for.
    """

    MOVES: ClassVar[np.ndarray]  # each action's offset
    # The first two are what the wrappers `Teacher` and `Shield` add to a single environment.
    HINTS: ClassVar[tuple[str, ...]] = "teacher", "action_mask"
    PLANNERS: ClassVar[tuple[str, ...]] = ("exact",)  # the names of its one planner

    def __init__(self, settings: Any, count: int) -> None:
        super().__init__(settings, count)
        if not set(settings.hints) <= set(self.HINTS):
            raise InputError(f"hints must list some of {', '.join(self.HINTS)}, not {settings.hints!r}")
        self.action_space = spaces.Discrete(len(self.MOVES))

    @classmethod
    def check_planner(cls, planner: Any) -> None:
        if planner not in cls.PLANNERS:
            others = f"; `--beside` also takes {' and '.join(cls.BASELINES)}" if cls.BASELINES else ""
            raise InputError(f"{cls.__name__}'s planner is {cls.PLANNERS[-1]}, not {planner!r}{others}")

    @abstractmethod
    def allowed(self) -> np.ndarray:
        """(count, actions) bool: the actions that the shield lets pass."""

    @abstractmethod
    def lessons(self) -> Lessons:
        """Ask the planner what each UAV should do now."""

    def hints(self) -> dict[str, np.ndarray]:
        hints = {"action_mask": self.allowed()} if "action_mask" in self.settings.hints else {}
        if "teacher" in self.settings.hints:
            hints["teacher"], hints["teacher_action"], _ = self.lessons()
        return hints

    def guide(self, planner: Any = "exact", omniscient: bool = False) -> Guide:
        self.check_planner(planner)
        return MissionGuide()

    def _decode(self, actions: np.ndarray) -> np.ndarray:
        return self._discrete(actions, len(self.MOVES))


class MissionGuide(Guide):
    """A guide that passes on the answers of a mission's own planner, in place of planning on a map."""

    def __init__(self) -> None:
        self.steering = None

    def look(self, env: Any, fresh: bool = False) -> None:
        self._mission: Mission = env.unwrapped.simulation

    def cost(self) -> float:
        return float(self._mission.lessons().cost[0])

    def action(self) -> int:
        return int(self._mission.lessons().action[0])

    def waypoint(self) -> np.ndarray:
        return self.offsets()[self.action()].astype(float)

    def regrets(self) -> np.ndarray:
        return self._mission.lessons().regrets[0]

    def action_costs(self) -> np.ndarray:
        return self.cost() + self.regrets()

    def offsets(self) -> np.ndarray:
        return self._mission.MOVES

    def allowed(self) -> np.ndarray:
        return self._mission.allowed()[0]
