# What paths alone lose against the true costs, with the same network and length. Score it with --quality 1.
config: pokemon
methods:
  from paths: {}
  from true costs:
    model.method: daa-dense
    model.cost: exp
    model.scale: 1
    model.min_cost: 0.02
    model.likelihood_weight: 0
    model.cost_weight: 1
    model.select: [PSIM]
