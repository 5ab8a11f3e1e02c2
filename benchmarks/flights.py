"""Random flights across Bilbao, checked apart from the planner; and the time of one across all of it.

python benchmarks/flights.py          # needs DAASTAR_SHARED

The check shares no code with daastar. It reads the exported files with json and pymavlink, walks each leg in
steps of 0.5 m, and measures every point against the rasters' own pixels.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rasterio
from pymavlink import mavwp
from pyproj import Transformer

from daastar import InputError
from daastar.flight import Ground, plan_flight

STEP = 0.5  # metres
FORMATS = ".geojson", ".plan", ".waypoints"
LIMITS = [(3, 10, 60), (2, 5, 30), (5, 20, 120), (3, 30, 40)]  # radius, least and greatest height, in turn
CORNERS = "-3.0066 43.3268", "-2.9662 43.2978"  # open ground in the north-west and the south-east


class Pixels:
    def __init__(self, file: Path) -> None:
        with rasterio.open(file) as raster:
            self.values, self.crs = raster.read(1).astype(float), raster.crs
            (self.dx, self.dy), self.west, self.north = raster.res, raster.bounds.left, raster.bounds.top

    def index(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return ((self.north - y) // self.dy).astype(int), ((x - self.west) // self.dx).astype(int)

    def at(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        rows, cols = self.index(x, y)
        return self.values[rows.clip(0, len(self.values) - 1), cols.clip(0, self.values.shape[1] - 1)]

    def standing_on(self, terrain: "Pixels") -> "Pixels":
        """Heights become altitudes, over the highest of the terrain under a pixel's corners."""
        rows, cols = np.indices(self.values.shape)
        x, y = self.west + cols * self.dx, self.north - rows * self.dy
        inside = 1e-5, 1 - 1e-5
        under = [terrain.at(x + a * self.dx, y - b * self.dy) for a in inside for b in inside]
        self.values = np.where(self.values > 0, self.values + np.max(under, axis=0), -np.inf)
        return self

    def clearance(self, points: np.ndarray, reach: float) -> float:
        """The least distance from (n, 3) points to a column, among those within `reach`."""
        (x, y, z), least = points.T, np.inf
        own_rows, own_cols = self.index(x, y)
        span = int(reach / min(self.dx, self.dy)) + 1
        for down, right in np.argwhere(np.ones((2 * span + 1,) * 2)) - span:
            rows = (own_rows + down).clip(0, len(self.values) - 1)
            cols = (own_cols + right).clip(0, self.values.shape[1] - 1)
            east = abs(x - self.west - (cols + 0.5) * self.dx) - self.dx / 2
            south = abs(self.north - y - (rows + 0.5) * self.dy) - self.dy / 2
            gaps = np.maximum([east, south, z - self.values[rows, cols]], 0)
            least = min(least, np.linalg.norm(gaps, axis=0).min())
        return least


class Checker:
    """Measures exported routes over a terrain, and rasters of heights above it, in one CRS of metres."""

    def __init__(self, terrain: Path, heights: list[Path]) -> None:
        self.terrain = Pixels(terrain)
        self.obstacles = [Pixels(file).standing_on(self.terrain) for file in heights]
        self.project = Transformer.from_crs("EPSG:4326", self.terrain.crs, always_xy=True).transform

    def measure(self, file: Path, radius: float) -> tuple[float, float, float]:
        """The route's least clearance, and its least and greatest height above the terrain."""
        route = read_route(file)
        assert (route[0, :2] == route[1, :2]).all() and (route[-1, :2] == route[-2, :2]).all()
        ends, cruise = np.vstack([self.walk(route[:2]), self.walk(route[-2:])]), self.walk(route[1:-1])
        feet = ends[[0, -1]]
        assert np.allclose(feet[:, 2], self.terrain.at(*feet.T[:2]), atol=0.01), "an end is off the ground"
        clearances = [pixels.clearance(np.vstack([ends, cruise]), radius) for pixels in self.obstacles]
        heights = cruise[:, 2] - self.terrain.at(*cruise.T[:2])
        return min([*clearances, self.terrain.clearance(cruise, radius)]), heights.min(), heights.max()

    def walk(self, route: np.ndarray) -> np.ndarray:
        """Points along the legs, taken as straight both in degrees and in the rasters' metres."""
        metres, points = self.in_metres(route), []
        for leg in range(len(route) - 1):
            count = int(np.linalg.norm(metres[leg + 1] - metres[leg]) / STEP) + 2
            points += [self.in_metres(np.linspace(*route[leg : leg + 2], count))]
            points += [np.linspace(*metres[leg : leg + 2], count)]
        return np.vstack(points)

    def in_metres(self, route: np.ndarray) -> np.ndarray:
        return np.column_stack([*self.project(route[:, 0], route[:, 1]), route[:, 2]])


