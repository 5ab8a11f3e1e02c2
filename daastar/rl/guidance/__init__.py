"""A planner in the loop of any Gymnasium environment."""
