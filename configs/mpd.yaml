# DAA*-mix on MPD, one model for all families.
model:
  method: daa-mix
data:
  batch_size: 64
trainer:
  default_root_dir: runs/mpd
  max_epochs: 40
  check_val_every_n_epoch: 4
