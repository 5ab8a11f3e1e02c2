"""What users pass as a map or a point, checked and brought into the one form that kernels take."""

import math
import operator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from daastar.errors import InputError
from daastar.search.compiled import kernel

MAX_CELLS = 2**28  # 16,384², or 645³; a search takes up to 18 bytes for each
MAX_SIDE = 2**20
MAX_COST = 1e250  # no path's cost can overflow
WHAT_IS_FREE = "True or a positive cost is free; False, 0 and inf are blocked"


NO_COSTS = np.empty(0, np.float32)


class Grid(NamedTuple):
    free: np.ndarray  # bool
    cost: np.ndarray | None = None  # float32 or float64, meaningful where free; None if they are all alike
    min_cost: float = 1.0  # over the free cells
    max_cost: float = 1.0
    unit: float = 1.0  # of all these: a uniform grid is searched as a mask, and the result scaled

    @property
    def flat_cost(self) -> np.ndarray:
        """As kernels take it: empty in place of None."""
        return NO_COSTS if self.cost is None else self.cost.ravel()


def plain(array: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """The array in the one layout that kernels are compiled for, copied only if need be."""
    return array if array.dtype == dtype and array.flags.carray else np.array(array, dtype, order="C")


def read_grid(grid: ArrayLike, batched: bool = False, copy: bool = False) -> Grid:
    """0, False and inf are blocked, and other values are costs. A grid of only 0 and 255 is a mask."""
    if hasattr(grid, "filled"):  # A masked array, such as a raster with no-data cells: those are blocked.
        grid = grid.filled(0)
    try:
        values = np.array(grid) if copy else np.asarray(grid)
    except ValueError:
        raise InputError("the map's rows must all have the same length") from None
    if values.dtype.kind not in "biuf":
        raise InputError(f"a map must be an array of booleans or real numbers, not of {values.dtype}")
    if values.ndim - batched not in (2, 3) or not values.size:
        raise InputError(
            f"a map must be a 2D or 3D array with at least one cell, not of shape {values.shape}"
        )
    if values.size > MAX_SIDE:
        check_size(values.shape[batched:])
    if values.dtype.kind == "b":
        return Grid(plain(values, np.bool_))
    cost = plain(
        values, np.float32 if values.itemsize <= (4 if values.dtype.kind == "f" else 2) else np.float64
    )
    free, extremes = np.empty(cost.shape, bool), np.empty(3, cost.dtype)
    extremes[0] = np.inf
    bits = np.int32 if cost.itemsize == 4 else np.int64
    if not _survey(cost.ravel().view(bits), free.ravel(), extremes.view(bits)):
        cell = _first(~(cost >= 0))
        raise InputError(f"the cost of cell {cell} is {values[cell]}, but {WHAT_IS_FREE}")
    min_cost, max_cost, greatest = extremes.tolist()
    if max_cost == 0 or min_cost == greatest == 255:
        return Grid(free)
    if not 1 / MAX_COST < max_cost < MAX_COST:
        cell = _first(cost == max_cost)
        raise InputError(f"the cost of cell {cell} is {max_cost}, too extreme to add up: use inf for a wall")
    return Grid(free, cost, min_cost, max_cost) if min_cost < max_cost else Grid(free, unit=max_cost)


@kernel
def _survey(bits: np.ndarray, free: np.ndarray, extremes: np.ndarray) -> bool:
    """Fill in `free` and `extremes`: the least and the greatest free cost, and the greatest value.
    False if there is a NaN or a negative cost.

    The floats come as integers, which order alike and let the loop vectorise. `extremes[0]` comes as inf.
    """
    integer = bits.dtype.type
    inf, zero, minus_zero = extremes[0], integer(0), integer(np.iinfo(bits.dtype).min)
    min_cost, max_cost, least, greatest = inf, zero, zero, zero
    for i in range(len(bits)):
        value = zero if bits[i] == minus_zero else bits[i]
        free[i] = is_free = (value > zero) & (value < inf)
        min_cost, max_cost = (
            min(min_cost, value if is_free else inf),
            max(max_cost, value if is_free else zero),
        )
        least, greatest = min(least, value), max(greatest, value)
    extremes[0], extremes[1], extremes[2] = min_cost, max_cost, greatest
    return least >= 0 and greatest <= inf


def check_size(shape: tuple[int, ...], name: str = "the map") -> None:
    if math.prod(shape) > MAX_CELLS or max(shape, default=0) > MAX_SIDE:
        limit = f"{MAX_CELLS:,} cells and {MAX_SIDE:,} to a side"
        raise InputError(f"{name} measures {size_text(shape)}, which is over the limit of {limit}")


def check_point(name: str, point: Any, free: np.ndarray) -> tuple[int, ...]:
    """`point` as a tuple of ints, provided that it is a free cell of the bool array `free`."""
    try:  # The usual case comes first, since it is a good part of a small query's time.
        cell = tuple(map(operator.index, point))
        if len(cell) == free.ndim and min(cell) >= 0 and free[cell]:
            return cell
    except (TypeError, IndexError, OverflowError):
        pass
    try:
        cell = tuple(map(int, point))
        whole = len(cell) == free.ndim and cell == tuple(point)
    except (TypeError, ValueError, OverflowError):
        whole = False
    if not whole:
        axes = "(row, col)" if free.ndim == 2 else "(z, row, col)"
        raise InputError(
            f"{name} must be {axes} in whole numbers on a {size_text(free.shape)} map, not {point!r}"
        )
    if not all(0 <= index < side for index, side in zip(cell, free.shape, strict=True)):
        raise InputError(f"{name} {cell} is outside the {size_text(free.shape)} map")
    if not free[cell]:
        if not free.any():
            raise InputError(f"the {size_text(free.shape)} map has no free cell ({WHAT_IS_FREE})")
        raise InputError(f"{name} {cell} is blocked on the {size_text(free.shape)} map ({WHAT_IS_FREE})")
    return cell


def flat_points(name: str, points: ArrayLike, free: np.ndarray) -> np.ndarray:
    """The flat indices of N points, each a free cell of its own map in the (N, ...) bool array `free`."""
    cells, shape = np.asarray(points), free.shape[1:]
    if cells.shape != (len(free), len(shape)) or cells.dtype.kind not in "iuf":
        raise InputError(
            f"{name} must be an array of numbers of shape {len(free), len(shape)}, not {cells.shape}"
        )
    inside = np.clip(np.nan_to_num(cells), 0, np.subtract(shape, 1)).astype(np.int64)
    for n in np.flatnonzero((inside != cells).any(axis=1) | ~free[np.arange(len(free)), *inside.T]):
        check_point(f"problem {n}: {name}", cells[n].tolist(), free[n])
    return np.ravel_multi_index(tuple(inside.T), shape)


def size_text(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape))


def _first(marked: np.ndarray) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(marked.argmax(), marked.shape)))
