# 3DSIC-DQN with the planner in the loop. `--guidance.planner slices` puts the learned one there.
env:
  id: UrbanGrid-v0
  known: true
guidance:
  shaping: 2
  advice: move
  demonstrations: 2
agent:
  imitation: 10
  noise: 0.3
training:
  envs: 4
  updates_per_step: 0.25
  warmup: 200
  evaluate_every: 250
