"""Time 3DSIC, loading and least-energy search beside other tools, or fly a planner's ground tracks.

python benchmarks/worlds.py
python benchmarks/worlds.py --planner slices
"""

import argparse
import gc
import json
import os
import statistics
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import rasterio
from rasterio.features import rasterize

import daastar
from daastar.data.walks import trace
from daastar.world import DEFAULT_BETA, city, energy, load_world, slice_image

BILBAO = Path(os.environ["DAASTAR_SHARED"], "data/city/bilbao_buildings.tif")
BETA = np.array(DEFAULT_BETA, np.float32)
WALL_COST = 20  # of the hand-set cost map; the best of 5, 10, 20, 40, 80 and 160 on other generated cities


def cpu_seconds(job) -> float:
    """The median over about a third of a second, after a first call."""
    job()
    times = []
    while len(times) < 3 or (sum(times) < 0.3 and len(times) < 2000):
        began = time.process_time()
        job()
        times.append(time.process_time() - began)
    return statistics.median(times)


def compare(job: str, ours, peers: dict, agree=None) -> None:
    own = cpu_seconds(ours)
    cells = []
    for name, peer in peers.items():
        assert agree is None or agree(ours(), peer()), f"{job}: {name} gives another result"
        theirs = cpu_seconds(peer)
        cells.append(f"{name} {theirs * 1e3:.3g} ms ({theirs / own:.1f}x)")
    print(f"| {job} | {own * 1e3:.3g} ms | {'; '.join(cells)} |", flush=True)


def close(ours, theirs) -> bool:
    return np.allclose(ours[..., ::7, ::7], theirs[..., ::7, ::7], atol=1e-6)


def padded(occupancy):
    return np.pad(occupancy, [(2, 2), (0, 0), (0, 0)], constant_values=True)


def numpy_slice(occupancy, z):
    return np.tensordot(BETA, occupancy[z - 2 : z + 3], 1)


def numpy_slices(occupancy):
    layers = padded(occupancy).astype(np.float32)
    return np.einsum("zrck,k->zrc", np.lib.stride_tricks.sliding_window_view(layers, 5, axis=0), BETA)


def opencv_slices(occupancy):
    layers = padded(occupancy).view(np.uint8).reshape(len(occupancy) + 4, -1)
    return cv2.filter2D(layers, cv2.CV_32F, BETA[:, None])[2:-2].reshape(occupancy.shape)


def rasterio_world(window, layers):
    with rasterio.open(BILBAO) as raster:
        return np.arange(layers, dtype=np.int16)[:, None, None] < raster.read(1, window=window)


def write_footprints(file: Path, count: int) -> None:
    """Turned rectangles on a square kilometre, in metres."""
    rng, features = np.random.default_rng(0), []
    for _ in range(count):
        box = rng.uniform(1020, 1960, 2), rng.uniform(5, 16, 2), rng.uniform(0, 90)
        ring = cv2.boxPoints(box).astype(float)[[0, 1, 2, 3, 0]].round(3).tolist()
        geometry = {"type": "Polygon", "coordinates": [ring]}
        features.append(
            {"type": "Feature", "properties": {"height": rng.uniform(3, 49)}, "geometry": geometry}
        )
    file.write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def rasterio_footprints(file: Path):
    features = sorted(json.loads(file.read_text())["features"], key=lambda f: f["properties"]["height"])
    points = np.concatenate([feature["geometry"]["coordinates"][0] for feature in features])
    (west, south), (east, north) = points.min(axis=0) - 10, points.max(axis=0) + 10
    tops = rasterize(
        [(feature["geometry"], np.ceil(feature["properties"]["height"])) for feature in features],
        np.ceil([north - south, east - west]).astype(int).tolist(),
        transform=rasterio.Affine(1, 0, west, 0, -1, north),
        all_touched=True,
        dtype=np.uint8,
    )
    return np.arange(50, dtype=np.uint8)[:, None, None] < tops


