"""A pairing heap (Fredman, Sedgewick, Sleator and Tarjan 1986): the open list of the exact searches.

A heap is the index of its root in an array of `ENTRY`, or `NONE` if it is empty, so many heaps can share one
array. The root has the least priority; ties go to the least heuristic, and then to the lowest cell. To
improve a cell, push it again, and skip its older entry when that comes up.
"""

import numpy as np

from daastar.search.compiled import inlined
from daastar.search.integers import widen

NONE = -1
CELL_BITS = 31
TIE_GRAIN = 4096  # Heuristics are compared to one part in this many of a cell.

# `tie` holds the heuristic above the cell's index, so that one comparison settles both.
ENTRY = np.dtype([("priority", "f8"), ("tie", "i8"), ("child", "i4"), ("sibling", "i4")])


@inlined
def cell_of(entries: np.ndarray, entry: int) -> int:
    return entries[np.uint32(entry)].tie & (2**CELL_BITS - 1)


@inlined
def _meld(entries: np.ndarray, one: int, other: int) -> int:
    """Join two heaps, and return the root."""
    a, b = entries[np.uint32(one)], entries[np.uint32(other)]
    first = (a.priority < b.priority) | ((a.priority == b.priority) & (a.tie < b.tie))
    root = one if first else other
    below = one + other - root
    entries[np.uint32(below)].sibling = entries[np.uint32(root)].child
    entries[np.uint32(root)].child = below
    return root


@inlined
def push(entries: np.ndarray, root: int, entry: int, priority: float, heuristic: float, cell: int) -> int:
    """Fill the unused `entry` and add it to the heap at `root`. Returns the new root."""
    new = entries[np.uint32(entry)]
    new.priority, new.tie, new.child = priority, int(heuristic * TIE_GRAIN) << CELL_BITS | cell, NONE
    return entry if root == NONE else _meld(entries, root, entry)


@inlined
def pop(entries: np.ndarray, root: int) -> int:
    """Take `root` off its heap, by two-pass pairing. Returns the new root."""
    child, pairs = widen(entries[np.uint32(root)].child), NONE
    while child != NONE:
        pair, other = child, widen(entries[np.uint32(child)].sibling)
        child = widen(NONE)
        if other != NONE:
            child = widen(entries[np.uint32(other)].sibling)
            pair = _meld(entries, pair, other)
        entries[np.uint32(pair)].sibling = pairs
        pairs = pair
    root = pairs
    if root != NONE:
        pairs = widen(entries[np.uint32(root)].sibling)
        while pairs != NONE:
            following = widen(entries[np.uint32(pairs)].sibling)
            root, pairs = _meld(entries, root, pairs), following
    return root
