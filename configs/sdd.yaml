# SDD, as crops or whole routes. With --data.holdout SCENE it trains across scenes.
model:
  method: daa-soft
  encoder: context
  widths: [16, 24, 32]
data:
  batch_size: 32
  color_jitter: 0.2
trainer:
  default_root_dir: runs/sdd
  max_epochs: 12
  check_val_every_n_epoch: 4
