"""The (cell, heading) graph for SciPy's Dijkstra, written without any of the package's code."""

import itertools

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

MOVES = [(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)]
YAWS = np.radians([90, 45, 0, -45, -90, -135, 180, 135])


def move_costs(free, cost, diagonal=2**0.5, neighbors=8, corner_cutting=False):
    """(H, W, 8): the cost of each move from each cell; inf if it is illegal."""
    height, width = free.shape
    free, cost = np.pad(free, 1), np.pad(np.broadcast_to(cost, (8, height, width)), [(0, 0), (1, 1), (1, 1)])

    def shifted(array, row, col):
        return array[1 + row : 1 + row + height, 1 + col : 1 + col + width]

    moves = np.full((height, width, 8), np.inf)
    for k, (row, col) in enumerate(MOVES):
        legal = shifted(free, 0, 0) & shifted(free, row, col) & (neighbors == 8 or k % 2 == 0)
        if not corner_cutting:
            legal &= shifted(free, row, 0) & shifted(free, 0, col)
        moves[legal, k] = shifted(cost[k], row, col)[legal].astype(float) * (diagonal if k % 2 else 1)
    return moves


def turn_table(turn):
    return np.array([[turn[min((a - b) % 8, (b - a) % 8)] for b in range(8)] for a in range(8)], float)


def angles_to(yaw):
    return np.zeros(8) if yaw is None else np.abs(np.angle(np.exp(1j * (YAWS - yaw))))


def build_graph(moves, table):
    """State 8 * cell + k is about to make move k, which leads to all eight states of the next."""
    offsets = np.array([row * moves.shape[1] + col for row, col in MOVES], np.int32)
    legal = np.isfinite(moves.ravel())
    states = np.flatnonzero(legal).astype(np.int32)
    targets = 8 * (states // 8 + offsets[states % 8])[:, None] + np.arange(8, dtype=np.int32)
    weights = table[states % 8]
    weights += moves.ravel()[states, None]
    rows = np.append(0, 8 * legal.cumsum()).astype(np.int32)
    return csr_array((weights.ravel(), targets.ravel(), rows), shape=(moves.size, moves.size))


def least_cost(moves, table, stops, first=0.0, last=0.0):
    """Through `stops` in order. `first` and `last` are the costs of each first and each last move."""
    graph, width = build_graph(moves, table), moves.shape[1]
    facing = np.zeros(8) + first
    for (row, col), goal in itertools.pairwise(stops):
        costs = dijkstra(graph, indices=8 * (row * width + col) + np.arange(8))
        costs = (facing[:, None] + costs).min(axis=0).reshape(moves.shape)
        facing = costs[tuple(goal)]
    arrivals = np.full(8, np.inf)
    for k, move in enumerate(MOVES):
        row, col = np.subtract(stops[-1], move)
        if 0 <= row < len(moves) and 0 <= col < width:
            arrivals[k] = costs[row, col, k] + moves[row, col, k]
    return (arrivals + last).min()


def path_cost(moves, table, cells, first=0.0, last=0.0):
    made = np.array([MOVES.index(tuple(move)) for move in np.diff(cells, axis=0).tolist()])
    ends = (np.zeros(8) + first)[made[0]] + (np.zeros(8) + last)[made[-1]]
    return moves[*cells[:-1].T, made].sum() + table[made[:-1], made[1:]].sum() + ends
