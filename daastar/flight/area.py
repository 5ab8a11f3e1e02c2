"""The ground around a flight as rasters in memory."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from daastar.geo.grid import Bounds
from daastar.geo.rasters import Raster


class Obstacles(NamedTuple):
    """What one file puts in a flight's way."""

    name: str
    tops: Raster  # altitudes; inf blocks all, and -inf is nothing
    standing: np.ndarray  # bool like the tops: where they rise over the ground by more than noise
    keep_out: bool = False


@dataclass(frozen=True, eq=False)
class Area:
    """Rasters in the ground's CRS, each on its own grid.

    Planning is in metres: (x, y) of the CRS times `scale`, and the altitude.

    Attributes:
        bounds: Of the ground that is known, in the CRS.
        scale: The metres in one unit of x and of y.
        name: The file of `earth`, for messages.
        earth: The altitudes on which a flight starts and ends, with inf for no data.
        is_bare: Whether that is the terrain. If not, it is a surface model over a terrain that is unknown.
        obstacles: All else.
    """

    bounds: Bounds
    scale: np.ndarray
    name: str
    earth: Raster
    is_bare: bool
    obstacles: list[Obstacles]

    @cached_property
    def corners(self) -> np.ndarray:
        """(2, 2): the south-west and the north-east one, in metres."""
        return np.reshape(self.bounds, (2, 2)) * self.scale

    def in_metres(self, raster: Raster) -> Raster:
        """The same pixels, with their place in metres."""
        (values, grid), (along_x, along_y) = raster, self.scale.tolist()
        place = {"west": grid.west * along_x, "dx": grid.dx * along_x, "north": grid.north * along_y}
        return Raster(values, replace(grid, crs=None, dy=grid.dy * along_y, **place))

    def earth_at(self, points: np.ndarray) -> np.ndarray:
        """The altitude of the pixel of `earth` under each of (..., 2) points in metres."""
        return self._sample(self.earth, points)

    def top_at(self, points: np.ndarray) -> np.ndarray:
        """The altitude of the highest thing at each of (..., 2) points in metres, keep-out zones aside."""
        rasters = [self.earth, *(each.tops for each in self.obstacles if not each.keep_out)]
        return np.max([self._sample(raster, points) for raster in rasters], axis=0)

    def kept_out_at(self, points: np.ndarray) -> np.ndarray:
        """Whether each of (..., 2) points in metres lies in a keep-out zone."""
        inside = [self._sample(each.tops, points) == np.inf for each in self.obstacles if each.keep_out]
        return np.any([np.zeros(points.shape[:-1], bool), *inside], axis=0)

    def _sample(self, raster: Raster, points: np.ndarray) -> np.ndarray:
        """-inf off the raster."""
        cells = raster.grid.to_cells(points / self.scale)
        rows, cols = np.moveaxis(
            np.floor(cells + 0.5).clip(0, np.subtract(raster.grid.shape, 1)).astype(int), -1, 0
        )
        return np.where(raster.grid.contains(cells), raster.values[0, rows, cols], -np.inf).astype(float)
