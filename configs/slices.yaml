# DAA*-mix on 3DSIC slices, sized for a CPU.
model:
  method: daa-mix
  widths: [16, 32, 48, 64, 64]
  select: [PSIM]
data:
  batch_size: 16
trainer:
  default_root_dir: runs/slices
  max_epochs: 3
