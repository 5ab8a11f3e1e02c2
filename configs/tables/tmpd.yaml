# The five methods on TMPD.
config: daa/tmpd
paper: # Xu, "DAA*: Deep Angular A Star for Image-based Path Planning"
  astar: {SPR: 94.70, PSIM: 29.40, ASIM: 54.07}
  theta-star: {SPR: 91.80, PSIM: 28.60, ASIM: 51.42}
  neural-astar: {SPR: 78.63, PSIM: 39.04, ASIM: 57.47, Ep-authors: 49.86}
  random-walk: {SPR: 78.30, PSIM: 43.08, ASIM: 61.16, Ep-authors: 9.51}
  daa-min: {SPR: 81.91, PSIM: 40.37, ASIM: 59.03, Ep-authors: 63.63}
  daa-max: {SPR: 80.13, PSIM: 40.42, ASIM: 58.93, Ep-authors: 84.03}
  daa-mix: {SPR: 88.59, PSIM: 43.86, ASIM: 63.29, Ep-authors: 78.90}
