# The DAA* paper's recipe for Aug-TMPD. configs/tables/aug-tmpd.yaml has its -path, -mask and -weight.
model:
  method: daa-mix
  encoder: transpath
  learn_scale: false
  probability_weight: 1
  lr: 1.0e-3
  optimizer: rmsprop
  schedule: constant
  select: [SPR, PSIM, Ep-authors]
data:
  batch_size: 64
  symmetries: false
trainer:
  default_root_dir: runs/paper/aug-tmpd
  max_epochs: 50
