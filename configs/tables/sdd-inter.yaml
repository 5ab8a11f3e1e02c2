# The papers' five methods and daa-soft on SDD, with each scene left out in turn.
config: daa/sdd
parts: folds
methods:
  neural-astar: {model.method: neural-astar}
  random-walk: {model.method: random-walk}
  daa-min: {model.method: daa-min}
  daa-max: {model.method: daa-max}
  daa-mix: {model.method: daa-mix}
  daa-soft: {config: sdd}
paper: # Xu, "DAA*: Deep Angular A Star for Image-based Path Planning"
  neural-astar: {PSIM: 35.52, ASIM: 43.52, CD: 23.42}
  random-walk: {PSIM: 36.67, ASIM: 44.96, CD: 19.86}
  daa-min: {PSIM: 35.71, ASIM: 44.50, CD: 22.47}
  daa-max: {PSIM: 38.65, ASIM: 49.51, CD: 18.92}
  daa-mix: {PSIM: 38.78, ASIM: 49.77, CD: 19.67}
