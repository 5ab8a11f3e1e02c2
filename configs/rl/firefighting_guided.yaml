# IDQN with the planner in the loop, for one route. The run's smoothed.csv has the route to fly.
env:
  id: Firefighting-v0
guidance:
  shaping: 10
  advice: move
  demonstrations: 2
  shield: true
agent:
  hidden: [256, 128]
  gamma: 0.99
  priority_exponent: 0.8
  batch: 64
  target_every: 200
  imitation: 10
  noise: 0.3
training:
  envs: 4
  updates_per_step: 0.25
  warmup: 200
  evaluate_every: 250
  max_episodes: 1000
