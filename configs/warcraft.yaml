# Warcraft, or the terrain stand-in of its size. It learns from the true costs that come with the maps.
model:
  widths: [48]
  passes: 1
  likelihood_weight: 0
  cost_weight: 1
  scale: 1.3 # The cheapest cell then costs over 1, so the search is A*.
  weights: {lam: 0.5, kappa: 0}
  select: [PSIM]
data:
  batch_size: 32
trainer:
  default_root_dir: runs/warcraft
  max_epochs: 24
  check_val_every_n_epoch: 24
