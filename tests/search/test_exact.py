import math
import subprocess
import sys

import numpy as np
import pytest

from daastar import InputError, PreparedMap, find_path, find_paths
from daastar.maps.files import load_map
from daastar.maps.movingai import read_scenarios
from daastar.search.bitmap import pack
from daastar.search.jump_points import jump_point_search
from tests.search.dijkstra import costs_to_go, random_cell, random_mask, walk

RULES_2D = [(8, False), (8, True), (4, False), (4, True)]
RULES = [(2, *rule) for rule in RULES_2D] + [(3, 26, False), (3, 26, True), (3, 6, False)]
COSTS = {
    "mask": lambda rng, shape: np.ones(shape, bool),
    "uniform": lambda rng, shape: np.full(shape, 0.001),
    "classes": lambda rng, shape: rng.integers(1, 10, shape),
    "from zero": lambda rng, shape: rng.random(shape, np.float32) ** 2,
    "24 decades": lambda rng, shape: 10 ** rng.uniform(-12, 12, shape),
}


@pytest.mark.parametrize("costs", COSTS)
@pytest.mark.parametrize(("ndim", "neighbors", "corner_cutting"), RULES)
def test_paths_and_fields_match_plain_dijkstra(costs, ndim, neighbors, corner_cutting):
    rng = np.random.default_rng(0)
    for _ in range(5):
        free = random_mask(rng, rng.integers(1, 20 if ndim == 2 else 7, ndim))
        grid, goal = COSTS[costs](rng, free.shape) * free, random_cell(rng, free)
        expected = costs_to_go(grid, goal, neighbors, corner_cutting)
        prepared = PreparedMap(grid, neighbors, corner_cutting)
        np.testing.assert_allclose(prepared.cost_to_go(goal), expected, rtol=1e-9)
        for options in [{}] * 4 + [{"trace": True}, {"bound": 1.5}]:
            start = random_cell(rng, free)
            plan = prepared.find_path(start, goal, **options)
            assert plan.found == (expected[start] < np.inf)
            assert plan.cost <= options.get("bound", 1) * expected[start] * (1 + 1e-9)
            if plan.found:
                walked = walk(grid, plan.cells, start, goal, neighbors, corner_cutting)
                assert plan.cost == pytest.approx(walked, rel=1e-12, abs=0)


@pytest.mark.parametrize(("neighbors", "corner_cutting"), RULES_2D[:3])
def test_jump_search_is_exact_across_word_borders_and_in_noise(neighbors, corner_cutting):
    rng = np.random.default_rng(1)
    for _ in range(60):
        shape = rng.choice([1, 30, 63, 64, 65, 128, 200], 2)
        free = random_mask(rng, shape, rng.choice([1, 3, 12]), rng.choice([0.02, 0.45]))
        goal, (rows, columns, _) = random_cell(rng, free), pack(free)
        field = PreparedMap(free, neighbors, corner_cutting).cost_to_go(goal)
        for _ in range(4):
            start = random_cell(rng, free)
            cells, length, _ = jump_point_search(rows, columns, *start, *goal, neighbors == 8, corner_cutting)
            assert length == pytest.approx(field[start])
            if len(cells):
                assert walk(free, cells, start, goal, neighbors, corner_cutting) == pytest.approx(length)


