"""Cost-to-go fields from an exact or a learned planner. Maps here are all 3D."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from daastar.errors import InputError
from daastar.search.compiled import borrowing, kernel
from daastar.search.descent import MoveTable, can_move, cost_via
from daastar.search.fields import compute_fields
from daastar.search.grid import Grid, read_grid
from daastar.search.lattice import Lattice, make_lattice
from daastar.search.sight import Cell
from daastar.world import slice_image

MIN_LEARNED_COST = 0.02  # or a track of zeros would have no direction


@dataclass(frozen=True)
class Moves:
    """The moves that a planner may take, and what they cost."""

    neighbors: int  # 4 or 8 in one layer; 6 or 26; or 10, which are 8 level ones, up and down
    level: float = 1.0
    vertical: float = 1.0
    corner_cutting: bool = False

    def lattice(self, shape: tuple[int, ...]) -> Lattice:
        every = 26 if self.neighbors == 10 else self.neighbors
        lattice = make_lattice(shape[1:] if every in (4, 8) else shape, every, self.corner_cutting)
        moves = lattice.moves.copy()
        slanted = (moves["z"] != 0) & (moves["length"] > 1)
        moves["length"] *= np.where(moves["z"], self.vertical, self.level)
        if self.neighbors == 10:
            moves["length"][slanted] = np.inf
        return lattice._replace(moves=moves)

    @cached_property
    def table(self) -> MoveTable:
        """As kernels take them: offsets, costs, and whether corners may be cut."""
        moves = self.lattice((3, 3, 3)).moves
        moves = moves[moves["length"] < np.inf]
        offsets = np.column_stack([moves["z"], moves["row"], moves["col"]]).astype(np.int64)
        return offsets, moves["length"].copy(), self.corner_cutting


def exact_field(grid: Grid, goal: Cell, moves: Moves) -> np.ndarray:
    """Compute the least cost from every cell to `goal`."""
    shape = grid.free.shape
    max_cost = grid.max_cost * max(moves.level, moves.vertical)  # It must bound a move's cost.
    return compute_fields(
        grid._replace(max_cost=max_cost), moves.lattice(shape), [int(np.ravel_multi_index(goal, shape))]
    )


def learned_field(planner: Any, grid: Grid, start: Cell, goal: Cell, moves: Moves) -> np.ndarray:
    """Compute the true cost of following a learned planner's costs to the goal.

    The cost to go on its cost map ranks the ground cells. Routes go only down that ranking, at whichever
    altitudes cost least.
    """
    free = grid.free
    if grid.cost is not None:
        raise InputError("a learned planner guides on a map that is True where free, not on costs")
    binary = planner.binary and len(free) == 1
    image = free[0] if binary else slice_image(~free, max(start[0], goal[0]))
    costs = planner.cost_map(image, start[1:], goal[1:])
    if (turn := planner.turn) is None:  # DAA*'s costs only compare cells.
        costs = costs - costs.min() + MIN_LEARNED_COST
    else:  # Those of `daa-soft` are what a straight move really costs.
        costs = np.maximum(costs + turn[0], MIN_LEARNED_COST)
    ground = read_grid((costs * free.any(axis=0))[None])
    level = replace(moves, neighbors=4 if moves.neighbors in (4, 6) else 8, level=1, vertical=1)
    rank = exact_field(ground, (0, *goal[1:]), level)[0]
    field = np.full(free.shape, np.inf)
    field[goal] = 0
    order = np.argsort(rank, axis=None)[: np.isfinite(rank).sum()]
    offsets, lengths, cutting = level.table
    _relax_in_order(free, field, rank, order, (offsets, lengths * moves.level, cutting), moves.vertical)
    return field


@kernel
def allowed_moves(free: np.ndarray, cell: Cell, offsets: np.ndarray, corner_cutting: bool) -> np.ndarray:
    """Which of the (k, 3) moves from `cell` are not blocked."""
    return np.array([can_move(free, cell, move, corner_cutting) for move in offsets])


@kernel
def action_costs(
    free: np.ndarray, cost: np.ndarray, field: np.ndarray, cell: Cell, table: MoveTable
) -> np.ndarray:
    """For each move, its own cost and the cost to go after it."""
    return np.array([cost_via(free, cost, field, cell, table, k) for k in range(len(table[0]))])


@borrowing
def _relax_in_order(
    free: np.ndarray,
    field: np.ndarray,
    rank: np.ndarray,
    order: np.ndarray,
    table: MoveTable,
    vertical: float,
) -> None:
    """Find the shortest paths of an acyclic graph, by relaxing its cells in topological `order`.

    The graph's level moves are those that go down `rank` (Cormen et al., "Introduction to Algorithms"). Later
    passes allow any move, to lead out of the dead ends that the first has left.
    """
    offsets, lengths, corner_cutting = table
    first, gained = True, True
    while gained:
        gained = first
        for ground in order:
            row, col = divmod(ground, free.shape[2])
            downhill = 0
            for k in range(len(offsets)):
                to = row + offsets[k, 1], col + offsets[k, 2]
                if 0 <= to[0] < rank.shape[0] and 0 <= to[1] < rank.shape[1]:
                    downhill |= (rank[to] < rank[row, col] or not first) << k
            for z in range(len(free)):
                if not free[z, row, col] or field[z, row, col] < math.inf:
                    continue
                for k in range(len(offsets)):
                    if downhill >> k & 1 and can_move(free, (z, row, col), offsets[k], corner_cutting):
                        after = field[z, row + offsets[k, 1], col + offsets[k, 2]]
                        field[z, row, col] = min(field[z, row, col], after + lengths[k])
                gained |= field[z, row, col] < math.inf
            for begin, stop, step in ((1, len(free), 1), (len(free) - 2, -1, -1)):
                for z in range(begin, stop, step):
                    if free[z, row, col]:
                        field[z, row, col] = min(field[z, row, col], field[z - step, row, col] + vertical)
        first = False
