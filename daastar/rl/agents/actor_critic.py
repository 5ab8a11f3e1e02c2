"""The actor-critic: DDPG, and with a recurrent state and a learned spread, our reconstruction of FRSVG."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from daastar.rl.agents.base import Agent, AgentSettings
from daastar.rl.agents.networks import Dense
from daastar.rl.replay import Replay
from daastar.settings import check_range

MAX_SPREAD = 0.5
SATURATION_COST = 1e-2  # on the square of what goes into tanh, which passes no gradient far from 0


@dataclass(frozen=True)
class ActorCriticSettings(AgentSettings):
    """The defaults are Table 3 of the 3DSIC paper, but its targets move by 0.001: too slow for short runs."""

    hidden: tuple[int, ...] = (256, 256)
    noise: float = 1.0
    final_noise: float = 0.05
    target_rate: float = 0.1
    memory: int = 0  # the size of the recurrent state h = tanh(W [observation, h])
    stochastic: bool = False  # SVG(0): the action is tanh(mean + spread * noise), and both are learned

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range(self, "memory", 0, 4096)


class ActorCritic(Agent):
    """Actions are from -1 to 1. The replay keeps the recurrent state, so no episode is unrolled."""

    settings: ActorCriticSettings

    def __init__(
        self, settings: ActorCriticSettings, inputs: int, actions: int, rng: np.random.Generator
    ) -> None:
        super().__init__(settings, Replay(settings.capacity), rng)
        self.memory, self._inputs, self._actions = settings.memory, inputs, actions
        seen, outputs = inputs + settings.memory, actions * (1 + settings.stochastic)
        self.actor, self.target_actor = (Dense([seen, *settings.hidden, outputs], rng, 0.1) for _ in range(2))
        self.critic, self.target_critic = (
            Dense([inputs + actions, *settings.hidden, 1], rng) for _ in range(2)
        )
        self._train("actor", self.actor, self.target_actor)
        self._train("critic", self.critic, self.target_critic)
        self.policy = {"actor": self.actor}
        if self.memory:
            self.policy["cell"] = self.cell = Dense([seen, self.memory], rng)
            self._train("cell", self.cell)

    def act(
        self, observation: np.ndarray, memory: np.ndarray, info: dict[str, Any], noise: float
    ) -> tuple[np.ndarray, np.ndarray]:
        memory = self._remember(observation, memory)
        action = np.tanh(self._draw(self.actor(_joined(observation, memory)), bool(noise))[0])
        if noise:
            action = (action + noise**0.5 * self.rng.standard_normal(action.shape, np.float32)).clip(-1, 1)
        return action, memory

    def _remember(self, observation: np.ndarray, memory: np.ndarray) -> np.ndarray:
        return np.tanh(self.cell(_joined(observation, memory))) if self.memory else memory

    def _draw(self, outputs: np.ndarray, spread: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """What goes into tanh, and its slope with respect to the outputs that set the spread."""
        mean, setting = outputs[:, : self._actions], np.tanh(outputs[:, self._actions :])
        if not (spread and self.settings.stochastic):
            return mean, setting
        scatter = MAX_SPREAD / 2 * self.rng.standard_normal(mean.shape, np.float32)
        return mean + (1 + setting) * scatter, (1 - setting**2) * scatter

    def _learn(self, share: float) -> None:
        settings = self.settings
        batch = self.replay[self.replay.draw(settings.batch, self.rng)]
        observation = batch["observation"]
        if settings.reinforcement:
            later = batch["next_observation"]
            later_memory = self._remember(later, self._remember(observation, batch["memory"]))
            later_action = np.tanh(self._draw(self.target_actor(_joined(later, later_memory)))[0])
            wanted = self._return(batch, self.target_critic(_joined(later, later_action))[:, 0])
            error = self.critic(_joined(observation, batch["action"])) - wanted[:, None]
            self.critic.backward(self._pull(error) / settings.batch)
            self._descend("critic", share)

        memory = self._remember(observation, batch["memory"])
        drawn, spread_slope = self._draw(self.actor(_joined(observation, memory)))
        action = np.tanh(drawn)
        slope = (
            settings.imitation * (action - batch["teacher"]) if settings.imitation else np.zeros_like(action)
        )
        if settings.reinforcement:
            weight = np.full_like(self.critic(_joined(observation, action)), settings.reinforcement)
            slope -= self.critic.backward(weight, learn=False, inputs=slice(self._inputs, None))
        slope = (slope * (1 - action**2) + SATURATION_COST * drawn) / settings.batch
        if settings.stochastic:
            slope = _joined(slope, slope * spread_slope)
        memory_slope = self.actor.backward(slope, inputs=slice(self._inputs, None))
        self._descend("actor", share)
        if self.memory:
            self.cell.backward(memory_slope * (1 - memory**2))
            self._descend("cell", share)


def _joined(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.concatenate([left, right], axis=1)
