# DAA*-mix on SDD, sized for a CPU. With --data.holdout SCENE it trains across scenes.
model:
  method: daa-mix
  widths: [16, 32, 48, 64, 64]
  search_lr: 1.0e-3
  select: [PSIM]
data:
  batch_size: 32
  color_jitter: 0.2
trainer:
  default_root_dir: runs/daa/sdd
  max_epochs: 17
  check_val_every_n_epoch: 2
