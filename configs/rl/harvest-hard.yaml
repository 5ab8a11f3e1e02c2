# The shipped `harvest-hard` agent, which imitates the tour planner. It was trained with `--env.world manhattan32.png`.
env:
  id: DataHarvest-v0
  devices: [3, 10]
  flight_time: [50, 150]
  worlds: 4000
  generated_share: 0.7
  observe: [time, last_action, position, no_fly, targets]
  view: 6
guidance:
  shield: true
  demonstrations: 500
agent:
  item_width: 96
  hidden: [96]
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
  envs: 128
  updates_per_step: 0.008
  evaluate_every: 3000000
  validation_episodes: 400
  max_episodes: 1000000
  max_steps: 6000000
