"""Slow and plain: the rules of a grid, written without any of the package's code."""

import heapq
import itertools
import math

import numpy as np


def is_legal(free, cell, target, neighbors, corner_cutting):
    move = [b - a for a, b in zip(cell, target, strict=True)]
    if max(map(abs, move)) != 1 or (neighbors in (4, 6) and sum(map(abs, move)) > 1):
        return False
    if not all(0 <= index < side for index, side in zip(target, free.shape, strict=True)):
        return False
    box = [target] if corner_cutting else itertools.product(*zip(cell, target, strict=True))
    return all(free[corner] for corner in box)


def costs_to_go(cost, goal, neighbors=None, corner_cutting=False, unit_steps=False):
    free, best = (cost > 0) & (cost < np.inf), np.full(cost.shape, np.inf)
    heap = [(0.0, tuple(goal))]
    while heap:
        spent, cell = heapq.heappop(heap)
        if best[cell] == np.inf:
            best[cell] = spent
            for other in itertools.product(*[(index - 1, index, index + 1) for index in cell]):
                if is_legal(free, cell, other, neighbors, corner_cutting):
                    length = 1 if unit_steps else math.dist(cell, other)
                    heapq.heappush(heap, (spent + length * float(cost[cell]), other))
    return best


def walk(cost, cells, start, goal, neighbors=None, corner_cutting=False):
    """The cost of `cells`, which must be a legal path from `start` to `goal`."""
    free, cells = (cost > 0) & (cost < np.inf), [tuple(cell) for cell in cells.tolist()]
    assert (cells[0], cells[-1]) == (tuple(start), tuple(goal))
    assert all(is_legal(free, a, b, neighbors, corner_cutting) for a, b in itertools.pairwise(cells))
    return sum(math.dist(a, b) * float(cost[b]) for a, b in itertools.pairwise(cells))


def random_mask(rng, shape, block=1, walls=0.35):
    coarse = rng.random([side // block + 1 for side in shape]) > rng.uniform(0, walls)
    free = coarse[np.ix_(*[np.arange(side) // block for side in shape])]
    free.flat[rng.integers(free.size)] = True
    return free


def random_cell(rng, free):
    return tuple(rng.choice(np.argwhere(free)).tolist())
