# 3DSIC-DDPG. Hovering costs no energy, so with C = 10 the agent learns to stay where it is.
env:
  id: UrbanFlight-v0
  known: true
  reward: cumulative
  cumulative_constant: 25
  collision_cost: 10
  observe: [position, goal, map]
  view: 2
training:
  updates_per_step: 0.0625
  evaluate_every: 10000
  max_episodes: 20000
