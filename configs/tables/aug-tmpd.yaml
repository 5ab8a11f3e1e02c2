# The DAA* losses on Aug-TMPD. Add TransPath's published weights with --checkpoint.
config: aug-tmpd
methods:
  daa: {}
  daa-path: {model.probability_weight: 0}
  daa-mask: {model.probability_mask: true}
  daa-weight: {model.path_weight: 10}
paper: # Xu, "DAA*: Deep Angular A Star for Image-based Path Planning"
  astar: {SPR: 99.08, PSIM: 52.61, ASIM: 52.96, Hist: 14.59}
  theta-star: {SPR: 99.65, PSIM: 51.76, ASIM: 65.18, Hist: 10.53}
  transpath (published): {SPR: 90.62, PSIM: 49.78, ASIM: 62.53, Hist: 1.83}
  daa: {SPR: 87.04, PSIM: 53.38, ASIM: 62.14, Hist: 1.68}
  daa-path: {SPR: 94.23, PSIM: 56.37, ASIM: 65.44, Hist: 4.02}
  daa-mask: {SPR: 96.04, PSIM: 54.91, ASIM: 65.87, Hist: 4.02}
  daa-weight: {SPR: 96.87, PSIM: 55.73, ASIM: 66.20, Hist: 3.66}
