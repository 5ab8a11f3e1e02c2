# SDD, in the time that daa/sdd takes. With --data.holdout SCENE it trains across scenes.
model:
  widths: [16, 32, 48, 64]
  select: [PSIM]
  aim: {PSIM: 43, CD: 8}
data:
  batch_size: 32
  color_jitter: 0.2
trainer:
  default_root_dir: runs/sdd
  max_epochs: 12
  check_val_every_n_epoch: 12
