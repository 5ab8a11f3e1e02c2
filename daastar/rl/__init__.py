"""Flying agents. Importing this registers the Gymnasium environments, and loads no torch."""

import gymnasium

from daastar.rl.envs import SIMULATIONS
from daastar.rl.guidance.guide import Guide, Steering
from daastar.rl.guidance.wrappers import Advice, Shaping, Shield, Teacher, demonstrate

__all__ = ["Advice", "Guide", "Shaping", "Shield", "Steering", "Teacher", "demonstrate"]

for _name in SIMULATIONS:
    gymnasium.register(
        _name,
        entry_point="daastar.rl.envs.interfaces:SingleEnv",
        vector_entry_point="daastar.rl.envs.interfaces:BatchEnv",
        kwargs={"name": _name},
    )
