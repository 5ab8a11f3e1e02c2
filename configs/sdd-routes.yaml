# SDD's whole routes on whole images. A larger network would learn so few images by heart.
model:
  encoder: context
  widths: [16, 16]
  symmetric: true
  tolerance: 0.1
  route: likeliest
data:
  batch_size: 24
  color_jitter: 0.2
trainer:
  default_root_dir: runs/sdd-routes
  max_epochs: 24
  check_val_every_n_epoch: 24
