"""The user's points, lengths and headings on a map, as cells."""

import math
from argparse import Namespace

import numpy as np

from daastar.errors import InputError
from daastar.maps.files import MapFile
from daastar.search.grid import PointError


class Units:
    """Reads the command's numbers in the unit that it names.

    Attributes:
        resolution: the metres to a cell, if the map has square cells of a known size.
    """

    def __init__(self, args: Namespace, source: MapFile) -> None:
        self._args, self._source, self.lonlat = args, source, args.lonlat
        self.resolution = source.resolution
        if args.lonlat and not source.geo:
            raise InputError(f"--lonlat needs a map with a place on the Earth, and {args.map} has none")
        if args.metres and not source.in_metres:
            raise InputError(
                f"--metres needs a ROS map.yaml or a raster in metres, and {args.map} is neither"
            )
        via = {f"via point {n}": point for n, point in enumerate(args.via or [], 1)}
        self._typed = {"start": args.start, **via, "goal": args.goal}

    def stops(self, ends: list[tuple[int, ...]] | None = None) -> list[tuple[int, ...]]:
        """The cells of the start, the via points and the goal. A scenario brings its own two `ends`."""
        start, goal = ends or (self._cell("start"), self._cell("goal"))
        return [start, *map(self._cell, list(self._typed)[1:-1]), goal]

    def _cell(self, name: str) -> tuple[int, ...]:
        numbers, ros, geo = self._typed[name], self._source.ros, self._source.geo
        if not (self._args.metres or self.lonlat):
            if not all(number.is_integer() for number in numbers):
                raise InputError(f"{name} takes whole numbers of cells{self._unit_hint()}")
            return tuple(map(int, numbers))
        if len(numbers) != 2:
            raise InputError(
                f"{name} takes {'LON LAT' if self.lonlat else 'X Y'}, not {len(numbers)} numbers"
            )
        if ros:
            try:
                return ros.to_cell(numbers)
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
        from daastar.geo import LONLAT

        assert geo
        crs = LONLAT if self.lonlat else None
        if not geo.contains(position := geo.to_cells(numbers, crs)):
            spans = "({:.8g}, {:.8g}) to ({:.8g}, {:.8g})".format(*geo.bounds(crs))
            raise InputError(f"{name} {tuple(numbers)} is outside the map, which spans {spans}")
        return tuple(np.floor(position + 0.5).astype(int).tolist())

    def length(self, name: str) -> float:
        """The cells of the option `name`, which is a length."""
        length, flag = getattr(self._args, name) or 0.0, f"--{name.replace('_', '-')}"
        if not 0 <= length < math.inf:
            raise InputError(f"{flag} must be a length, 0 or more, not {length:g}")
        if not length or self._args.cells or not (self._source.ros or self._source.geo):
            return length
        if not (self._args.metres or self.lonlat):
            raise InputError(
                f"{flag} {length:g} needs a unit on a map with a scale: add {self._unit()} or --cells"
            )
        if not self.resolution:
            raise InputError(f"{flag} in metres needs square cells; resample the raster, as gdalwarp does")
        return length / self.resolution

    def heading(self, name: str) -> float | None:
        """The option `name`, which is a yaw in the map's frame, as one on its grid."""
        if (yaw := getattr(self._args, name)) is None:
            return None
        if not abs(yaw) < 6.3:
            raise InputError(f"--{name.replace('_', '-')} is in radians, from -2π to 2π, not {yaw:g}")
        return yaw - self._source.yaw

    def explain(self, error: PointError) -> str:
        """Say why the robot cannot be at a point, in the user's unit, and with the likely cure."""
        args, source = self._args, self._source
        if (args.metres or self.lonlat) and self._typed.get(error.name):
            point = f"{error.name} {tuple(self._typed[error.name])}{' m' if args.metres else ''}"
            if error.cause == "too near":
                return f"{point} is too near {error.obstacle} for a radius of {args.radius:g} m"
            if error.cause == "kept out":
                return f"{point} is in a keep-out zone"
            unknown = "" if args.allow_unknown else ", or unknown without --allow-unknown"
            return f"{point} is blocked: its cell {f'is occupied{unknown}' if source.ros else 'has no data'}"
        if error.cause == "blocked" and args.map.suffix.lower() == ".npy":
            return f"{error}; a .npy is read as a grid, so invert an occupancy first"
        return f"{error}{'' if args.cells else self._unit_hint()}"

    def _unit(self) -> str:
        return "--metres" if self._source.in_metres else "--lonlat"

    def _unit_hint(self) -> str:
        if not (self._source.ros or self._source.geo):
            return ""
        return f"; for {'X Y in metres' if self._source.in_metres else 'LON LAT'}, add {self._unit()}"
