"""Two learners, whose settings give every agent: `value` for discrete actions and `actor_critic` for a box."""
