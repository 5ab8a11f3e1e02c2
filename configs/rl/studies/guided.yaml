# The planner in the loop, on one route. --world and --window name a real city.
seeds: [0, 1, 2, 3, 4]
shared: {config: urban_dqn_planner, training.max_seconds: 20}
rows:
  DQN, exact: {}
  DQN, slices: {guidance.planner: slices}
  DDPG, exact: {config: urban_ddpg_planner}
  DDPG, slices: {config: urban_ddpg_planner, guidance.planner: slices}
  DQN, exact, with the shield: {guidance.shield: true}
  DQN, exact, shaping and advice: {guidance.demonstrations: 0, agent.imitation: 0}
  DQN, exact, shaping: {guidance.demonstrations: 0, agent.imitation: 0, guidance.advice: null, training.evaluate_every: 2000}
