# The paper's agents, layers, compression factors and reward models on the 20 x 20 x 20 forest.
seeds: [0, 1, 2, 3, 4]
noisy_flights: 100
shared: {config: urban_dqn, env.world: forest, agent.batch: 40, training.max_steps: 500000}
rows:
  DQN: {env.beta: null}
  3DSIC-DQN: {}
  B-APFDQN: {config: urban_bapfdqn}
  3DSIC-B-APFDQN: {config: urban_bapfdqn, env.beta: l5}
  DDPG: {config: urban_ddpg, env.beta: null, agent.hidden: [64, 64], agent.batch: 64, agent.noise_decay: 0.002, env.max_steps: 200, training.max_steps: 800000}
  3DSIC-DDPG: {config: urban_ddpg, agent.hidden: [64, 64], agent.batch: 64, agent.noise_decay: 0.002, env.max_steps: 200, training.max_steps: 800000}
  FRSVG: {config: urban_frsvg, env.beta: null, agent.hidden: [64, 64], agent.batch: 64, agent.noise_decay: 0.002, env.max_steps: 200, training.max_steps: 800000}
  3DSIC-FRSVG: {config: urban_frsvg, agent.hidden: [64, 64], agent.batch: 64, agent.noise_decay: 0.002, env.max_steps: 200, training.max_steps: 800000}
  DQN, no map: {env.observe: null, env.beta: null}
  3DSIC-DQN, no map: {env.observe: null}
  1 layer: {env.beta: l1}
  3 layers: {env.beta: l3}
  7 layers: {env.beta: l7}
  factor 2: {env.beta: f2}
  cumulative 2D: {env.reward: cumulative-2d}
  traditional 3D: {env.reward: traditional, env.beta: null}
  traditional 2D: {env.reward: traditional}
ratios:
  - [B-APFDQN, 3DSIC-DQN]  # the paper: 4.0x
  - [DQN, 3DSIC-DQN]
  - [B-APFDQN, 3DSIC-B-APFDQN]
  - [DDPG, 3DSIC-DDPG]  # 3.9x
  - [FRSVG, 3DSIC-FRSVG]  # 2.35x
