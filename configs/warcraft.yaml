# Warcraft, from its paths alone. A tile tells its cost, so the network sees one cell at a time.
model:
  method: daa-soft
  encoder: patch
  lr: 2.0e-2
  turns: none
  route: cheapest
data:
  batch_size: 50
  symmetries: false
trainer:
  default_root_dir: runs/warcraft
  max_epochs: 36
  check_val_every_n_epoch: 36
