# Our reconstruction of 3DSIC-FRSVG: SVG(0) with a recurrent state. The environment is that of urban_ddpg.
env:
  id: UrbanFlight-v0
  known: true
  reward: cumulative-3d
  cumulative_constant: 100
  collision_cost: 3
  observe: [position, goal, map]
  view: 2
agent:
  memory: 16
  stochastic: true
training:
  updates_per_step: 0.0625
  evaluate_every: 10000
  max_episodes: 20000
