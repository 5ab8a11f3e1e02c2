# Pokémon, from its paths alone. A tile tells its cost, so the network sees one cell at a time.
model:
  encoder: patch
  scale: 200 # The references are optimal, so the walks can be sharp from the start.
  min_cost: 0.5
  weight_decay: 0.3 # Most test maps hold tiles that training never shows.
  turns: none
  route: cheapest
data:
  batch_size: 25
  symmetries: false
trainer:
  default_root_dir: runs/pokemon
  max_epochs: 24
  check_val_every_n_epoch: 24
