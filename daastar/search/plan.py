"""The result of planning one path, by an exact or a learned planner."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(slots=True, eq=False)
class Plan:
    found: bool
    cells: np.ndarray  # (n, ndim) int64, each a move from the one before; empty when not found
    cost: float  # the sum of each move's length times the entered cell's cost; inf when not found
    expanded: int  # how many cells the search closed
    closed: np.ndarray | None = field(
        default=None, repr=False
    )  # with `trace=True`: (expanded, ndim), in order
