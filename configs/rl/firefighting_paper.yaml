# IDQN as the firefighting paper states it, and with the environment's defaults where it is silent.
# It does not find the fire in either case: `firefighting_idqn` does.
env:
  id: Firefighting-v0
agent:
  hidden: [256, 128]
  gamma: 0.99
  priority_exponent: 0.8
  batch: 64
  huber: null
  noise_decay: 0.003
  target_every: 200
training:
  envs: 4
  updates_per_step: 0.125
  evaluate_every: 2000
  max_episodes: 1000
