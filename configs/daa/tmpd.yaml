# DAA*-mix on TMPD, sized for a CPU.
model:
  method: daa-mix
  widths: [16, 32, 48, 64, 64]
  learn_scale: false
  search_lr: 1.0e-3
data:
  fresh_goals: false
  batch_size: 16
  max_validation: 1200
trainer:
  default_root_dir: runs/daa/tmpd
  max_epochs: 35
  check_val_every_n_epoch: 5
