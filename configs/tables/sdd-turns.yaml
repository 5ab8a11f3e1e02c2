# What the angle term is worth on SDD's whole routes. benchmarks/sdd_routes.py gives the gaps in pixels.
config: sdd-routes
seeds: [0, 1, 2]
methods:
  none: {model.turns: none}
  linear: {model.turns: linear}
  free: {model.turns: free}
