# DAA*-mix with the path probability loss, sized for a CPU and a small Aug-TMPD.
model:
  method: daa-mix
  widths: [16, 32, 48, 64, 64]
  scale: 10
  learn_scale: false
  probability_weight: 1
  search_lr: 1.0e-3
data:
  batch_size: 16
  max_validation: 1200
trainer:
  default_root_dir: runs/aug-tmpd
  max_steps: 7000
  val_check_interval: 1000
  check_val_every_n_epoch: null