def test_searches_that_outgrow_their_first_allocation():
    rng = np.random.default_rng(2)
    for grid in (rng.integers(1, 10, (60, 60, 60)), np.ones((150, 150, 150), bool)):
        prepared, centre, corner = PreparedMap(grid), (len(grid) // 2,) * 3, (0, 0, 0)
        if grid.dtype == bool:  # Each shell of the field is one band of thousands of cells.
            field = PreparedMap(grid, 6).cost_to_go(centre)
            assert (
                field == sum(abs(index - centre[0]) for index in np.indices(grid.shape, sparse=True))
            ).all()
        else:
            in_order = prepared.find_path(centre, corner, trace=True)
            assert in_order.cost == pytest.approx(prepared.find_path(centre, corner).cost)
            assert in_order.cost == pytest.approx(prepared.cost_to_go(corner)[centre])


@pytest.mark.parametrize(
    "name", ["street/Berlin_0_256.map.scen", "street/Berlin_0_1024.map.scen", "voxel/Simple.3dmap.3dscen"]
)
def test_published_optimal_lengths(shared, name):
    scenarios = read_scenarios(shared / "data" / name)
    prepared = PreparedMap(load_map(scenarios.map_path).grid)
    plans = prepared.find_paths(scenarios.starts[::20], scenarios.goals[::20])
    np.testing.assert_allclose([plan.cost for plan in plans], scenarios.lengths[::20], rtol=0, atol=1e-5)


@pytest.mark.parametrize("shape", [(64, 4), (4, 64), (1, 9), (1, 1, 5)])
def test_corner_to_corner_on_a_narrow_map(shape):
    plan = find_path(np.ones(shape), [0] * len(shape), np.subtract(shape, 1))
    assert plan.found
    assert len(plan.cells) == max(shape)


@pytest.mark.parametrize("cost", [1, 100, 0.001])
def test_serpentine(cost):
    grid = np.full((63, 64), float(cost))
    grid[1::4, :-1] = grid[3::4, 1:] = 0
    plan = find_path(grid, (0, 0), (62, 0))
    assert len(plan.cells) == np.count_nonzero(grid)
    assert plan.cost == pytest.approx(cost * (len(plan.cells) - 1))


@pytest.mark.parametrize("grid", [[[1, 0, 1]], [[2, np.inf, 3]]])
def test_a_wall_gives_no_path_as_a_result(grid):
    plan = find_path(grid, (0, 0), (0, 2))
    assert (plan.found, plan.cells.shape, plan.waypoints.shape, plan.cost) == (False, (0, 2), (0, 2), np.inf)


@pytest.mark.parametrize("options", [{}, {"any_angle": True}, {"trace": True}])
def test_start_equal_to_goal(options):
    plan = find_path(np.ones((3, 3)), (1, 2), (1, 2), **options)
    assert (plan.found, plan.cells.tolist(), plan.waypoints.tolist(), plan.cost) == (
        True,
        [[1, 2]],
        [[1, 2]],
        0,
    )


@pytest.mark.parametrize("options", [{}, {"any_angle": True}, {"trace": True}])
def test_no_squeezing_between_diagonal_obstacles(options):
    grid = ~np.eye(4, dtype=bool)[::-1]
    assert not find_path(grid, (0, 0), (3, 3), **options).found
    assert find_path(grid, (0, 0), (3, 3), corner_cutting=True, **options).found


def test_open_ground():
    grid = np.ones((5, 20), bool)
    assert find_path(grid, (2, 0), (2, 19)).cells.tolist() == [[2, col] for col in range(20)]
    assert find_path(grid, (2, 0), (2, 19)).waypoints.tolist() == [[2, 0], [2, 19]]
    assert find_path(grid, (0, 0), (3, 7)).cost == pytest.approx(4 + 3 * math.sqrt(2))


@pytest.mark.parametrize("scale", [1, 0.01])
def test_a_move_costs_the_entered_cell(scale):
    plan = find_path(np.array([[1, 5, 1], [1, 1, 1]]) * scale, (0, 0), (0, 2), neighbors=4)
    assert plan.cost == pytest.approx(4 * scale)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "disguise",
    [
        np.asfortranarray,
        lambda grid: grid.T.copy().T,
        lambda grid: np.broadcast_to(grid, grid.shape),
        lambda grid: grid.repeat(2, axis=1)[:, ::2],
        lambda grid: grid.astype(np.float16),
        lambda grid: grid.astype(np.float64),
        lambda grid: grid.astype(">i4"),
        lambda grid: grid.astype(np.uint8),
        lambda grid: np.where(grid, grid, np.inf),
        lambda grid: np.where(grid, grid, -0.0),
        lambda grid: np.ma.masked_array(grid + ~grid.astype(bool), grid == 0),
        np.ndarray.tolist,
    ],
)
def test_any_layout_or_type_gives_the_same_path(weighted, disguise):
    rng = np.random.default_rng(3)
    grid = rng.random((20, 30)) > 0.15
    grid[0, 0] = grid[-1, -1] = True
    grid = grid * rng.integers(1, 9, grid.shape).astype(np.float32) if weighted else grid
    clean, plan = find_path(grid, (0, 0), (19, 29)), find_path(disguise(grid), (0, 0), (19, 29))
    assert clean.found
    assert (plan.cells.tolist(), plan.cost) == (clean.cells.tolist(), clean.cost)


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32, "bytes of 255 seen as bool"])
@pytest.mark.parametrize("white", [1, 255])
def test_grids_of_0_and_1_or_255_are_masks(dtype, white):
    grid = np.array([[1, 0, 1], [1, 1, 1]], np.uint8) * white
    grid = grid.view(bool) if isinstance(dtype, str) else grid.astype(dtype)
    assert find_path(grid, (0, 0), (0, 2)).cost == find_path(grid, (0, 0), (0, 2), trace=True).cost == 4


