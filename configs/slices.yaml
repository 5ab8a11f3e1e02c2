# The shipped `slices` planner. A climb is paid on entering a building, so each move has its own cost.
model:
  method: daa-soft
  encoder: context
  widths: [16]
  passes: 2
  by_move: true
  turns: none
  route: cheapest
data:
  batch_size: 48
trainer:
  default_root_dir: runs/slices
  max_epochs: 2