def read_route(file: Path) -> np.ndarray:
    """(n, 3) longitude, latitude and altitude, as a GIS or a ground station finds them."""
    if file.suffix == ".geojson":
        return np.array(json.loads(file.read_text())["features"][0]["geometry"]["coordinates"])
    if file.suffix == ".plan":
        mission = json.loads(file.read_text())["mission"]
        home, items = mission["plannedHomePosition"], [item["params"][4:] for item in mission["items"]]
    else:
        loader = mavwp.MAVWPLoader()
        home, *items = ((item.x, item.y, item.z) for item in map(loader.wp, range(loader.load(str(file)))))
    return np.array([home, *np.add(items, (0, 0, home[2]))])[:, [1, 0, 2]]


def check_random_flights(terrain: Path, heights: list[Path], count: int, folder: Path) -> bool:
    ground, checker = Ground(terrain=terrain, above_ground=heights), Checker(terrain, heights)
    rng, (west, south, east, north) = np.random.default_rng(0), ground.bounds
    rows, refused, causes = [], 0, []
    while len(rows) < count:
        radius, low, high = LIMITS[len(rows) % len(LIMITS)]
        start, goal = rng.uniform((west, south), (east, north), (2, 2))
        began = time.process_time()
        try:
            flight = plan_flight(
                ground, start, goal, radius=radius, min_height=low, max_height=high, crs=None
            )
        except InputError:
            refused += 1
            continue
        if not flight.found:
            causes.append(flight.cause)
            continue
        seconds, spares = time.process_time() - began, []
        for suffix in FORMATS:
            flight.save(file := folder / f"route{suffix}")
            clearance, lowest, highest = checker.measure(file, radius)
            spares.append((clearance - radius, lowest - low, high - highest))
        rows.append((*np.min(spares, axis=0), len(flight.points) - 1, flight.length, seconds))
    spares, (legs, lengths, seconds) = np.array(rows)[:, :3], np.array(rows)[:, 3:].T
    breaches = np.count_nonzero((spares < 0).any(axis=1))
    print(f"{count} flights of {lengths.sum() / 1000:.0f} km in all, each in {len(FORMATS)} formats")
    print(f"pairs drawn again: {refused} with an end that breaks a limit, {len(causes)} with no route")
    print(*(f"  {cause}\n" for cause in causes), sep="", end="")
    print(f"flights with a breach: {breaches}")
    print("least to spare: {:.3f} m of clearance, {:.3f} m below, {:.3f} m above".format(*spares.min(axis=0)))
    for index, limits in enumerate(LIMITS):
        own_legs, own_seconds = legs[index :: len(LIMITS)], seconds[index :: len(LIMITS)]
        print(
            "radius {} m, {} to {} m:".format(*limits),
            f"median {np.median(own_legs):.0f} legs, at most {own_legs.max():.0f};",
            f"median {np.median(own_seconds):.2f} s of CPU, at most {own_seconds.max():.2f}",
        )
    return not breaches


def time_the_longest_flight(terrain: Path, heights: list[Path], folder: Path) -> None:
    """The whole command in a new process: first with an empty cache of kernels, as after an install."""
    options = f"--lonlat --start {CORNERS[0]} --goal {CORNERS[1]} --radius 3 --max-height 120".split()
    command = [sys.executable, "-m", "daastar", "plan", "--terrain", terrain, "--above-ground", *heights]
    command += [*options, "--geojson", folder / "route.geojson", "--mission", folder / "route.plan"]
    for state in "compiling its kernels", "with them compiled":
        began, used = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(command, check=True, env=os.environ | {"NUMBA_CACHE_DIR": str(folder / "kernels")})
        seconds, usage = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu = sum(usage[:2]) - sum(used[:2])
        print(f"corner to corner, {state}: {seconds:.1f} s, {cpu:.1f} s of CPU", flush=True)
    print(f"peak memory of the two: {usage.ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--flights", type=int, default=100, help="0 times the longest flight only")
    flights, city = parser.parse_args().flights, Path(os.environ["DAASTAR_SHARED"], "data/city")
    files = city / "bilbao_terrain.tif", [city / "bilbao_buildings.tif", city / "bilbao_trees.tif"]
    with tempfile.TemporaryDirectory() as scratch:
        time_the_longest_flight(*files, Path(scratch))
        raise SystemExit(bool(flights) and not check_random_flights(*files, flights, Path(scratch)))
