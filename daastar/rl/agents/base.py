"""What the training loop and the agent files ask of an agent."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from daastar.errors import InputError
from daastar.rl.agents.networks import Adam, Network, follow
from daastar.rl.replay import Arrays, Replay
from daastar.settings import check_range

MAX_LAYERS = 8


@dataclass(frozen=True)
class AgentSettings:
    hidden: tuple[int, ...] = (128, 128)
    gamma: float = 0.95
    batch: int = 200
    capacity: int = 1_000_000  # of the replay
    learning_rate: float = 1e-3
    final_learning_rate: float | None = None  # reached in a straight line at the run's limit
    huber: float | None = 1.0  # Errors beyond this count linearly. The paper squares all, which is None.
    max_gradient_norm: float | None = None
    # Exploration: the chance of an exploring move, or the variance of the noise on a continuous action
    noise: float = 0.9
    noise_decay: float = 0.01  # for each episode
    final_noise: float = 0.1
    target_every: int = 10  # updates between moves of the target networks
    target_rate: float = 1.0  # how far they move; 1 copies
    reinforcement: float = 1.0  # the weight of learning from rewards
    imitation: float = 0.0  # the weight of copying the teacher's action in each state visited (DAgger)

    def __post_init__(self) -> None:
        check_range(self, "gamma target_rate learning_rate final_learning_rate", 0, 1)
        check_range(self, "noise noise_decay final_noise reinforcement imitation max_gradient_norm", 0)
        check_range(self, "huber", 1e-6)
        check_range(self, "hidden batch", 1, 4096)
        check_range(self, "capacity target_every", 1, 10**8)
        if len(self.hidden) > MAX_LAYERS:
            raise InputError(f"hidden has {len(self.hidden)} layers, over the limit of {MAX_LAYERS}")
        if not self.reinforcement and not self.imitation:
            raise InputError("reinforcement and imitation are both 0, so the agent would learn nothing")

    def hints(self) -> set[str]:
        """What the agent reads in the environment's info."""
        return set()

    def noise_after(self, episodes: int) -> float:
        return max(self.noise - episodes * self.noise_decay, min(self.noise, self.final_noise))

    def rate_at(self, share: float) -> float:
        final = self.learning_rate if self.final_learning_rate is None else self.final_learning_rate
        return self.learning_rate + share * (final - self.learning_rate)


class Agent(ABC):
    memory = 0  # the size of the recurrent state
    policy: dict[str, Network]  # the networks that flying needs

    def __init__(self, settings: AgentSettings, replay: Replay, rng: np.random.Generator) -> None:
        self.settings, self.replay, self.rng, self.updates = settings, replay, rng, 0
        self._optimisers: dict[str, Adam] = {}
        self._targets: dict[str, Network] = {}

    @abstractmethod
    def act(
        self, observation: np.ndarray, memory: np.ndarray, info: dict[str, Any], noise: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """A batch's actions and its next recurrent state. With no `noise` they are greedy."""

    @abstractmethod
    def _learn(self, share: float) -> None: ...

    def learn(self, share: float = 0) -> None:
        """One update from the replay. `share` is how much of the run has passed, from 0 to 1."""
        self.updates += 1
        self._learn(share)
        if self.updates % self.settings.target_every == 0:
            for name, target in self._targets.items():
                follow(target.weights, self._optimisers[name].network.weights, self.settings.target_rate)

    def state(self) -> Arrays:
        """The arrays that learning changes, themselves."""
        arrays = {f"{name}.target": target.weights for name, target in self._targets.items()}
        for name, optimiser in self._optimisers.items():
            arrays |= {name: optimiser.network.weights, f"{name}.moments": optimiser.moments}
        return arrays

    def _train(self, name: str, network: Network, target: Network | None = None) -> None:
        self._optimisers[name] = Adam(network, self.settings.max_gradient_norm)
        if target:
            target.weights[:] = network.weights
            self._targets[name] = target

    def _descend(self, name: str, share: float) -> None:
        self._optimisers[name].step(self.settings.rate_at(share), self.updates)

    def _pull(self, error: np.ndarray) -> np.ndarray:
        """The slope of the loss on a value's error."""
        return error.clip(-self.settings.huber, self.settings.huber) if self.settings.huber else error

    def _return(self, batch: Arrays, next_value: np.ndarray) -> np.ndarray:
        """A time-out is no ending: only a terminated episode has no future."""
        return batch["reward"] + self.settings.gamma * next_value * ~batch["terminated"]