@pytest.mark.parametrize(
    ("grid", "start", "options", "message"),
    [
        ([[0, 1, 1]], (0, 0), {}, r"start \(0, 0\) is blocked on the 1 x 3 map"),
        ([[1, 1, 0]], (0, 0), {}, r"goal \(0, 2\) is blocked on the 1 x 3 map"),
        ([[1, 1, 1]], (0, 3), {}, r"start \(0, 3\) is outside the 1 x 3 map"),
        ([[1, 1, 1]], (0, -1), {}, r"start \(0, -1\) is outside the 1 x 3 map"),
        ([[1, 1, 1]], (0, 10**30), {}, "outside"),
        ([[1, 1, 1]], (0, 0.5), {}, r"\(row, col\) in whole numbers"),
        ([[1, 1, 1]], (0, np.nan), {}, "whole numbers"),
        ([[1, 1, 1]], (0, 0, 0), {}, r"\(row, col\)"),
        ([[1, 1, 1]], None, {}, r"\(row, col\)"),
        ([[0, 0, 0]], (0, 0), {}, "no free cell.*True or a positive cost is free"),
        ([[1, np.nan, -1]], (0, 0), {}, r"cell \(0, 1\) is nan"),
        ([[1, 1, -2], [-1, 1, 1]], (0, 0), {}, r"cell \(0, 2\) is -2"),
        ([[1, -np.inf, 1]], (0, 0), {}, r"cell \(0, 1\) is -inf"),
        ([[1, 1e308, 1]], (0, 0), {}, "use inf for a wall"),
        ([[1, 1, 1], [1]], (0, 0), {}, "same length"),
        ([1, 1, 1], (0, 0), {}, "2D or 3D"),
        (np.ones((0, 3)), (0, 0), {}, "at least one cell"),
        ("map.png", (0, 0), {}, "booleans or real numbers"),
        (np.broadcast_to(True, (10**5, 10**5)), (0, 0), {}, "over the limit"),
        ([[1, 1, 1]], (0, 0), {"neighbors": 6}, "4 or 8"),
        ([[1, 1, 1]], (0, 0), {"bound": 0.5}, "1 or more"),
        ([[1, 1, 1]], (0, 0), {"bound": np.nan}, "1 or more"),
        ([[1, 1, 1]], (0, 0), {"radius": -1}, "0 or more"),
        ([[1, 2, 1]], (0, 0), {"any_angle": True}, "need a mask"),
        (np.eye(3, k=2) == 0, (1, 1), {"radius": 1}, r"start \(1, 1\).*too near an obstacle"),
        ([[1, 0, 1]], (0, 0), {"radius": 1e300}, "too near the map's edge"),
    ],
)
def test_bad_input_is_named(grid, start, options, message):
    with pytest.raises(InputError, match=message):
        find_path(grid, start, (0, 2), **options)


def test_a_bound_saves_work():
    grid = np.random.default_rng(4).uniform(1, 3, (100, 100))
    exact, quick = (find_path(grid, (0, 0), (99, 70), bound=bound) for bound in (1, 2))
    assert quick.expanded < exact.expanded / 10
    assert exact.cost <= quick.cost <= 2 * exact.cost


def test_a_trace_lists_each_closed_cell_once_from_start_to_goal():
    grid = np.ones((9, 9), bool)
    grid[:7, 4] = False
    plan = find_path(grid, (0, 0), (0, 8), trace=True)
    closed = list(map(tuple, plan.closed.tolist()))
    assert (closed[0], closed[-1], len(set(closed)), len(closed)) == (
        (0, 0),
        (0, 8),
        plan.expanded,
        plan.expanded,
    )
    assert set(map(tuple, plan.cells.tolist())) < set(closed)


@pytest.mark.parametrize("weighted", [False, True])
def test_a_short_query_does_the_same_work_on_a_large_map(weighted):
    small = np.random.default_rng(5).uniform(1, 2, (64, 64)) if weighted else np.ones((64, 64))
    small[28:36, 32] = 0
    large = np.pad(small, 480, "wrap" if weighted else "edge")
    assert find_path(large, (512, 507), (512, 517)).expanded == find_path(small, (32, 27), (32, 37)).expanded


def test_a_prepared_map_ignores_later_edits():
    grid = np.array([[1.0, 2, 3]])
    prepared = PreparedMap(grid)
    grid[0, 1] = np.nan
    assert prepared.find_path((0, 0), (0, 2)).cost == 5


def test_a_batch_of_maps_equals_its_single_queries():
    grids = np.random.default_rng(6).uniform(1, 5, (4, 30, 30))
    grids[2, :, 15] = 0
    plans = find_paths(grids, [(0, 0)] * 4, [(29, 29)] * 4, neighbors=4, threads=3)
    assert [plan.found for plan in plans] == [True, True, False, True]
    assert [plan.cost for plan in plans] == [find_path(grid, (0, 0), (29, 29), 4).cost for grid in grids]


def test_threads_share_a_prepared_map():
    rng = np.random.default_rng(7)
    prepared, (starts, goals) = PreparedMap(rng.uniform(1, 5, (150, 150))), rng.integers(150, size=(2, 60, 2))
    one, four = (prepared.find_paths(starts, goals, threads=threads) for threads in (1, 4))
    assert [plan.cells.tolist() for plan in one] == [plan.cells.tolist() for plan in four]
    assert prepared.find_paths([], []) == []
    with pytest.raises(InputError, match=r"problem 1: goal \(0, 150\) is outside"):
        prepared.find_paths([(0, 0), (0, 0)], [(1, 1), (0, 150)])
    with pytest.raises(InputError, match="one of each"):
        prepared.find_paths(starts, goals[1:])


def test_planning_does_not_load_torch():
    code = "import sys, daastar.cli.plan; daastar.find_path([[True]], (0, 0), (0, 0)); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "numba" in loaded
    assert not {"torch", "matplotlib", "cv2"} & set(loaded)
