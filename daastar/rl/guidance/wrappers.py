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
    """Lets the guide look after each reset and step, and then calls `_amend`."""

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
    """Adds the fall in the planner's cost to go to each reward.

    This is potential-based shaping (Ng, Harada and Russell 1999) without the discount. A step to or from a
    state with no route gets nothing.

    Args:
        env: An environment with `Discrete` actions, or with a `Box` if the guide has a `Steering`.
        guide: Plans on that environment. Several wrappers may share it.
        weight: The reward for each unit that the cost to go falls.

    Raises:
        InputError: If the guide's moves do not suit the action space.
    """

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
    """Adds the planner's next move, or the offset to its next waypoint, to the observation.

    A `Dict` observation gains the key "advice". Any other is flattened, and the advice comes first.

    Args:
        env: An environment with `Discrete` actions, or with a `Box` if the guide has a `Steering`.
        guide: Plans on that environment. Several wrappers may share it.
        show: "move" for the flattened action, which is one-hot if discrete; or "waypoint" for a (z, row, col)
            offset in cells, divided by 13 to lie within -1 and 1.

    Raises:
        InputError: If the guide's moves do not suit the action space, or `show` is unknown.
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
    """Adds the planner's label for each state to `info`, for imitation as in DAgger (Ross et al. 2011).

    `info["teacher_action"]` is the planner's action. `info["teacher"]` repeats a continuous one, or has how
    much more each discrete action costs than the best.

    Args:
        env: An environment with `Discrete` actions, or with a `Box` if the guide has a `Steering`.
        guide: Plans on that environment. Several wrappers may share it.
        ties: Whether equally good actions all count as best. Without, only the planner's own does, which is
            far easier to learn beside `Advice`.

    Raises:
        InputError: If the guide's moves do not suit the action space.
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
    """Replaces an action that collides on the known map, or that leaves no way to the goal in time.

    `info["refused"]` tells of it, and `info["action_mask"]` marks the discrete actions that will pass. The
    idea is that of Alshiekh et al. 2018, "Safe Reinforcement Learning via Shielding".

    Args:
        env: An environment with `Discrete` actions, or with a `Box` if the guide has a `Steering`.
        guide: Plans on that environment. Several wrappers may share it.
        budget: From the unwrapped environment to what it has left to spend, in the guide's costs: steps, if
            every move costs 1. With one, the planner's action replaces a refused one. Without, nothing is
            planned: the most similar clear move replaces it, or a hover.

    Raises:
        InputError: If the guide's moves do not suit the action space.
    """

    def __init__(
        self, env: gymnasium.Env, guide: Guide, budget: Callable[[Any], float] | None = None
    ) -> None:
        super().__init__(env, guide)
        self.budget = budget

    def action_masks(self) -> np.ndarray:
        """Which discrete actions will pass, under the name that maskable learners call."""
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
        if self.budget and np.isfinite(action_costs := self.guide.action_costs()).any():
            mask &= action_costs <= max(self.budget(self.unwrapped), action_costs.min()) * (1 + TIE)
        self._mask = mask if mask.any() else ~mask  # Walled in, the agent may as well choose.
        return observation, info | {"action_mask": self._mask}


class Transition(NamedTuple):
    """One step of an episode."""

    observation: Any
    action: Any
    reward: float
    next_observation: Any
    terminated: bool
    truncated: bool


def demonstrate(
    env: gymnasium.Env, guide: Guide, episodes: int, seed: int | None = None, max_steps: int = 10_000
) -> Iterator[Transition]:
    """Let the planner fly whole episodes, for a replay buffer or for imitation.

    Args:
        env: The environment, with any wrappers whose observations and rewards the transitions should have.
        guide: Plans on that environment.
        episodes: How many to fly.
        seed: For the first reset.
        max_steps: An episode is truncated after this many.

    Yields:
        Each step's `Transition`.

    Raises:
        InputError: If the guide's moves do not suit the action space.
    """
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
