# SDD as the paper crops it. With --data.holdout SCENE it trains across scenes.
model:
  encoder: stacked # A crop is cut around its track, so the ends tell much of the route.
  widths: [16, 32, 48, 64]
  passes: 2
  tolerance: 0.1
  route: likeliest
data:
  batch_size: 32
  color_jitter: 0.2
trainer:
  default_root_dir: runs/sdd
  max_epochs: 16
  check_val_every_n_epoch: 16
