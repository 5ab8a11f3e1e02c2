# All of MPD's families in under three minutes, tuned to pass the paper's SPR and PSIM.
model:
  widths: [32, 48, 64]
  aim: {SPR: 95.6, PSIM: 48, Ep: 44.1}
trainer:
  default_root_dir: runs/mpd-quick
  max_epochs: 16
  check_val_every_n_epoch: 16
