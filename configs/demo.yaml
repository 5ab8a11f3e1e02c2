# DAA*-mix in about a minute, on maps that it generates.
model:
  method: daa-mix
  learn_scale: false
  search_lr: 1.0e-3
data:
  generated: datasets/demo.h5
  batch_size: 32
trainer:
  default_root_dir: runs/demo
  max_epochs: 16
  check_val_every_n_epoch: 4
