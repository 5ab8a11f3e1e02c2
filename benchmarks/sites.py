"""Sites with default settings: the gap on held-out tracks, and the time and memory of the commands.

    DAASTAR_SHARED=... python benchmarks/sites.py [scale] [edinburgh] [sdd] [fishers]

It prints the figures of docs/sites.md. `scale` generates its data, and needs no shared folder.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from pathlib import Path

import cv2
import numpy as np

from daastar import geo
from daastar.metrics.measures import route_gap
from daastar.sites import SitePlanner

DATA = Path(os.environ.get("DAASTAR_SHARED", "."), "data").resolve()
VIDEOS = ("nexus", 1), ("hyang", 0), ("bookstore", 2), *(("deathCircle", n) for n in (0, 1, 3))
WEIGHTS = "run/model.safetensors"
SPACING = 4.0  # pixels between the points at which the gap is measured
NEIGHBOURS, POINTS = 15, 30  # of the yardstick: tracks in its median, and points along each

Tracks = list[np.ndarray]  # each (n, 3): x, y and the frame


def command(line: str, *arguments: object) -> float:
    """Run `daastar` as a user would, and return its time. The peak memory is at least this process's."""
    began = time.perf_counter()
    words = [sys.executable, "-m", "daastar", *line.split(), *map(str, arguments)]
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"daastar {line} failed")
    seconds, busy = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    print(
        f"  {line.split(' --')[0]}: {seconds:.1f} s ({busy:.1f} s of CPU), {usage.ru_maxrss / 2**20:.2f} GB"
    )
    return seconds


def train() -> float:
    return command("train --data.path site.h5 --trainer.default_root_dir run")


def print_scores() -> None:
    command(f"eval --data site.h5 --checkpoint {WEIGHTS} --markdown scores.md")
    print(Path("scores.md").read_text())


def read_tracks(file: Path, **wanted: object) -> Tracks:
    tracks = defaultdict(list)
    with file.open() as stream:
        for row in csv.DictReader(stream):
            if all(row[name] == str(value) for name, value in wanted.items()):
                tracks[row["track"]].append([float(row[name]) for name in ("x", "y", "frame")])
    return list(map(np.array, tracks.values()))


def mean_gap(tracks: Tracks, routes: Tracks) -> float:
    return float(np.mean([route_gap(a[:, :2], b, SPACING) for a, b in zip(tracks, routes, strict=True)]))


def nearest_tracks(known: Tracks, tracks: Tracks) -> Tracks:
    """A yardstick with no costs: the median bend of the known tracks whose ends lie nearest."""
    share = np.linspace(0, 1, POINTS)[:, None]

    def even(track: np.ndarray) -> np.ndarray:
        along = np.append(0, np.hypot(*np.diff(track[:, :2], axis=0).T).cumsum())
        return np.column_stack([np.interp(share[:, 0] * along[-1], along, axis) for axis in track.T[:2]])

    lines = np.array([even(track[::way]) for track in known for way in (1, -1)])
    bends = lines - lines[:, :1] * (1 - share) - lines[:, -1:] * share
    routes = []
    for ends in (track[[0, -1], :2] for track in tracks):
        nearest = np.square(lines[:, [0, -1]] - ends).sum(axis=(1, 2)).argsort()[:NEIGHBOURS]
        routes.append(np.median(bends[nearest], axis=0) + ends[0] * (1 - share) + ends[1] * share)
    return routes


