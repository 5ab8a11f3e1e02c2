"""Generated binary maps of walls with gaps, traps and blocks, on which plain A* wastes most of its search."""

from collections.abc import Iterator

import numpy as np

from daastar.data.build.sampling import Counts, labelled
from daastar.data.formats.store import Block
from daastar.errors import InputError

MIN_SIZE, MAX_SIZE = 12, 1024


def mazes(counts: Counts, size: int = 32, seed: int = 0) -> Iterator[Block]:
    if not MIN_SIZE <= size <= MAX_SIZE:
        raise InputError(f"the size must be from {MIN_SIZE} to {MAX_SIZE} cells, not {size}")
    return labelled("generated-mazes", lambda split, number, rng: draw_maze(size, rng), counts, seed)


def draw_maze(size: int, rng: np.random.Generator) -> np.ndarray:
    free = np.ones((size, size), bool)
    for add, most in ((_add_block, 5), (_add_trap, 2)):
        for _ in range(rng.integers(most + 1)):
            add(np.rot90(free, int(rng.integers(4))), rng)
    walls = rng.integers(1, 3)
    for number in range(walls):
        _add_wall(free, (number + rng.uniform(0.7, 1.3)) / (walls + 1), rng)
    return np.ascontiguousarray(np.rot90(free, int(rng.integers(4))))


def _add_block(free: np.ndarray, rng: np.random.Generator) -> None:
    row, col = rng.integers(len(free), size=2)
    height, width = rng.integers(2, len(free) // 6 + 2, size=2)
    free[row : row + height, col : col + width] = False


def _add_trap(free: np.ndarray, rng: np.random.Generator) -> None:
    """Three sides of a box."""
    height, width = rng.integers(len(free) // 4, len(free) // 2, size=2)
    row, col = rng.integers(len(free) - height), rng.integers(len(free) - width)
    box, side = free[row : row + height, col : col + width], _thickness(free)
    box[:side] = box[:, :side] = box[:, -side:] = False


def _add_wall(free: np.ndarray, position: float, rng: np.random.Generator) -> None:
    """A wall from side to side, with one gap that is clear on both faces."""
    side = _thickness(free)
    row, gap = int(position * len(free)), rng.integers(len(free) - side)
    free[row : row + side] = False
    free[max(row - side, 0) : row + 2 * side, gap : gap + side + 1] = True


def _thickness(free: np.ndarray) -> int:
    """Two cells at the usual size: a diagonal move cannot slip through where two walls meet."""
    return max(1, len(free) // 16)
