# The shipped `slices` planner. A climb is paid on entering a building, so each move has its own cost.
model:
  encoder: context
  widths: [16]
  passes: 2
  by_move: true
  turns: none
  route: cheapest
  trim: 0.2 # A route that has climbed crosses further roofs for nothing, which would make all roofs look cheap.
  tolerance: 0.1
  lr: 2.0e-2
data:
  batch_size: 48
trainer:
  default_root_dir: runs/slices
  max_epochs: 1
