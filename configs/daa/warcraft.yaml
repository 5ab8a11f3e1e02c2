# DAA*-mix on Warcraft or the terrain stand-in of its size, sized for a CPU.
model:
  method: daa-mix
  widths: [32, 48, 64]
  search_lr: 1.0e-3
  search_share: 1 # on so small a grid, a quarter of the cells seldom reaches the goal
  select: [PSIM]
data:
  batch_size: 32
trainer:
  default_root_dir: runs/daa/warcraft
  max_epochs: 45
  check_val_every_n_epoch: 5
