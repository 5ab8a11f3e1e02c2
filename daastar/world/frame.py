"""Which part of a source becomes a world, and in what cells. Every reader takes these options."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from daastar.errors import InputError
from daastar.search.grid import MAX_CELLS, check_size
from daastar.world.voxels import check_metres, check_whole

LEAST_CEILING = 50.0  # metres
MAX_OVERLAP = 32 * MAX_CELLS
SLIVER = 1e-6  # cells; an overlap this thin comes from rounding


@dataclass(frozen=True)
class Frame:
    """The options of `load_world`. None leaves a choice to the source."""

    window: tuple[int, ...] | None = None  # (row, col, height, width)
    layers: int | None = None
    layer_height: float | None = None
    ground_cell: tuple[float, ...] | None = None  # metres along row and col

    @classmethod
    def checked(cls, window: Any, layers: Any, layer_height: Any, cell_size: Any) -> "Frame":
        if window is not None:
            window = check_whole("window", window, 4, 0, "(row, col, height, width) in whole numbers from 0")
        if layers is not None:
            (layers,) = check_whole("layers", [layers], 1, 1, "a whole number from 1")
        if isinstance(cell_size, tuple | list | np.ndarray) and len(cell_size) == 3:  # as a world has it
            layer_height, cell_size = cell_size[0] if layer_height is None else layer_height, cell_size[1:]
        if layer_height is not None:
            (layer_height,) = check_metres("layer_height", layer_height, 1)
        ground_cell = None if cell_size is None else check_metres("cell_size", cell_size, 2)
        return cls(window, layers, layer_height, ground_cell)

    def cell_size(self, own: tuple[float, ...] = (1.0, 1.0, 1.0)) -> tuple[float, float, float]:
        along_row, along_col = self.ground_cell or own[1:]
        return self.layer_height or own[0], along_row, along_col

    def crop(self, rows: int, cols: int) -> tuple[int, ...]:
        """The window on a source of so many cells."""
        row, col, height, width = window = self.window or (0, 0, rows, cols)
        if not (height and width and row + height <= rows and col + width <= cols):
            raise InputError(
                f"the window (row, col, height, width) = {window} is empty or leaves the {rows} x {cols} map"
            )
        return window

    def layers_over(self, tallest: float) -> int:
        """By default there is a free layer over a roof of `tallest` metres."""
        layer_height = self.layer_height or 1.0
        return self.layers or max(
            cells_over(tallest / layer_height) + 1, cells_over(LEAST_CEILING / layer_height)
        )


def cells_over(length: float) -> int:
    """How many cells it takes to cover a length that is measured in cells."""
    return math.ceil(length - SLIVER)


def check_world_size(*shape: int) -> None:
    try:
        check_size(shape, "the world")
    except InputError as error:
        raise InputError(f"{error}; take a window, fewer layers or larger cells") from None


def check_overlap(cells: float) -> None:
    """`cells` is the sum over all shapes. A small file could list the whole world so often as to hang."""
    if cells > MAX_OVERLAP:
        raise InputError(
            f"its shapes span {cells:,.0f} cells together, which is over the limit of {MAX_OVERLAP:,}; "
            "take a window or larger cells"
        )


def metres_per_degree(latitude: float) -> np.ndarray:
    """Of longitude and of latitude, on the WGS 84 ellipsoid."""
    equator, eccentricity_squared, angle = 6378137.0, 6.69437999014e-3, math.radians(latitude)
    squash = 1 - eccentricity_squared * math.sin(angle) ** 2
    radii = math.cos(angle) / squash**0.5, (1 - eccentricity_squared) / squash**1.5
    return np.radians(radii) * equator
