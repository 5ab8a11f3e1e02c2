# The DAA* paper's recipe for Warcraft.
model:
  method: daa-mix
  encoder: cnn
  widths: [32, 64, 128]
  lr: 3.0e-4
  optimizer: rmsprop
  schedule: constant
  select: [PSIM, Hist]
data:
  batch_size: 64
  symmetries: false
trainer:
  default_root_dir: runs/paper/warcraft
  max_epochs: 100
