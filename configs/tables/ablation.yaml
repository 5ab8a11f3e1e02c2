# What each part of the recipe adds. Run it with --split val --trainer.max_epochs 4.
config: mpd-quick
methods:
  the recipe: {}
  untuned: {model.aim: null}
  no angle term: {model.weights: {kappa: 0}}
  with the search loss: {model.path_weight: 1}
  with the search loss untuned: {model.path_weight: 1, model.aim: null}
  the search loss alone: {model.path_weight: 1, model.likelihood_weight: 0}
  one path as the target: {model.exact: false}
  the demonstrations alone: {data.fresh_goals: false}
  no symmetries: {data.symmetries: false}
  one U-Net: {model.passes: 1}
  the compact encoder: {model.encoder: compact, model.widths: [16, 32, 48, 64]}
  AdamW: {model.optimizer: adamw}
  no training: {trainer.limit_train_batches: 0}
