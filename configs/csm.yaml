# The shipped `csm` planner.
model:
  passes: 3
  aim: {SPR: 85, PSIM: 50, Ep: 33}
data:
  batch_size: 32
trainer:
  default_root_dir: runs/csm
  max_epochs: 100
  check_val_every_n_epoch: 20
