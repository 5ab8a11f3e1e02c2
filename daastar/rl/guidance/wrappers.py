"""Four ways to put a planner in the loop of any Gymnasium environment. They can share one guide."""

import math
from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Any, Literal, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces

from daastar.errors import InputError
from daastar.rl.guidance.guide import LOOKAHEAD, Guide
from daastar.search.descent import TIE

Info = dict[str, Any]


class _Guided(gymnasium.Wrapper):
    def __init__(self, env: gymnasium.Env, guide: Guide) -> None:
        super().__init__(env)
        self.guide, actions = guide, env.action_space
        if not (
            isinstance(actions, spaces.Box) if guide.steering else getattr(actions, "start", None) is not None
        ):
            raise InputError(
                f"a guide needs offsets for Discrete actions or a Steering for a Box; these are {actions}"
            )
        self._first_action = getattr(actions, "start", 0)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        self.guide.look(self.env, fresh=True)
        if not self.guide.steering and len(self.guide.offsets()) != spaces.flatdim(self.action_space):
            raise InputError(
                f"the guide has {len(self.guide.offsets())} moves for the actions {self.action_space}"
            )
        return self._amend(observation, info)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.guide.look(self.env)
        observation, info = self._amend(observation, info)
        return observation, reward, terminated, truncated, info

    def _amend(self, observation: Any, info: Info) -> tuple[Any, Info]:
        raise NotImplementedError

    def _advised(self) -> Any:
        return self.guide.action() + self._first_action


class Shaping(_Guided):
    """Adds `weight` times the fall in the planner's cost to go to each reward."""

    def __init__(self, env: gymnasium.Env, guide: Guide, weight: float = 2.0) -> None:
        super().__init__(env, guide)
        self.weight, self._cost = weight, math.inf

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, Info]:
        before = self._cost
        observation, reward, terminated, truncated, info = super().step(action)
        fall = before - self._cost
        return (
            observation,
            reward + (self.weight * fall if math.isfinite(fall) else 0),
            terminated,
            truncated,
            info,
        )

    def _amend(self, observation: Any, info: Info) -> tuple[Any, Info]:
        self._cost = self.guide.cost()
        return observation, info


class Advice(_Guided):
    """Shows the planner's next move, or the offset to its next waypoint.

    A `Dict` observation gains the key "advice". Any other is flattened, and the advice comes first.
    """

    def __init__(self, env: gymnasium.Env, guide: Guide, show: Literal["move", "waypoint"] = "move") -> None:
        super().__init__(env, guide)
        if show not in ("move", "waypoint"):
            raise InputError(f"show must be move or waypoint, not {show!r}")
        self.show, inner = show, env.observation_space
        own = spaces.flatten_space(env.action_space) if show == "move" else spaces.Box(-1, 1, (3,))
        self._keyed = isinstance(inner, spaces.Dict)
        parts: Any = [own] if self._keyed else [own, spaces.flatten_space(inner)]
        low, high = (
            np.concatenate([getattr(p, end) for p in parts], dtype=np.float32) for end in ("low", "high")
        )
        self.observation_space = box = spaces.Box(low, high)
        if isinstance(inner, spaces.Dict):
            self.observation_space = spaces.Dict({**inner.spaces, "advice": box})

    def _amend(self, observation: Any, info: Info) -> tuple[Any, Info]:
        if self.show == "move":
            advice: Any = spaces.flatten(self.action_space, self._advised())
        else:
            advice = np.concatenate([[0], self.guide.waypoint()])[-3:] / (LOOKAHEAD + 1)
        if self._keyed:
            return observation | {"advice": advice.astype(np.float32)}, info
        flat: Any = spaces.flatten(self.env.observation_space, observation)
        return np.concatenate([advice, flat], dtype=np.float32), info


class Teacher(_Guided):
    """Labels each state for imitation. `info["teacher_action"]` is the planner's action. `info["teacher"]`
    repeats a continuous one, or has how much more each discrete action costs than the best.

    Without `ties`, only the planner's own action is best. That is far easier to learn beside `Advice`.
    """

    def __init__(self, env: gymnasium.Env, guide: Guide, ties: bool = True) -> None:
        super().__init__(env, guide)
        self.ties = ties

    def _amend(self, observation: Any, info: Info) -> tuple[Any, Info]:
        labels = self._advised() if self.guide.steering else self.guide.regrets()
        action = self._advised()
        if not (self.ties or self.guide.steering):
            labels[np.arange(len(labels)) != action - self._first_action] += TIE
        return observation, info | {"teacher": labels, "teacher_action": action}


class Shield(_Guided):
    """Refuses an action that collides on the known map, or that leaves no way to the goal within the budget.

    `budget` gives what the environment has left to spend, in the guide's costs: steps, if every move costs 1.
    With one, the planner's action replaces a refused one. Without, nothing is planned: the most similar clear
    move replaces it, or a hover. `info["refused"]` tells of it, and `info["action_mask"]` marks the discrete
    actions that will pass.
    """

    def __init__(
        self, env: gymnasium.Env, guide: Guide, budget: Callable[[Any], float] | None = None
    ) -> None:
        super().__init__(env, guide)
        self.budget = budget

    def action_masks(self) -> np.ndarray:
        return self._mask

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, Info]:
        guide = self.guide
        if guide.steering:
            guide.look(self.env)
            refused = guide.refuses(action, self.budget(self.unwrapped) if self.budget else math.inf)
        else:
            refused = not self._mask[action - self._first_action]
        observation, reward, terminated, truncated, info = super().step(
            self._instead(action) if refused else action
        )
        return observation, reward, terminated, truncated, info | {"refused": refused}

    def _instead(self, action: Any) -> Any:
        guide = self.guide
        guide.look(self.env)
        if self.budget:
            return self._advised()
        if guide.steering:
            return guide.steering.action_for(0 * guide.steering.offset_of(action))
        unlike = ((guide.offsets() - guide.offsets()[action - self._first_action]) ** 2).sum(axis=1)
        return int(np.where(self._mask, unlike, np.inf).argmin()) + self._first_action

    def _amend(self, observation: Any, info: Info) -> tuple[Any, Info]:
        if self.guide.steering:
            return observation, info
        mask = self.guide.allowed()
        if self.budget and np.isfinite(totals := self.guide.totals()).any():
            mask &= totals <= max(self.budget(self.unwrapped), totals.min()) * (1 + TIE)
        self._mask = mask if mask.any() else ~mask  # Walled in, the agent may as well choose.
        return observation, info | {"action_mask": self._mask}


class Transition(NamedTuple):
    observation: Any
    action: Any
    reward: float
    next_observation: Any
    terminated: bool
    truncated: bool


def demonstrate(
    env: gymnasium.Env, guide: Guide, episodes: int, seed: int | None = None, max_steps: int = 10_000
) -> Iterator[Transition]:
    """The planner's own episodes, for a replay buffer or for imitation."""
    taught = Teacher(env, guide)
    for episode in range(episodes):
        observation, info = taught.reset(seed=None if episode else seed)
        for step in range(1, max_steps + 1):
            action, before = info["teacher_action"], deepcopy(observation)
            observation, reward, terminated, truncated, info = taught.step(action)
            yield Transition(
                before,
                action,
                float(reward),
                deepcopy(observation),
                terminated,
                truncated or step == max_steps,
            )
            if terminated or truncated:
                break
