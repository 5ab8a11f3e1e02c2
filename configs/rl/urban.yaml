# The shipped `urban` agent. It imitates a teacher that knows the whole city, and flies on what it senses.
env:
  id: UrbanGrid-v0
  worlds: 200
  endpoints: random
  highest: 28
  keep_goal: 0.75
  observe: [last_action, goal, clearance, trail, roofs]
  view: 10
  facing: true
  hints: [visits]
guidance:
  omniscient: true
  demonstrations: 200
agent:
  hidden: [256, 256, 128]
  reinforcement: 0
  imitation: 1
  batch: 256
  capacity: 400000
  final_learning_rate: 0
  noise: 0.05
  exploration: softmax
  temperature: 1
  revisit_cost: 2
  regret_weight: 1
training:
  updates_per_step: 0.03125
  evaluate_every: 1000000
  validation_episodes: 400
  max_episodes: 100000
  max_steps: 2000000
