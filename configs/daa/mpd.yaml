# DAA*-mix on MPD, one model for all families. A few minutes on a CPU.
model:
  method: daa-mix
  learn_scale: false # a growing scale drowns the heuristic and the angle term
  search_lr: 1.0e-3
data:
  fresh_goals: false
  batch_size: 32
  max_validation: 2400
trainer:
  default_root_dir: runs/daa/mpd
  max_epochs: 32
  check_val_every_n_epoch: 4
