"""Bellman-Ford with a queue (Moore 1959), on a grid whose moves, not cells, are open or shut."""

import numpy as np

from daastar.search.compiled import kernel


@kernel
def bellman_ford(exits: np.ndarray, jumps: np.ndarray, lengths: np.ndarray, field: np.ndarray) -> None:
    """Spread a cost-to-go field from its finite nodes, which are the goals, in place.

    It suits moves of nearly equal length: a plain queue then takes few nodes twice, and beats a heap.

    Args:
        exits: For each flat node, bit k is set if move k is open. Every move must have its reverse.
        jumps: (k,): what each move adds to a node's index.
        lengths: (k,): each move's cost.
        field: Flat float64: the cost at each goal, and inf elsewhere.
    """
    waiting = field < np.inf
    queue, first, stop = np.empty(len(field) + 1, np.int32), 0, 0
    for node in np.flatnonzero(waiting):
        queue[stop], stop = node, stop + 1
    while first != stop:
        node, first = queue[first], (first + 1) * (first < len(field))
        waiting[node], here, open_moves = False, field[node], exits[node]
        for k in range(len(jumps)):
            if open_moves >> k & 1:
                other = np.uint32(node + jumps[k])
                if here + lengths[k] < field[other]:
                    field[other] = here + lengths[k]
                    if not waiting[other]:
                        waiting[other], queue[stop], stop = True, other, (stop + 1) * (stop < len(field))
