# The DAA* paper's recipe for SDD within scenes.
model:
  method: daa-mix
  encoder: unet
  backbone: vgg16_bn
  lr: 1.0e-3
  optimizer: rmsprop
  schedule: constant
  select: [PSIM, Hist]
data:
  batch_size: 64
  symmetries: false
trainer:
  default_root_dir: runs/paper/sdd-intra
  max_epochs: 150
