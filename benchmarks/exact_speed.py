"""`find_path` beside pyastar2d, tcod and dijkstra3d, in one run. Needs the `bench` extra and DAASTAR_SHARED.

python benchmarks/exact_speed.py [masks] [weighted] [voxels] [fields] [prepared] [threads] [command]

`find_path` gets a plain array in every call, and checks it. Each peer gets the array or graph it prefers,
built beforehand. The contenders take turns, and a figure is the mean over the queries in the best round.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import dijkstra3d
import numpy as np
import pyastar2d
import tcod.path
from PIL import Image

from daastar import PreparedMap, find_path, load_map
from daastar.maps.movingai import read_scenarios

DATA = Path(os.environ["DAASTAR_SHARED"], "data")
CITIES = ("Paris_1_256", "Shanghai_0_512", "Berlin_0_1024")
ROUNDS, QUERIES = 3, 30

Queries = list[tuple[tuple[int, ...], tuple[int, ...]]]


def race(contenders: dict[str, Callable], queries: list, rounds: int = ROUNDS) -> dict[str, float]:
    """Seconds a query."""
    best = dict.fromkeys(contenders, np.inf)
    for solve in contenders.values():
        solve(*queries[0])
    for _ in range(rounds):
        for name, solve in contenders.items():
            began = time.perf_counter()
            for query in queries:
                solve(*query)
            best[name] = min(best[name], (time.perf_counter() - began) / len(queries))
    return best


def report(title: str, seconds: dict[str, float]) -> None:
    ours, *_ = seconds.values()
    times = (f"{name} {each * 1e6:,.1f} µs ({each / ours:.2f}x)" for name, each in seconds.items())
    print(f"{title:30}", " | ".join(times), flush=True)


def as_queries(starts: np.ndarray, goals: np.ndarray) -> Queries:
    return list(zip(map(tuple, starts.tolist()), map(tuple, goals.tolist()), strict=True))


def published(name: str, count: int = QUERIES) -> tuple[np.ndarray, Queries]:
    """A map, and scenarios spread evenly over its file, which in 2D runs from short to long."""
    scenarios = read_scenarios(DATA / name)
    picks = np.linspace(0, len(scenarios.starts) - 1, count).astype(int)
    return load_map(scenarios.map_path).grid, as_queries(scenarios.starts[picks], scenarios.goals[picks])


def connected_queries(free: np.ndarray, count: int) -> Queries:
    rng = np.random.default_rng(0)
    fields = (PreparedMap(free).cost_to_go(cell) for cell in rng.choice(np.argwhere(free), 5))
    region = max((np.argwhere(field < np.inf) for field in fields), key=len)
    return as_queries(*rng.choice(region, (2, count)))


def flat_maps() -> Iterator[tuple[str, np.ndarray, Queries]]:
    for family in ("mazes", "forest"):
        free = np.load(DATA / f"mpd/{family}_032_moore_c8.npz")["arr_8"][0] > 0
        yield f"MPD {family} 32", free, connected_queries(free, 2000)
    for city in CITIES:
        yield city, *published(f"street/{city}.map.scen")


def with_costs(free: np.ndarray) -> np.ndarray:
    return np.where(free, np.random.default_rng(0).integers(1, 10, free.shape), np.inf).astype(np.float32)


def flat_peers(cost: np.ndarray, neighbors: int = 8) -> dict[str, Callable]:
    graph = tcod.path.AStar(np.nan_to_num(cost, posinf=0).astype(np.int32), 2**0.5 * (neighbors == 8))
    return {
        "pyastar2d": partial(pyastar2d.astar_path, cost, allow_diagonal=neighbors == 8),
        "tcod": lambda start, goal: graph.get_path(*start, *goal),
        **deep_peers(cost, neighbors),
    }


def deep_peers(cost: np.ndarray, neighbors: int) -> dict[str, Callable]:
    search = partial(dijkstra3d.dijkstra, np.asfortranarray(cost), connectivity=neighbors)
    return {"dijkstra3d A*": partial(search, compass=True), "two-way": partial(search, bidirectional=True)}


def masks() -> None:
    noise = np.random.default_rng(0).random((512, 512)) > 0.25
    for name, free, queries in [*flat_maps(), ("25% noise 512", noise, connected_queries(noise, QUERIES))]:
        for neighbors in (8, 4):
            peers = flat_peers(np.where(free, 1, np.inf).astype(np.float32), neighbors)
            ours = partial(find_path, free, neighbors=neighbors)
            report(f"{name}, {neighbors} neighbours", race({"find_path": ours, **peers}, queries))


def weighted() -> None:
    for name, free, queries in flat_maps():
        cost = with_costs(free)
        report(
            f"{name}, costs 1-9", race({"find_path": partial(find_path, cost), **flat_peers(cost)}, queries)
        )


def voxels() -> None:
    for name in ("Simple", "Complex"):
        free, queries = published(f"voxel/{name}.3dmap.3dscen", 20)
        cost = np.where(free, 1, np.inf).astype(np.float32)
        report(name, race({"find_path": partial(find_path, free), **deep_peers(cost, 26)}, queries, 2))
        cost = with_costs(free)
        contenders = {"find_path": partial(find_path, cost), **deep_peers(cost, 26)}
        report(f"{name}, costs 1-9", race(contenders, queries[:10], 2))


def fields() -> None:
    free, queries = published(f"street/{CITIES[1]}.map.scen", 5)
    cost = with_costs(free)
    integers, fortran = np.nan_to_num(cost, posinf=0).astype(np.int32), np.asfortranarray(cost)

    def tcod_field(goal: tuple[int, ...]) -> None:
        field = tcod.path.maxarray(cost.shape)
        field[goal] = 0
        tcod.path.dijkstra2d(field, integers, 70, 99, out=field)

    contenders = {
        "cost_to_go": lambda goal: PreparedMap(cost).cost_to_go(goal),
        "tcod": tcod_field,
        "dijkstra3d": partial(dijkstra3d.distance_field, fortran, connectivity=8),
    }
    report(f"{CITIES[1]}, costs 1-9", race(contenders, [(goal,) for _, goal in queries]))


def prepared() -> None:
    """The same 1,000 ten-step queries in the middle of a 64² crop of a city, and in the whole 1024² map."""
    free, corner = load_map(DATA / f"street/{CITIES[2]}.map").grid, np.array([480, 480])
    for name, whole in (("mask", free), ("costs 1-9", with_costs(free))):
        small, large = PreparedMap(whole[480:544, 480:544]), PreparedMap(whole)
        pairs = np.random.default_rng(0).choice(np.argwhere(small.free[16:48, 16:48]) + 16, (100_000, 2))
        pairs = pairs[np.abs(pairs[:, 0] - pairs[:, 1]).max(axis=1) == 10]
        pairs = np.array([pair for pair in pairs if len(small.find_path(*pair).cells) == 11][:1000])
        queries = list(
            zip(as_queries(*pairs.swapaxes(0, 1)), as_queries(*pairs.swapaxes(0, 1) + corner), strict=True)
        )
        contenders = {
            "64²": lambda near, _, on=small: on.find_path(*near),
            "1024²": lambda _, far, on=large: on.find_path(*far),
        }
        report(f"ten steps, {name}", race(contenders, queries, 30))


def threads() -> None:
    for name, free, queries in flat_maps():
        for kind, grid, repeats in (
            ("mask", free, -(-2000 // len(queries))),
            ("costs 1-9", with_costs(free), 1),
        ):
            batch, ends = PreparedMap(grid).find_paths, tuple(zip(*queries * repeats, strict=True))
            seconds = race({"all threads": batch, "one": partial(batch, threads=1)}, [ends])
            report(f"{name}, {kind}", {key: each / len(ends[0]) for key, each in seconds.items()})


def command() -> None:
    free, queries = published(f"street/{CITIES[1]}.map.scen")
    start, goal = (list(map(str, point)) for point in queries[-1])
    with TemporaryDirectory() as folder:
        Image.fromarray(free).save(Path(folder, "city.png"))
        line = [sys.executable, "-m", "daastar", "plan", "city.png", "--start", *start, "--goal", *goal]
        for title, options, runs in (
            ("first run", [], 1),
            ("cached", [], 5),
            ("with --plot", ["--plot", "a.png"], 5),
        ):
            seconds = []
            for _ in range(runs):
                began = time.perf_counter()
                environment = os.environ | {"NUMBA_CACHE_DIR": folder}
                subprocess.run(line + options, cwd=folder, env=environment, check=True, capture_output=True)
                seconds.append(time.perf_counter() - began)
            print(f"daastar plan, 512², {title}: {np.median(seconds):.2f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (masks, weighted, voxels, fields, prepared, threads, command)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help=f"from {', '.join(parts)} (default: all)")
    for name in parser.parse_args().parts or parts:
        print(f"\n{name}")
        parts[name]()
