"""Two learners, whose settings give every agent: `value` for discrete actions, `actor_critic` for a box."""