def held_out(name: str, image: Path, tracks: Tracks, most: int | None = None) -> np.ndarray:
    """Every fifth track stays out of the site, and is scored whole: uncut, whatever its shape."""
    test, known = tracks[4::5], [track for number, track in enumerate(tracks) if number % 5 != 4]
    known = known[:: len(known) // most][:most] if most else known
    print(f"{name}: {len(known)} tracks to train and validate on, {len(test)} held out")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        rows = [f"{number},{x},{y},{frame}" for number, track in enumerate(known) for x, y, frame in track]
        Path("tracks.csv").write_text("\n".join(["track,x,y,frame", *rows]))
        command("data build tracks --source tracks.csv --out site.h5 --test 0 --image", image)
        train()
        planner, alone = (SitePlanner(WEIGHTS, image, elsewhere=elsewhere) for elsewhere in (False, True))
    ends, times, planned = [track[[0, -1], :2] for track in test], [], []
    for pair in ends:
        began = time.perf_counter()
        planned.append(planner.route(*pair).points())
        times.append(1000 * (time.perf_counter() - began))
    others = [alone.route(*pair).points() for pair in ends], nearest_tracks(known, test)
    straight = mean_gap(test, ends)
    ratios = np.array([mean_gap(test, routes) / straight for routes in (planned, *others)])
    print(f"  a straight line's gap: {straight:.1f} px; over that: {ratio_text(ratios)}")
    print(f"  a route: median {np.median(times[1:]):.1f} ms, slowest {max(times[1:]):.1f} ms")
    return ratios


def ratio_text(ratios: np.ndarray) -> str:
    return "planner {:.3f}, its network alone {:.3f}, nearest tracks {:.3f}".format(*ratios)


def edinburgh() -> None:
    table, image = DATA / "tracks/edinburgh/tracks.csv", DATA / "tracks/edinburgh/reference.jpg"
    print("Edinburgh, by the three commands with their own split")
    seconds = command("data build tracks --out site.h5 --source", table, "--image", image) + train()
    seconds += command(
        f"plan --checkpoint {WEIGHTS} --pixels --start 110 440 --goal 280 10 --json r.json", image
    )
    print(f"  together: {seconds:.1f} s")
    print_scores()
    held_out("Edinburgh", image, read_tracks(table))
    held_out("Edinburgh, few tracks", image, read_tracks(table), most=50)


def sdd() -> None:
    ratios = []
    with zipfile.ZipFile(DATA / "sdd/annotations.zip") as archive:
        for scene, video in VIDEOS:
            (name,) = (
                name for name in archive.namelist() if name.endswith(f"{scene}/video{video}/reference.jpg")
            )
            tracks = read_tracks(DATA / "sdd/whole_routes.csv", scene=scene, video=video)
            ratios.append(held_out(f"{scene} {video}", Path(archive.extract(name)).resolve(), tracks))
    print(f"SDD, the mean of the sites: {ratio_text(np.mean(ratios, axis=0))}")


def fishers() -> None:
    folder = DATA / "tracks/fisher"
    layers = [folder / f"{name}.tif" for name in ("elevation", "popden", "landuse")]
    print("The fishers, with one animal held out")
    sources = "--source", folder / "tracks.csv", "--image", *layers[:2], "--classes", layers[2]
    command("data build tracks --out site.h5", *sources)
    train()
    ends = "--metres --start 1778000 2412000 --goal 1785000 2402000"
    command(f"plan --checkpoint {WEIGHTS} {ends} --geojson route.geojson --cost-map cost.tif", *layers)
    line = json.loads(Path("route.geojson").read_text())["features"][0]["geometry"]["coordinates"]
    print(f"  a route of {len(line)} points, and costs of {geo.read_raster('cost.tif').grid.shape} pixels")
    print_scores()


def scale(side: int = 8000, count: int = 2000, points: int = 500) -> None:
    """The data is written by another process, since a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write_large_site, side, count, points).result()
    for source in ("tracks.csv", "walks"):
        print(f"{count * points:,} timed points in degrees as {source}, on a generated {side:,}² RGB GeoTIFF")
        command(f"data build tracks --source {source} --image ortho.tif --out {Path(source).stem}.h5")


def write_large_site(side: int, count: int, points: int) -> None:
    rng, grid = np.random.default_rng(0), geo.GeoGrid("EPSG:25830", 5e5, 479e4, 0.1, 0.1, side, side)
    bands = [cv2.resize(rng.integers(256, size=(1000, 1000), dtype=np.uint8), grid.shape) for _ in range(3)]
    geo.write_geotiff("ortho.tif", np.array(bands), grid)
    times = (np.datetime64("2024-05-01T10:00:00") + np.arange(points)).astype(str)
    Path("walks").mkdir()
    with Path("tracks.csv").open("w") as table:
        table.write("track,lon,lat,time\n")
        for number in range(count):
            pixels = np.linspace(*rng.uniform(0, side, (2, 2)), points) + rng.normal(
                0, 8, (points, 2)
            ).cumsum(0)
            fixes = list(zip(*grid.to_points(pixels, geo.LONLAT).round(7).T, times, strict=True))
            table.writelines(f"{number},{lon},{lat},{at}Z\n" for lon, lat, at in fixes)
            body = "".join(
                f'<trkpt lat="{lat}" lon="{lon}"><time>{at}Z</time></trkpt>' for lon, lat, at in fixes
            )
            Path(f"walks/{number}.gpx").write_text(f"<gpx><trk><trkseg>{body}</trkseg></trk></gpx>")


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (scale, edinburgh, sdd, fishers)
    }  # `scale` first, while this process is small
    for chosen in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            parts[chosen]()
