# Generated terrain, from its paths alone. Its textures blend across cells, so the network sees some context.
model:
  method: daa-soft
  encoder: context
  widths: [48]
  turns: none
  route: cheapest
data:
  batch_size: 64
  symmetries: false # a quarter turn makes streaks run the other way
trainer:
  default_root_dir: runs/terrain
  max_epochs: 20
  check_val_every_n_epoch: 20
