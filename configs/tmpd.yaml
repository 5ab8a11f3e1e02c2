# The shipped `tmpd` planner.
model:
  passes: 3
  aim: {SPR: 89, PSIM: 50, Ep: 52}
data:
  batch_size: 32
trainer:
  default_root_dir: runs/tmpd
  max_epochs: 100
  check_val_every_n_epoch: 20
