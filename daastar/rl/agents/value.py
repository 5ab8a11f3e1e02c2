"""The value learner: DQN, double DQN, prioritised and combined replay, B-APFDQN's prior, and imitation."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from daastar.errors import InputError
from daastar.rl.agents.base import MAX_LAYERS, Agent, AgentSettings
from daastar.rl.agents.networks import Dense, Network
from daastar.rl.agents.pooling import Pooling
from daastar.rl.replay import Arrays, Replay
from daastar.settings import check_range

MAX_REGRET = 4.0  # A collision's is infinite.


@dataclass(frozen=True)
class ValueSettings(AgentSettings):
    """The defaults are Table 2 of the 3DSIC paper, but for a smaller replay, which our runs seldom fill."""

    double: bool = False
    priority_exponent: float = 0.0  # 0 draws uniformly. The importance weights' power rises from 0 to 1.
    combined: bool = False  # the newest transition is in every batch
    # How an exploring move is drawn: evenly, down the environment's potential field, or by its value
    exploration: Literal["uniform", "field", "softmax"] = "uniform"
    temperature: float = 0.1  # of `softmax`
    revisit_cost: float = 0.0  # off a move's value for each earlier visit to where it leads; it breaks loops
    regret_weight: float = 0.0  # makes imitation shun a dear mistake more than a cheap one
    convolutions: tuple[int, ...] = ()  # channels of the layers that the observation's maps pass first
    kernel_size: int = 5
    item_width: int = 0  # With one, each row of the observation's list passes the same layers of this width.
    item_rounds: int = 3  # how often

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range(self, "priority_exponent noise final_noise", 0, 1)
        check_range(self, "revisit_cost regret_weight", 0)
        check_range(self, "temperature", 1e-6)
        check_range(self, "convolutions", 1, 128)
        check_range(self, "kernel_size", 1, 9)
        check_range(self, "item_width", 0, 512)
        check_range(self, "item_rounds", 1, MAX_LAYERS)
        if self.item_width and self.convolutions:
            raise InputError("a network has item_width or convolutions, not both")
        if len(self.convolutions) > MAX_LAYERS:
            raise InputError(f"convolutions has over {MAX_LAYERS} layers")

    def hints(self) -> set[str]:
        return ({"potential"} if self.exploration == "field" else set()) | (
            {"visits"} if self.revisit_cost else set()
        )


class ValueAgent(Agent):
    settings: ValueSettings

    def __init__(
        self,
        settings: ValueSettings,
        inputs: int,
        actions: int,
        rng: np.random.Generator,
        maps: tuple[tuple[int, int, int], ...] = (),
        items: tuple[int, int] = (0, 0),
    ) -> None:
        super().__init__(
            settings, Replay(settings.capacity, settings.priority_exponent, settings.combined), rng
        )

        def network() -> Network:
            sizes = [inputs, *settings.hidden, actions]
            if settings.item_width:
                after = sum(map(math.prod, maps))
                return Pooling(sizes, items, after, settings.item_width, settings.item_rounds, rng)
            if not settings.convolutions:
                return Dense(sizes, rng)
            from daastar.rl.agents.convolutions import Convolutional  # It loads torch.

            return Convolutional(sizes, maps, settings.convolutions, settings.kernel_size, rng)

        self.values, self.target = network(), network()
        self.policy = {"values": self.values}
        self._train("values", self.values, self.target)

    def act(
        self, observation: np.ndarray, memory: np.ndarray, info: dict[str, Any], noise: float
    ) -> tuple[np.ndarray, np.ndarray]:
        scores = self.values(observation)
        if self.settings.revisit_cost:
            scores = scores - self.settings.revisit_cost * info["visits"]
        if noise:
            liking: Any = 0.0
            if self.settings.exploration == "field" and "potential" in info:
                liking = -info["potential"]
            elif self.settings.exploration == "softmax":
                liking = scores / self.settings.temperature
            drawn = liking + self.rng.gumbel(size=scores.shape)  # Its greatest is a draw from the softmax.
            scores = np.where(self.rng.random((len(scores), 1)) < noise, drawn, scores)
        return _best(scores, info.get("action_mask")), memory

    def _learn(self, share: float) -> None:
        settings, slots = self.settings, self.replay.draw(self.settings.batch, self.rng)
        batch, rows = self.replay[slots], np.arange(settings.batch)
        # Before the pass that `backward` goes back through.
        wanted = self._wanted(batch, rows) if settings.reinforcement else None
        values = self.values(batch["observation"])
        slope = np.zeros_like(values)
        if wanted is not None:
            error = values[rows, batch["action"]] - wanted
            pull = self._pull(error)
            if settings.priority_exponent:
                pull = pull * self.replay.importance(slots, share)
                self.replay.prioritise(slots, error)
            slope[rows, batch["action"]] = settings.reinforcement * pull
        if settings.imitation:
            slope += settings.imitation * _imitation_slope(values, batch["teacher"], settings.regret_weight)
        self.values.backward(slope / settings.batch)
        self._descend("values", share)

    def _wanted(self, batch: Arrays, rows: np.ndarray) -> np.ndarray:
        later = self.target(batch["next_observation"])
        chooser = self.values(batch["next_observation"]) if self.settings.double else later
        return self._return(batch, later[rows, _best(chooser, batch.get("next_action_mask"))])


def _best(scores: np.ndarray, allowed: np.ndarray | None) -> np.ndarray:
    return (scores if allowed is None else np.where(allowed, scores, -np.inf)).argmax(axis=1)


def _imitation_slope(values: np.ndarray, regrets: np.ndarray, regret_weight: float) -> np.ndarray:
    """Of the softmax's cross-entropy with the teacher's equally good actions, and of its expected regret."""
    chances = np.exp((values - values.max(axis=1, keepdims=True)).clip(min=-30))  # no slow subnormals
    chances /= chances.sum(axis=1, keepdims=True)
    good, regrets = regrets == 0, regret_weight * regrets.clip(max=MAX_REGRET)
    count = good.sum(axis=1, keepdims=True, dtype=np.float32)
    expected = (chances * regrets).sum(axis=1, keepdims=True)
    return chances * (count.clip(max=1) + regrets - expected) - good / count.clip(min=1)
