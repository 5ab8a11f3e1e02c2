# Maps centred on the UAV against the whole map and a mark where the UAV is, at equal steps. --world names a map.
seeds: [0, 1]
shared: {config: harvest_small}
figures: [landed, collected, collected_and_landed]
curves_by: env_steps
rows:
  centred: {}
  not centred: {env.observe: [time, uncentred]}
