"""The options that every reader of a world takes, and the limits on a world's size."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from daastar.errors import InputError
from daastar.geo.grid import Window, cells_over
from daastar.search.grid import MAX_CELLS, check_size
from daastar.world.voxels import check_altitude, check_metres, check_whole

MIN_CEILING = 50.0  # metres
MAX_OVERLAP = 32 * MAX_CELLS


@dataclass(frozen=True)
class WorldOptions:
    """The options of `load_world`, checked. None leaves a choice to the source."""

    window: tuple[int, ...] | None = None  # (row, col, height, width)
    layers: int | None = None
    layer_height: float | None = None
    ground_cell: tuple[float, ...] | None = None  # metres along row and col
    height_scale: float | None = None
    base: float | None = None
    terrain: Path | None = None

    @classmethod
    def checked(
        cls,
        window: Any = None,
        layers: Any = None,
        layer_height: Any = None,
        cell_size: Any = None,
        height_scale: Any = None,
        base: Any = None,
        terrain: str | Path | None = None,
    ) -> Self:
        """From users' values. Raises `InputError` for the first that is wrong."""
        if window is not None:
            window = check_whole("window", window, 4, 0, "(row, col, height, width) in whole numbers from 0")
        if layers is not None:
            (layers,) = check_whole("layers", [layers], 1, 1, "a whole number from 1")
        if isinstance(cell_size, tuple | list | np.ndarray) and len(cell_size) == 3:  # as a world has it
            layer_height, cell_size = cell_size[0] if layer_height is None else layer_height, cell_size[1:]
        if layer_height is not None:
            (layer_height,) = check_metres("layer_height", layer_height, 1)
        if height_scale is not None:
            (height_scale,) = check_metres("height_scale", height_scale, 1)
        if base is not None and terrain is not None:
            raise InputError("give base or terrain, not both: each says where layer 0 lies")
        ground_cell = None if cell_size is None else check_metres("cell_size", cell_size, 2)
        base = None if base is None else check_altitude("base", base)
        return cls(
            window, layers, layer_height, ground_cell, height_scale, base, Path(terrain) if terrain else None
        )

    def refuse(self, *names: str, kind: str) -> None:
        """Raise if one of these options was given, though it means nothing for this `kind` of file."""
        for name in names:
            if getattr(self, name) is not None:
                raise InputError(f"{name} does not apply to {kind}")

    def cell_size(self, own: tuple[float, ...] = (1.0, 1.0, 1.0)) -> tuple[float, float, float]:
        """Metres along z, row and col: those that were asked for, or else the source's `own`."""
        along_row, along_col = self.ground_cell or own[1:]
        return self.layer_height or own[0], along_row, along_col

    def crop(self, rows: int, cols: int) -> Window:
        """The window to read from a source of so many cells."""
        row, col, height, width = window = self.window or (0, 0, rows, cols)
        if not (height and width and row + height <= rows and col + width <= cols):
            raise InputError(
                f"the window (row, col, height, width) = {window} is empty or leaves the {rows} x {cols} map"
            )
        return row, col, height, width

    def layers_over(self, tallest: float) -> int:
        """The number of layers. By default there is a free one over a roof of `tallest` metres."""
        layer_height = self.layer_height or 1.0
        return self.layers or max(
            cells_over(tallest / layer_height) + 1, cells_over(MIN_CEILING / layer_height)
        )


def check_world_size(*shape: int) -> None:
    """Refuse a world of this shape if it is over the limit, before its memory is taken."""
    try:
        check_size(shape, "the world")
    except InputError as error:
        raise InputError(f"{error}; take a window, fewer layers or larger cells") from None


def check_overlap(cells: float) -> None:
    """Refuse shapes that span too many `cells` together, as a small file can, to draw in good time."""
    if cells > MAX_OVERLAP:
        raise InputError(
            f"its shapes span {cells:,.0f} cells together, which is over the limit of {MAX_OVERLAP:,}; "
            "take a window or larger cells"
        )
