"""Reinforcement learning with a planner in the loop. Importing this registers the environments."""

import gymnasium

from daastar.rl.envs import SIMULATIONS
from daastar.rl.guidance import Advice, Guide, Shaping, Shield, Steering, Teacher, Transition, demonstrate

__all__ = ["Advice", "Guide", "Shaping", "Shield", "Steering", "Teacher", "Transition", "demonstrate"]

for _name in SIMULATIONS:
    gymnasium.register(
        _name,
        entry_point="daastar.rl.envs.interfaces:SingleEnv",
        vector_entry_point="daastar.rl.envs.interfaces:BatchEnv",
        kwargs={"name": _name},
    )
