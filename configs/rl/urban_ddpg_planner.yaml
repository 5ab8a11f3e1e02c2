# 3DSIC-DDPG with the planner in the loop.
env:
  id: UrbanFlight-v0
  known: true
guidance:
  shaping: 2
  advice: move
  demonstrations: 2
agent:
  imitation: 30
  noise: 0.1
training:
  envs: 4
  warmup: 200
  evaluate_every: 1000
