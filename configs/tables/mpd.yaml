# The five methods on MPD. The paper trains one model for each family: --parts families.
config: daa/mpd
seeds: [0, 1, 2]
paper: # Xu, "DAA*: Deep Angular A Star for Image-based Path Planning"
  astar: {SPR: 98.70, PSIM: 35.20, ASIM: 47.27}
  theta-star: {SPR: 98.70, PSIM: 38.00, ASIM: 53.84}
  neural-astar: {SPR: 91.19, PSIM: 44.26, ASIM: 54.93, Ep-authors: 44.10}
  random-walk: {SPR: 82.06, PSIM: 46.63, ASIM: 55.72, Ep-authors: 0.18}
  daa-min: {SPR: 91.56, PSIM: 45.22, ASIM: 55.53, Ep-authors: 53.43}
  daa-max: {SPR: 93.53, PSIM: 47.95, ASIM: 58.89, Ep-authors: 70.96}
  daa-mix: {SPR: 95.56, PSIM: 47.83, ASIM: 58.72, Ep-authors: 69.99}
