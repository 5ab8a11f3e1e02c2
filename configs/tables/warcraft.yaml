# The papers' five methods and daa-soft on Warcraft, or on the terrain stand-in of its size.
config: daa/warcraft
methods:
  neural-astar: {model.method: neural-astar}
  random-walk: {model.method: random-walk}
  daa-min: {model.method: daa-min}
  daa-max: {model.method: daa-max}
  daa-mix: {model.method: daa-mix}
  daa-soft: {config: warcraft}
paper: # Xu, "DAA*: Deep Angular A Star for Image-based Path Planning"
  neural-astar: {SPR: 81.03, PSIM: 70.65, ASIM: 51.05, CD: 2.85}
  random-walk: {SPR: 72.68, PSIM: 67.95, ASIM: 45.09, CD: 2.94}
  daa-min: {SPR: 86.55, PSIM: 76.71, ASIM: 62.68, CD: 2.29}
  daa-max: {SPR: 86.83, PSIM: 75.27, ASIM: 60.16, CD: 2.47}
  daa-mix: {SPR: 89.30, PSIM: 75.17, ASIM: 60.35, CD: 2.53}
