# The shipped `slices` planner.
model:
  scale: 8 # a wall is only dear, so the costs must outweigh the heuristic
  weights: {lam: 0.5}
  select: [PSIM]
data:
  batch_size: 24
trainer:
  default_root_dir: runs/slices
  max_epochs: 2
