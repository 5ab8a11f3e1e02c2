# Our reconstruction of 3DSIC-FRSVG: SVG(0) with a recurrent state.
env:
  id: UrbanFlight-v0
  known: true
  beta: l5
  reward: cumulative
agent:
  memory: 16
  stochastic: true
training:
  updates_per_step: 0.0625
