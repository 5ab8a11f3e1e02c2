# The five methods on CSM.
config: daa/csm
paper: # Xu, "DAA*: Deep Angular A Star for Image-based Path Planning"
  astar: {SPR: 94.60, PSIM: 27.20, ASIM: 53.61}
  theta-star: {SPR: 93.67, PSIM: 27.30, ASIM: 51.53}
  neural-astar: {SPR: 73.83, PSIM: 38.64, ASIM: 56.85, Ep-authors: 30.92}
  random-walk: {SPR: 70.38, PSIM: 43.77, ASIM: 62.67, Ep-authors: 2.57}
  daa-min: {SPR: 80.16, PSIM: 42.96, ASIM: 62.14, Ep-authors: 44.70}
  daa-max: {SPR: 74.08, PSIM: 40.73, ASIM: 59.28, Ep-authors: 83.33}
  daa-mix: {SPR: 82.03, PSIM: 44.51, ASIM: 64.15, Ep-authors: 76.86}
