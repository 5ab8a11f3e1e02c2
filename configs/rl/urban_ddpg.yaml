# The paper's 3DSIC-DDPG.
env:
  id: UrbanFlight-v0
  known: true
  beta: l5
  reward: cumulative
training:
  updates_per_step: 0.0625
