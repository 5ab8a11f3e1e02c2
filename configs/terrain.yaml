# Generated terrain, from its paths alone. Its textures blend across cells, so the network sees some context.
model:
  encoder: context
  widths: [48]
  symmetric: true
  turns: none
  route: cheapest
data:
  batch_size: 128
trainer:
  default_root_dir: runs/terrain
  max_epochs: 200
  check_val_every_n_epoch: 200
