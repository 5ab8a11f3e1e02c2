"""Cost-to-go fields from an exact or a learned planner, and the way down one. Maps here are all 3D."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from daastar.errors import InputError
from daastar.rl.geometry import Cell, is_free
from daastar.search.compiled import borrowing, inlined, kernel
from daastar.search.fields import compute_fields
from daastar.search.grid import Grid, read_grid
from daastar.search.lattice import Lattice, make_lattice
from daastar.world import slice_image

TIE = 1e-9  # costs that differ by this share are equal
LEAST_LEARNED_COST = 0.02  # or a track of zeros would have no direction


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
    def table(self) -> tuple[np.ndarray, np.ndarray, bool]:
        """As kernels take them: offsets, costs, and whether corners may be cut."""
        moves = self.lattice((3, 3, 3)).moves
        moves = moves[moves["length"] < np.inf]
        offsets = np.column_stack([moves["z"], moves["row"], moves["col"]]).astype(np.int64)
        return offsets, moves["length"].copy(), self.corner_cutting


def exact_field(grid: Grid, goal: Cell, moves: Moves) -> np.ndarray:
    shape = grid.free.shape
    dearest = grid.dearest * max(moves.level, moves.vertical)  # It must bound a move's cost.
    return compute_fields(
        grid._replace(dearest=dearest), moves.lattice(shape), [int(np.ravel_multi_index(goal, shape))]
    )


def learned_field(planner: Any, grid: Grid, start: Cell, goal: Cell, moves: Moves) -> np.ndarray:
    """The true cost of following a learned planner's costs to the goal.

    Its cost map ranks the ground cells. Routes go only down that ranking, at whichever altitudes cost least.
    """
    free = grid.free
    if grid.cost is not None:
        raise InputError("a learned planner guides on a map that is True where free, not on costs")
    binary = planner.channels == 1 and len(free) == 1
    image = free[0] if binary else slice_image(~free, max(start[0], goal[0]))
    costs = planner.cost_map(image, start[1:], goal[1:])
    ground = read_grid(((costs - costs.min() + LEAST_LEARNED_COST) * free.any(axis=0))[None])
    level = replace(moves, neighbors=4 if moves.neighbors in (4, 6) else 8, level=1, vertical=1)
    rank = exact_field(ground, (0, *goal[1:]), level)[0]
    field = np.full(free.shape, np.inf)
    field[goal] = 0
    order = np.argsort(rank, axis=None)[: np.isfinite(rank).sum()]
    offsets, lengths, cutting = level.table
    _sweep(free, field, rank, order, (offsets, lengths * moves.level, cutting), moves.vertical)
    return field


@inlined
def can_move(free: np.ndarray, cell: Cell, move: np.ndarray, corner_cutting: bool) -> bool:
    z, row, col = cell
    dz, drow, dcol = move[0], move[1], move[2]
    if not is_free(free, z + dz, row + drow, col + dcol):
        return False
    if corner_cutting or abs(dz) + abs(drow) + abs(dcol) < 2:
        return True
    for i in (0, dz):
        for j in (0, drow):
            for k in (0, dcol):
                if not is_free(free, z + i, row + j, col + k):
                    return False
    return True


@kernel
def allowed_moves(free: np.ndarray, cell: Cell, offsets: np.ndarray, corner_cutting: bool) -> np.ndarray:
    return np.array([can_move(free, cell, move, corner_cutting) for move in offsets])


@borrowing
def _total(
    free: np.ndarray, prices: np.ndarray, field: np.ndarray, cell: Cell, table: tuple, k: int
) -> float:
    offsets, lengths, corner_cutting = table
    if not can_move(free, cell, offsets[k], corner_cutting):
        return math.inf
    z, row, col = cell[0] + offsets[k, 0], cell[1] + offsets[k, 1], cell[2] + offsets[k, 2]
    price = prices[(z * free.shape[1] + row) * free.shape[2] + col] if len(prices) else 1.0
    return lengths[k] * price + field[z, row, col]


@kernel
def totals(free: np.ndarray, prices: np.ndarray, field: np.ndarray, cell: Cell, table: tuple) -> np.ndarray:
    """For each move, its own cost and the cost to go after it."""
    return np.array([_total(free, prices, field, cell, table, k) for k in range(len(table[0]))])


@kernel
def descend(
    free: np.ndarray, prices: np.ndarray, field: np.ndarray, cell: Cell, goal: Cell, table: tuple, limit: int
) -> tuple[np.ndarray, bool]:
    """Up to `limit` moves down the field, as (n, 3) cells from `cell` on; and whether they cost no more
    than the field promised. Of equally good moves it takes the one that ends nearest the goal."""
    offsets, route, kept = table[0], [cell], True
    while len(route) <= limit and cell != goal:
        least, nearest, best = math.inf, math.inf, cell
        for k in range(len(offsets)):
            total = _total(free, prices, field, cell, table, k)
            to = cell[0] + offsets[k, 0], cell[1] + offsets[k, 1], cell[2] + offsets[k, 2]
            if total < math.inf and field[to] < field[cell]:
                gap = (to[0] - goal[0]) ** 2 + (to[1] - goal[1]) ** 2 + (to[2] - goal[2]) ** 2
                if total < least * (1 - TIE) or (total <= least * (1 + TIE) and gap < nearest):
                    least, nearest, best = total, gap, to
        kept &= least <= field[cell] * (1 + TIE)
        if least == math.inf:
            break
        cell = best
        route.append(cell)
    return np.array(route), kept


@kernel
def _sweep(
    free: np.ndarray, field: np.ndarray, rank: np.ndarray, order: np.ndarray, table: tuple, vertical: float
) -> None:
    """The first pass goes down `rank` only. Later ones lead out of what it left as dead ends."""
    offsets, lengths, corner_cutting = table
    first, gained = True, True
    while gained:
        gained = first
        for ground in order:
            row, col = divmod(ground, free.shape[2])
            for z in range(len(free)):
                if not free[z, row, col] or field[z, row, col] < math.inf:
                    continue
                for k in range(len(offsets)):
                    if can_move(free, (z, row, col), offsets[k], corner_cutting):
                        to = row + offsets[k, 1], col + offsets[k, 2]
                        if rank[to] < rank[row, col] or not first:
                            field[z, row, col] = min(field[z, row, col], field[z, to[0], to[1]] + lengths[k])
                gained |= field[z, row, col] < math.inf
            for begin, stop, step in ((1, len(free), 1), (len(free) - 2, -1, -1)):
                for z in range(begin, stop, step):
                    if free[z, row, col]:
                        field[z, row, col] = min(field[z, row, col], field[z - step, row, col] + vertical)
        first = False
