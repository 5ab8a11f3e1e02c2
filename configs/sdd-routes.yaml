# SDD's whole routes on whole images. So few images need a small network.
model:
  method: daa-soft
  encoder: context
  widths: [16, 16]
  optimizer: adamw
  lr: 3.0e-3
  trim: 0.1
  tolerance: 0.1
  route: likeliest
data:
  batch_size: 24
  color_jitter: 0.2
trainer:
  default_root_dir: runs/sdd-routes
  max_epochs: 16
  check_val_every_n_epoch: 16
