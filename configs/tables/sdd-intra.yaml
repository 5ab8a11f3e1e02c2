# The papers' five methods and daa-soft on SDD, tested on each scene's video0.
config: daa/sdd
methods:
  neural-astar: {model.method: neural-astar}
  random-walk: {model.method: random-walk}
  daa-min: {model.method: daa-min}
  daa-max: {model.method: daa-max}
  daa-mix: {model.method: daa-mix}
  daa-soft: {config: sdd}
paper: # Xu, "DAA*: Deep Angular A Star for Image-based Path Planning"
  neural-astar: {PSIM: 40.12, ASIM: 43.78, CD: 12.25}
  random-walk: {PSIM: 40.22, ASIM: 43.06, CD: 10.42}
  daa-min: {PSIM: 40.44, ASIM: 44.37, CD: 11.70}
  daa-max: {PSIM: 41.90, ASIM: 47.45, CD: 9.39}
  daa-mix: {PSIM: 42.12, ASIM: 47.82, CD: 9.03}
