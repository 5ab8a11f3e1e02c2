"""A tournament tree (Knuth, "The Art of Computer Programming", volume 3): the open list of DAA*.

Its leaves are the open cells' keys, and every node is the least key below it. Node 1 is the root, and nodes
`leaves` to `2 * leaves` are the leaves. Each operation walks the whole height of the tree, so unlike a heap's
it has no branch for the processor to guess, and leaves no stale key behind.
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
    """Take a leaf's key out of the tree."""
    node, least = np.uint64(leaf), EMPTY
    while node > _ROOT:
        tree[node], least = least, min(least, tree[node ^ _ROOT])
        node >>= _ROOT
    tree[node] = least


@kernel
def grow(tree: np.ndarray, leaves: int, to: int, vacant: np.ndarray, vacancies: int) -> int:
    """Widen a tree from `leaves` leaves to `to`.

    The new leaves, counted from the first leaf, join the `vacancies` that `vacant` lists. Returns their new
    number.
    """
    for place in range(to):
        tree[to + place] = tree[leaves + place] if place < leaves else EMPTY
    for node in range(to - 1, 0, -1):
        tree[node] = min(tree[2 * node], tree[2 * node + 1])
    for place in range(to - leaves):
        vacant[vacancies + place] = to - 1 - place
    return vacancies + to - leaves
