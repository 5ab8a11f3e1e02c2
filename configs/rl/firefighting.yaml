# The shipped `firefighting` agent. It imitates the exact planner in generated scenes, and flies on what it senses.
env:
  id: Firefighting-v0
  world: city
  worlds: 600
  endpoints: random
  keep_goal: 0.85
  observe: [bearing, last_action, ranges, trail, boxes]
guidance:
  shield: true
  demonstrations: 500
agent:
  item_width: 64
  hidden: [128]
  reinforcement: 0
  imitation: 1
  regret_weight: 1
  batch: 256
  capacity: 100000
  learning_rate: 0.002
  final_learning_rate: 0
  max_gradient_norm: 1
  noise: 0.1
  exploration: softmax
  temperature: 1
training:
  envs: 64
  updates_per_step: 0.012
  evaluate_every: 2250000
  validation_episodes: 400
  max_episodes: 1000000
  max_steps: 4500000
