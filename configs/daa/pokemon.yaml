# DAA*-mix on Pokémon or the terrain stand-in of its size, sized for a CPU.
model:
  method: daa-mix
  widths: [16, 32, 48]
  search_lr: 1.0e-3
  search_share: 1 # on so small a grid, a quarter of the cells seldom reaches the goal
  select: [PSIM]
data:
  batch_size: 32
trainer:
  default_root_dir: runs/daa/pokemon
  max_epochs: 40
  check_val_every_n_epoch: 5
