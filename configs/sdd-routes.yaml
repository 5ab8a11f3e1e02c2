# SDD's whole routes on whole images. A network that saw shapes would learn so few images by heart.
model:
  method: daa-soft
  encoder: cover
  optimizer: adamw
  lr: 5.0e-3
  trim: 0.1
  tolerance: 0.1
  route: likeliest
data:
  batch_size: 24
trainer:
  default_root_dir: runs/sdd-routes
  max_epochs: 16
  check_val_every_n_epoch: 16