def time_everything() -> None:
    import dijkstra3d

    cv2.setNumThreads(1)
    gc.disable()  # as in timeit, or a collection lands on whichever side happens to run
    small, large = city().occupancy, city((100, 1000, 1000)).occupancy
    for occupancy in small, large:
        size, one = " x ".join(map(str, occupancy.shape)), partial(daastar.compress, occupancy)
        compare(
            f"one slice of {size}", partial(one, 20), {"NumPy": partial(numpy_slice, occupancy, 20)}, close
        )
        peers = {"NumPy": partial(numpy_slices, occupancy), "OpenCV": partial(opencv_slices, occupancy)}
        compare(f"every slice of {size}", one, peers, close)

    for row, col, side, layers in (520, 67, 100, 50), (0, 0, 1000, 100):
        compare(
            f"load {layers} x {side} x {side} of Bilbao",
            partial(load_world, BILBAO, window=(row, col, side, side), layers=layers),
            {"rasterio and NumPy": partial(rasterio_world, ((row, row + side), (col, col + side)), layers)},
            np.array_equal,
        )
    with TemporaryDirectory() as scratch:
        write_footprints(file := Path(scratch, "town.geojson"), 5000)
        compare(
            "load 5,000 footprints",
            partial(load_world, file),
            {"rasterio and NumPy": partial(rasterio_footprints, file)},
            lambda ours, theirs: (ours.occupancy != theirs).mean() < 1e-3,
        )

    occupancy = load_world(BILBAO, window=(520, 67, 100, 100), layers=50).occupancy
    start, goal, free = (20, 0, 0), (20, 99, 99), np.asfortranarray(~occupancy)
    steps = {"connectivity": 6, "anisotropy": (2, 0.5, 0.5), "euclidean_metric": True}
    compare(
        "a route across the Bilbao window",
        lambda: energy.route(occupancy, start, goal).cells,
        {"dijkstra3d": partial(dijkstra3d.binary_dijkstra, free, start, goal, **steps)},
        lambda ours, theirs: energy.spent_on(ours) == energy.spent_on(theirs.astype(int)),
    )
    cost = np.where(free, np.float32(1), np.float32(np.inf))
    peers = {"dijkstra3d, with equal steps": partial(dijkstra3d.distance_field, cost, goal, connectivity=6)}
    compare("its cost-to-go field", partial(energy.cost_to_go, occupancy, goal), peers)
    print(f"a city takes {cpu_seconds(city) * 1e3:.2g} ms to generate")


def flights(draw_world, count: int, rng):
    """(occupancy, start, goal, least energy), with both ends on one layer and half a side apart."""
    while count:
        occupancy, z = draw_world(), rng.integers(5, 31)
        if 0.1 <= occupancy[z].mean() <= 0.9:
            free = np.argwhere(~occupancy[z])
            start, goal = ((z, *cell) for cell in free[rng.integers(len(free), size=2)])
            least = energy.route(occupancy, start, goal).cost
            if np.abs(np.subtract(start, goal)).sum() >= occupancy.shape[1] / 2 and least < np.inf:
                count -= 1
                yield occupancy, start, goal, least


def energy_over(track, occupancy, z) -> float:
    """The least energy of a flight that keeps over a ground track; inf if there is none."""
    if not len(track):
        return np.inf
    return energy.route(occupancy[:, None, *track.T], (z, 0, 0), (z, 0, len(track) - 1)).cost


def hand_set(image, start, goal, wall_cost=WALL_COST):
    return daastar.find_path(1 + wall_cost * (1 - image[..., 2] / 255) ** 2, start, goal, 4).cells


def fly_tracks(name: str, count: int, seed: int, generated_only: bool) -> None:
    planner, bilbao = daastar.Planner.load(name), load_world(BILBAO, layers=50).occupancy
    methods = {
        "straight line": lambda image, *ends: trace(np.array(ends), 4),
        "exact, on the current layer": lambda image, *ends: (
            daastar.find_path(image[..., 1] > 0, *ends, 4).cells
        ),
        "exact, on hand-set costs": hand_set,
        "learned": lambda image, *ends: planner.plan(image, *ends).cells,
    }

    def generated(side, rng):
        return city((50, side, side), rng).occupancy

    def real(side, rng):
        row, col = rng.integers(bilbao.shape[1] - side + 1, size=2)
        return np.ascontiguousarray(bilbao[:, row : row + side, col : col + side])

    print("| Slices | Track | Can be flown | Least energy | Within 10% | Mean excess | ms |")
    places = [
        ("generated", generated, 100),
        ("Bilbao", real, 100),
        ("Bilbao", real, 48),
        ("Bilbao", real, 200),
    ]
    for place, draw, side in places[: 1 if generated_only else None]:
        rng, excess, seconds = np.random.default_rng([seed, side]), [], []
        for occupancy, start, goal, least in flights(partial(draw, side, rng), count, rng):
            image = slice_image(occupancy, start[0])
            for plan in methods.values():
                began = time.process_time()
                track = plan(image, start[1:], goal[1:])
                seconds.append(time.process_time() - began)
                excess.append(energy_over(track, occupancy, start[0]) / least - 1)
        by_method = (np.reshape(values, (count, -1)).T for values in (excess, seconds))
        for method, over, taken in zip(methods, *by_method, strict=True):
            shares = (
                (over < np.inf).mean(),
                (over == 0).mean(),
                (over <= 0.1).mean(),
                over[over < np.inf].mean(),
            )
            cells = " | ".join(f"{100 * share:.1f}" for share in shares)
            print(f"| {place}, {side}² | {method} | {cells} | {np.median(taken) * 1e3:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--planner", metavar="NAME_OR_FILE", help="fly this planner's tracks")
    parser.add_argument("--flights", type=int, default=500, help="for each row")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--generated-only", action="store_true", help="leave out Bilbao, as when tuning")
    args = parser.parse_args()
    if args.planner:
        fly_tracks(args.planner, args.flights, args.seed, args.generated_only)
    else:
        time_everything()


if __name__ == "__main__":
    main()
