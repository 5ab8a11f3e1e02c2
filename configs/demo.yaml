# daa-dense in about a minute, on maps that it generates.
model:
  widths: [32, 48, 64]
data:
  generated: datasets/demo.h5
trainer:
  default_root_dir: runs/demo
  max_epochs: 16
  check_val_every_n_epoch: 4
