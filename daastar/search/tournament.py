"""DAA*'s open list: a tree whose leaves are the open cells' keys, and whose every node is the least below it.

Node 1 is the root, and nodes `leaves` to `2 * leaves` are the leaves. Each operation walks the whole height
of the tree, so unlike a heap's it has no branch for the processor to guess, and leaves no stale key behind.
"""

import numpy as np

from daastar.search.compiled import inlined, kernel

EMPTY = 2**63 - 1
_ROOT = np.uint64(1)


@inlined
def lower(tree: np.ndarray, leaf: int, key: int) -> None:
    """Give a leaf a key that is no greater than its last."""
    node = np.uint64(leaf)
    while node:
        tree[node] = min(tree[node], key)
        node >>= _ROOT


@inlined
def vacate(tree: np.ndarray, leaf: int) -> None:
    node, least = np.uint64(leaf), EMPTY
    while node > _ROOT:
        tree[node], least = least, min(least, tree[node ^ _ROOT])
        node >>= _ROOT
    tree[node] = least


@kernel
def grow(tree: np.ndarray, leaves: int, to: int, vacant: np.ndarray, vacancies: int) -> int:
    """Widen a tree of `leaves` leaves, and list the new ones in `vacant`, counted from the first leaf.
    Returns how many it then lists."""
    for place in range(to):
        tree[to + place] = tree[leaves + place] if place < leaves else EMPTY
    for node in range(to - 1, 0, -1):
        tree[node] = min(tree[2 * node], tree[2 * node + 1])
    for place in range(to - leaves):
        vacant[vacancies + place] = to - 1 - place
    return vacancies + to - leaves
