# IDQN that learns from rewards alone. `--agent.priority_exponent 0` makes it plain DQN.
# It departs from `firefighting_paper` in the marked settings.
env:
  id: Firefighting-v0
  max_steps: 60  # The state lacks t, so the time penalty is noise: up to 400 a step in 200 steps.
  scale: 10  # With inputs from -1 to 1, neighbouring places look too much alike.
  hints: [potential]
agent:
  hidden: [256, 128]
  gamma: 0.9  # With 0.99 the values grow past any possible return.
  priority_exponent: 0.8
  batch: 64
  huber: null
  noise_decay: 0.003
  exploration: field  # Even draws of 26 moves do not find the fire.
  target_every: 200
training:
  envs: 4
  updates_per_step: 0.5
  evaluate_every: 500
  max_episodes: 1000
