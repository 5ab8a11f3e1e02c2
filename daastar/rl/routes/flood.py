"""Cost-to-go fields with many goals, on a grid whose moves, not cells, are open or shut."""

import numpy as np

from daastar.search.compiled import kernel


@kernel
def flood(exits: np.ndarray, jumps: np.ndarray, lengths: np.ndarray, field: np.ndarray) -> None:
    """Spread the flat `field` from its finite nodes, in place.

    If bit k of a node's `exits` is set, a move of `lengths[k]` joins it to the node `jumps[k]` further on.
    Moves are of nearly equal length, so a plain queue, which takes some nodes twice, beats a heap.
    """
    waiting = field < np.inf
    ring, first, stop = np.empty(len(field) + 1, np.int32), 0, 0
    for node in np.flatnonzero(waiting):
        ring[stop], stop = node, stop + 1
    while first != stop:
        node, first = ring[first], (first + 1) * (first < len(field))
        waiting[node], here, open_moves = False, field[node], exits[node]
        for k in range(len(jumps)):
            if open_moves >> k & 1:
                other = np.uint32(node + jumps[k])
                if here + lengths[k] < field[other]:
                    field[other] = here + lengths[k]
                    if not waiting[other]:
                        waiting[other], ring[stop], stop = True, other, (stop + 1) * (stop < len(field))
