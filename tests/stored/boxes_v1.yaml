version: 1
size: [10, 20, 30] # metres along z, row and col
cell_size: [1, 2, 2]
boxes:
  - [[0, 2, 4], [6, 8, 10]]
  - [4, 12, 0, 5, 14, 30] # a bridge
