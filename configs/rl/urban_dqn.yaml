# The paper's 3DSIC-DQN. `--env.beta null` turns 3DSIC off, here and in the other configs.
env:
  id: UrbanGrid-v0
  known: true
  beta: l5
  reward: cumulative
