# daa-soft in half a minute, on generated terrain and its paths alone.
model:
  widths: [24]
  turns: none
  route: cheapest
  tolerance: 0.1
data:
  symmetries: false
trainer:
  default_root_dir: runs/demo-terrain
  max_epochs: 10
  check_val_every_n_epoch: 10
