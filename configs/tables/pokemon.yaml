# The papers' five methods and daa-soft on Pokémon, or on the terrain stand-in of its size.
config: daa/pokemon
methods:
  neural-astar: {model.method: neural-astar}
  random-walk: {model.method: random-walk}
  daa-min: {model.method: daa-min}
  daa-max: {model.method: daa-max}
  daa-mix: {model.method: daa-mix}
  daa-soft: {config: pokemon}
paper: # Xu, "DAA*: Deep Angular A Star for Image-based Path Planning"
  neural-astar: {SPR: 67.53, PSIM: 68.84, ASIM: 55.07, CD: 4.94}
  random-walk: {SPR: 52.98, PSIM: 63.60, ASIM: 43.77, CD: 5.19}
  daa-min: {SPR: 81.25, PSIM: 72.45, ASIM: 61.34, CD: 4.81}
  daa-max: {SPR: 78.00, PSIM: 71.11, ASIM: 58.45, CD: 4.82}
  daa-mix: {SPR: 84.70, PSIM: 71.49, ASIM: 60.02, CD: 5.18}
