# SDD, in the time that daa/sdd takes. With --data.holdout SCENE it trains across scenes.
model:
  select: [PSIM]
  aim: {PSIM: 45, CD: 7}
data:
  batch_size: 32
  color_jitter: 0.2
trainer:
  default_root_dir: runs/sdd
  max_epochs: 13
  check_val_every_n_epoch: 13
