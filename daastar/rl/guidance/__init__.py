"""A planner in the loop of any Gymnasium environment."""

from daastar.rl.guidance.guide import Guide, Steering
from daastar.rl.guidance.wrappers import Advice, Shaping, Shield, Teacher, Transition, demonstrate

__all__ = ["Advice", "Guide", "Shaping", "Shield", "Steering", "Teacher", "Transition", "demonstrate"]
