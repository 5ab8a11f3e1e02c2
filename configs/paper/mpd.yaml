# The DAA* paper's recipe for MPD. It trains on one family's file at a time.
model:
  method: daa-mix
  encoder: unet
  backbone: vgg16_bn
  lr: 1.0e-3
  optimizer: rmsprop
  schedule: constant
  select: [SPR, PSIM, Ep-authors]
data:
  fresh_goals: false
  batch_size: 64
  symmetries: false
trainer:
  default_root_dir: runs/paper/mpd
  max_epochs: 400
