# 3DSIC-DDPG. Hovering costs no energy, so with C = 10 and collisions at -10 the agent learns to stay put.
env:
  id: UrbanFlight-v0
  known: true
  reward: cumulative-3d
  cumulative_constant: 100
  collision_cost: 3
  observe: [position, goal, map]
  view: 2
training:
  updates_per_step: 0.0625
  evaluate_every: 10000
  max_episodes: 20000
