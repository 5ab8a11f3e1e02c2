"""A simulation as a Gymnasium environment and as a vector of them, for `gymnasium.make` and `make_vec`."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from daastar.errors import InputError
from daastar.rl.envs import simulation_named
from daastar.rl.envs.simulation import EnvSettings, Simulation
from daastar.rl.guidance.guide import Guide
from daastar.setting_groups import from_flat

METADATA = {"render_modes": ["rgb_array"], "render_fps": 20}


class SingleEnv(gymnasium.Env):
    """One UAV of a simulation as a Gymnasium environment: what `gymnasium.make` gives.

    The simulation's docstring has its actions, observations and reward.

    Args:
        name: The environment's id, such as "UrbanGrid-v0".
        settings: The simulation's settings, to share a loaded world between environments.
        render_mode: None or "rgb_array".
        **values: Settings by name, in place of `settings`.

    Raises:
        InputError: If a setting is out of its range, a file cannot be read, or the goal cannot be reached.
    """

    metadata = METADATA

    def __init__(
        self, name: str, settings: EnvSettings | None = None, render_mode: str | None = None, **values: Any
    ) -> None:
        self.simulation, self.render_mode = _simulate(name, settings, values, 1), render_mode
        self.observation_space, self.action_space = (
            self.simulation.observation_space,
            self.simulation.action_space,
        )
        self._flying = np.ones(1, bool)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.simulation.begin(0, self.np_random)
        return self.simulation.observe()[0], self._info()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict]:
        reward, terminated, truncated = self.simulation.step(np.asarray(action)[None], self._flying)
        return self.simulation.observe()[0], reward.item(), terminated.item(), truncated.item(), self._info()

    def render(self) -> Any:
        return self.simulation.frame(0) if self.render_mode else None

    def guide(self, planner: Any = "exact", omniscient: bool = False) -> Guide:
        """Make the `Guide` that the wrappers of `daastar.rl` need.

        Args:
            planner: As `Guide` takes it. A mission has only its own.
            omniscient: Plan on the true world, not on what the UAV has sensed.
        """
        return self.simulation.guide(planner, omniscient)

    def _info(self) -> dict:
        info = dict(zip(self.simulation.TALLIES, self.simulation.tally[0].tolist(), strict=True))
        return info | {name: values[0] for name, values in self.simulation.hints().items()}


class BatchEnv(VectorEnv):
    """A simulation of `num_envs` UAVs as a Gymnasium vector: what `gymnasium.make_vec` gives.

    The step after an episode's last ignores its action and begins the next, as is Gymnasium's default. The
    other arguments are those of `SingleEnv`.
    """

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        name: str,
        settings: EnvSettings | None = None,
        num_envs: int = 1,
        render_mode: str | None = None,
        **values: Any,
    ) -> None:
        if "max_episode_steps" in values:
            values["max_steps"] = values.pop("max_episode_steps")
        self.simulation = simulation = _simulate(name, settings, values, num_envs)
        self.num_envs, self.render_mode = num_envs, render_mode
        self.single_observation_space, self.single_action_space = (
            simulation.observation_space,
            simulation.action_space,
        )
        self.observation_space = batch_space(simulation.observation_space, num_envs)
        self.action_space = batch_space(simulation.action_space, num_envs)
        self._flying = np.zeros(num_envs, bool)
        self._masks = {
            f"_{name}": np.ones(num_envs, bool) for name in (*simulation.TALLIES, *simulation.hints())
        }

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self._flying[:] = False
        self._begin_ended()
        return self.simulation.observe(), self._info()

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict]:
        flying = self._flying.copy()
        self._begin_ended()
        reward, terminated, truncated = self.simulation.step(np.asarray(actions), flying)
        self._flying = ~(terminated | truncated)
        return self.simulation.observe(), reward, terminated, truncated, self._info()

    def render(self) -> Any:
        return tuple(map(self.simulation.frame, range(self.num_envs))) if self.render_mode else None

    def _begin_ended(self) -> None:
        for uav in (~self._flying).nonzero()[0].tolist():
            self.simulation.begin(uav, self.np_random)
            self._flying[uav] = True

    def _info(self) -> dict:
        tallies = dict(zip(self.simulation.TALLIES, self.simulation.tally.T.copy(), strict=True))
        return tallies | self.simulation.hints() | self._masks


def _simulate(name: str, settings: EnvSettings | None, values: dict[str, Any], count: int) -> Simulation:
    kind = simulation_named(name)
    if settings and values:
        raise InputError("give an environment either `settings` or keywords, not both")
    return kind(settings or from_flat(kind.Settings, values), count)
