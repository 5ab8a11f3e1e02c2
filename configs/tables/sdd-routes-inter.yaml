# SDD's whole routes, with each scene left out in turn.
config: sdd-routes
parts: folds
methods:
  daa-soft: {}
