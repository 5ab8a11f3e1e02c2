# Our reconstruction of B-APFDQN: DQN whose exploration follows a potential field. `--env.beta l5` adds 3DSIC.
env:
  id: UrbanGrid-v0
  known: true
  beta: null
  reward: cumulative-3d
  observe: [position, last_action, map]
  view: 2
  hints: [potential]
agent:
  exploration: field
