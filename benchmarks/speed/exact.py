"""Exact search beside pyastar2d, tcod, dijkstra3d and SciPy. Each gets its array or graph beforehand."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import dijkstra3d
import numpy as np
import pyastar2d
import tcod.path
from scipy.sparse.csgraph import dijkstra

from benchmarks.speed import inputs
from benchmarks.speed.inputs import connected_queries, with_costs
from benchmarks.speed.timing import Row, race
from daastar import PreparedMap, find_path, load_map
from daastar.maps.movingai import read_scenarios
from daastar.search.clearance import margin_factors
from tests.search.heading_graph import build_graph, move_costs, turn_table

RADIUS, MARGIN, TURN_COST = 10, 17, 10  # cells; 0.3, 0.5 and 0.3 m in the warehouse


def as_costs(grid: np.ndarray) -> np.ndarray:
    return np.where(grid, grid, np.inf).astype(np.float32)


def peers_on(grid: np.ndarray, neighbors: int) -> dict:
    cost = as_costs(grid)
    search = partial(dijkstra3d.dijkstra, np.asfortranarray(cost), connectivity=neighbors)
    peers = {
        "dijkstra3d A\\*": partial(search, compass=True),
        "dijkstra3d two-way": partial(search, bidirectional=True),
    }
    if grid.ndim == 2:
        graph = tcod.path.AStar(np.nan_to_num(cost, posinf=0).astype(np.int32), 2**0.5 * (neighbors == 8))
        peers["pyastar2d"] = partial(pyastar2d.astar_path, cost, allow_diagonal=neighbors == 8)
        peers["tcod"] = lambda start, goal: graph.get_path(*start, *goal)
    return peers


def race_on(
    problems: list[tuple[np.ndarray, inputs.Queries]], neighbors: int, rounds: int = 3, **options
) -> tuple:
    """The mean over the maps."""
    results = [
        race(
            partial(find_path, grid, neighbors=neighbors, **options),
            peers_on(grid, neighbors),
            queries,
            rounds=rounds,
        )
        for grid, queries in problems
    ]
    peers = {name: np.mean([theirs[name] for _, theirs in results]) for name in results[0][1]}
    return np.mean([ours for ours, _ in results]), peers


def flat_rows() -> Iterator[Row]:
    for name, maps, count, rounds in (
        ("MPD, 32²", inputs.mpd_maps(16), 300, 3),
        ("streets, 256²", [inputs.city(256) for _ in range(4)], 20, 3),
        ("streets, 4096²", [inputs.city(4096)], 4, 1),
        ("25% noise, 512²", [inputs.rng.random((512, 512)) > 0.25], 30, 3),
    ):
        problems = [(free, connected_queries(free, count)) for free in maps]
        yield Row("a path on a mask", "Python", name, *race_on(problems, 8, rounds))
        yield Row("with 4 neighbours", "Python", name, *race_on(problems, 4, rounds))
        if "noise" in name:
            yield Row(
                "cutting corners, as the peers do", "Python", name, *race_on(problems, 8, corner_cutting=True)
            )
        else:
            weighted = [(with_costs(free), queries) for free, queries in problems]
            yield Row("with costs of 1 to 9", "Python", name, *race_on(weighted, 8, rounds))


def voxel_rows() -> Iterator[Row]:
    for file in sorted(inputs.DATA.glob("voxel/*.3dscen"), reverse=True):
        scenarios = read_scenarios(file)
        free, picks = load_map(scenarios.map_path).grid, inputs.rng.choice(len(scenarios.starts), 12)
        queries = inputs.as_queries(scenarios.starts[picks], scenarios.goals[picks])
        for job, grid in ("a path among voxels", free), ("with costs of 1 to 9", with_costs(free)):
            yield Row(job, "Python", " x ".join(map(str, free.shape)), *race_on([(grid, queries)], 26, 1))


def prepared_rows() -> Iterator[Row]:
    free = inputs.city(512)
    cost, queries = with_costs(free), connected_queries(free, 40)
    integers = np.nan_to_num(cost, posinf=0).astype(np.int32)

    def tcod_field(goal: tuple[int, ...]) -> None:
        field = tcod.path.maxarray(cost.shape)
        field[goal] = 0
        tcod.path.dijkstra2d(field, integers, 70, 99, out=field)

    peers = {
        "tcod": tcod_field,
        "dijkstra3d": partial(dijkstra3d.distance_field, np.asfortranarray(cost), connectivity=8),
    }
    times = race(lambda goal: PreparedMap(cost).cost_to_go(goal), peers, [query[1:] for query in queries[:4]])
    yield Row("a cost-to-go field", "Python", "streets, 512², costs", *times)

    each = {
        name: lambda plan=plan: [plan(*query) for query in queries]
        for name, plan in peers_on(cost, 8).items()
    }
    threaded = partial(PreparedMap(cost).find_paths, *zip(*queries, strict=True))
    yield Row(
        "one of `find_paths`, on threads",
        "Python",
        "streets, 512², costs",
        *race(threaded, each, per=len(queries)),
    )


def race_with_turns(prepared: PreparedMap, cost: np.ndarray, queries: inputs.Queries) -> tuple:
    """SciPy's Dijkstra starts from the start's eight states. It cannot stop at a goal."""
    graph = build_graph(move_costs(prepared.free, cost), turn_table(TURN_COST * np.pi / 4 * np.arange(5)))

    def peer(start: tuple[int, ...], goal: tuple[int, ...]) -> None:
        states = 8 * np.ravel_multi_index(start, cost.shape) + np.arange(8)
        dijkstra(graph, indices=states, min_only=True, return_predecessors=True)

    ours, _ = race(partial(prepared.find_path, turn_cost=TURN_COST), {}, queries)
    return ours, {"SciPy's Dijkstra": race(peer, {}, queries[:2], rounds=1, warm_up=False)[0]}


def turning_rows() -> Iterator[Row]:
    (file,) = inputs.DATA.glob("street/*_512.map")
    free = load_map(file).grid
    times = race_with_turns(PreparedMap(free), np.ones(free.shape), connected_queries(free, 20))
    yield Row("with turn costs, prepared", "Python", "streets, 512²", *times)

    free = load_map(inputs.DATA / "ros/warehouse.yaml").grid
    prepared = PreparedMap(free, radius=RADIUS, margin=MARGIN)
    cells = inputs.main_region(prepared.free)  # row by row, so these join the top tenth and the bottom one
    top, bottom = (inputs.rng.choice(part, 10) for part in np.array_split(cells, 10)[::9])
    queries = inputs.as_queries(top, bottom) + inputs.as_queries(bottom, top)
    times = race_with_turns(prepared, margin_factors(free, RADIUS, MARGIN), queries)
    yield Row("with a radius and a margin too", "Python", "across the warehouse, 1674 x 1006", *times)


def rows(scratch: Path) -> Iterator[Row]:
    yield from flat_rows()
    yield from voxel_rows()
    yield from prepared_rows()
    yield from turning_rows()
