"""Turn costs, headings, via points, margins and keep-out zones, and the curves that keep to them."""

import math

import numpy as np
import pytest

from daastar import InputError, PreparedMap, find_path, load_map
from daastar.maps import load_keep_out
from daastar.search import turning as turning_module
from daastar.search.clearance import margin_factors
from daastar.search.grid import MoveCosts
from daastar.search.plan import turning
from daastar.search.regions import largest_region
from tests.search.dijkstra import random_mask, walk
from tests.search.heading_graph import angles_to, least_cost, move_costs, path_cost, turn_table
from tests.search.test_waypoints import along, clearances

EIGHTHS = np.arange(5) * math.pi / 4


def sharpest_turn(points):
    return np.abs(np.diff(np.unwrap(np.arctan2(*np.diff(points, axis=0).T)))).max(initial=0)


@pytest.mark.parametrize("kind", ["mask", "patches", "margin", "four moves", "cut corners", "learned"])
def test_the_cost_is_that_of_dijkstra_on_cells_and_headings(kind, monkeypatch):
    monkeypatch.setattr(turning_module, "LANDMARK_CELLS", range(700, 10**6))
    rng, solved = np.random.default_rng(len(kind)), 0
    moves = {"neighbors": 4 if kind == "four moves" else 8, "corner_cutting": kind == "cut corners"}
    for _ in range(25):
        shape = tuple(rng.integers(14, 36, 2))
        free = random_mask(rng, shape, block=rng.integers(1, 6), walls=0.15) & (rng.random(shape) > 0.005)
        patches = rng.choice([2.0, 2.0, 3.0, 7.0], (8, 8)).repeat(5, 0).repeat(5, 1)[: shape[0], : shape[1]]
        cost, limits, learned = patches if kind == "patches" else np.full(shape, 0.5), {}, MoveCosts(None)
        grid = cost * free
        if kind == "margin":
            limits, cost = {"radius": 0.8, "margin": 2}, cost * margin_factors(free, 0.8, 2)
        if kind == "learned":
            learned = MoveCosts(cost := rng.random((8, *shape), np.float32), 3 * rng.random(5), 1.0)
            limits = {"move_costs": learned}
        prepared = PreparedMap(grid, **moves, **limits)
        stops = rng.choice(np.argwhere(prepared.free), rng.choice([2, 2, 3, 4]), replace=False)
        price, headings = rng.choice([0.1, 1, 10]), [rng.choice([None, rng.uniform(-7, 7)]) for _ in range(2)]
        plan = prepared.find_path(
            stops[0],
            stops[-1],
            via=stops[1:-1],
            turn_cost=price,
            start_heading=headings[0],
            goal_heading=headings[1],
        )
        table = turn_table(price * EIGHTHS + (0 if learned.turn is None else learned.turn))
        graph = move_costs(prepared.free, cost, learned.diagonal, **moves), table
        ends = [price * angles_to(heading) for heading in headings]
        assert plan.cost == pytest.approx(least_cost(*graph, stops, *ends), rel=1e-10)
        if plan.found:
            solved += 1
            assert path_cost(*graph, plan.cells, *ends) == pytest.approx(plan.cost, rel=1e-10)
            assert (plan.cells[[0, *plan.via, -1]] == stops).all()
    assert solved > 15


def test_on_the_spot_only_the_turn_is_paid():
    plan = find_path(
        np.ones((3, 3)), (1, 1), (1, 1), via=[(1, 1)], turn_cost=2, start_heading=3, goal_heading=-3
    )
    assert (plan.cells.tolist(), plan.cost) == ([[1, 1]], pytest.approx(2 * (math.tau - 6)))
    assert plan.poses().tolist() == [[1, 1, -3]]


def test_poses_face_the_next_point_with_y_up():
    plan = find_path(np.ones((5, 5)), (4, 4), (0, 0), 4, via=[(0, 4)])
    assert plan.poses().tolist() == [[4, 4, math.pi / 2], [0, 4, math.pi], [0, 0, math.pi]]


@pytest.mark.parametrize("options", [{}, {"turn_cost": 2}, {"any_angle": True}, {"trace": True}])
def test_via_points_survive_pruning_and_smoothing(options):
    prepared, via = PreparedMap(np.ones((40, 60))), [(8, 20), (8, 20), (30, 40), (30, 50)]
    plan = prepared.find_path((20, 2), (30, 50), via=via, **options)
    assert prepared.prune(plan).tolist() == [[20, 2], [8, 20], [30, 40], [30, 50]]
    curve = prepared.smooth(plan)
    assert all(list(point) in curve.tolist() and list(point) in plan.waypoints.tolist() for point in via)
    assert sharpest_turn(curve) < 0.25


def test_via_points_in_3d_and_one_that_is_walled_in():
    free = np.ones((3, 4, 5), bool)
    assert find_path(free, (0, 0, 0), (0, 0, 1), 6, via=[(2, 3, 4)]).cost == 17
    free[:, :, 3] = False
    plan = find_path(free, (0, 0, 0), (0, 0, 1), via=[(2, 3, 4)])
    assert (plan.found, plan.cost, plan.waypoints.shape) == (False, math.inf, (0, 3))


@pytest.mark.parametrize("turn_cost", [0, 3])
def test_a_margin_keeps_to_the_middle_and_still_takes_a_narrow_door(turn_cost):
    free = np.ones((21, 120), bool)
    free[:, 90] = np.arange(21) == 3
    prepared = PreparedMap(free, margin=12)
    plan = prepared.find_path((1, 5), (10, 110), turn_cost=turn_cost)
    walk(free, plan.cells, (1, 5), (10, 110))
    for points in (plan.cells, along(pruned := prepared.prune(plan)), prepared.smooth(plan)):
        assert abs(points[abs(points[:, 1] - 50) < 20, 0] - 10).max() <= 1
    assert prepared.is_clear(pruned) and prepared.is_clear(points)


def test_a_curve_leaves_and_arrives_along_the_headings():
    prepared = PreparedMap(np.ones((50, 50)))
    plan = prepared.find_path((40, 10), (10, 40), start_heading=0, goal_heading=2.5)
    curve = prepared.smooth(plan)
    yaws = np.arctan2(*np.diff(curve * (-1, 1), axis=0).T)
    assert yaws[[0, -1]] == pytest.approx([0, 2.5], abs=0.05) and sharpest_turn(curve) < 0.25


@pytest.mark.parametrize("radius", [0, 1.5])
def test_no_corner_is_left_in_a_roomy_maze(radius):
    rng, corners = np.random.default_rng(2), 0
    for _ in range(50):
        prepared = PreparedMap(free := random_mask(rng, (70, 70), block=10, walls=0.5), radius=radius)
        plan = prepared.find_path(*rng.choice(np.argwhere(prepared.free), 2))
        if plan.found:
            curve, corners = prepared.smooth(plan), corners + len(prepared.prune(plan)) - 2
            assert sharpest_turn(curve) < 0.3 and prepared.is_clear(curve)
            assert clearances(curve[::3], free).min() >= max(radius, 0.5) - 1e-6
    assert corners > 15


def test_a_corner_with_no_room_stays():
    free = np.zeros((9, 9), bool)
    free[0] = free[:, 8] = True
    prepared = PreparedMap(free)
    curve = prepared.smooth(prepared.find_path((0, 0), (8, 8)))
    assert turning(curve) == pytest.approx(sharpest_turn(curve)) == math.pi / 2


def test_the_check_refuses_what_breaks_a_limit():
    zones = np.zeros((20, 20), bool)
    zones[:10, 10] = True
    prepared = PreparedMap(np.ones((20, 20)), radius=2, keep_out=zones)
    for row, clear in [(5, False), (11.9, False), (12, True), (17, True), (17.1, False), (math.nan, False)]:
        assert prepared.is_clear([(row, 3), (row, 16)]) == clear


def test_each_limit_is_named():
    free, zones = np.ones((20, 30), bool), np.zeros((20, 30), bool)
    free[3:, 10], free[:, 25], zones[:, 20] = False, False, True
    prepared = PreparedMap(free, radius=2, keep_out=zones)
    for point, cause in [
        ((9, 20), "in a keep-out"),
        ((9, 19), "near a keep-out"),
        ((9, 9), "an obstacle"),
        ((1, 5), "edge"),
    ]:
        with pytest.raises(InputError, match=f"via point 1 .*{cause}"):
            prepared.find_path((9, 5), (12, 5), via=[point])
    assert prepared.why_no_path((9, 5), (12, 5)) is None
    assert prepared.why_no_path((9, 5), (9, 15)).endswith("is too narrow for the radius")
    assert PreparedMap(free, keep_out=zones).why_no_path((9, 5), (9, 22)).endswith("by a keep-out zone")
    assert PreparedMap(free).why_no_path((9, 5), (9, 28)).endswith("by walls")


@pytest.mark.parametrize(
    "options",
    [
        {"turn_cost": -1},
        {"turn_cost": math.nan},
        {"start_heading": math.inf},
        {"goal_heading": "north"},
        {"margin": -1},
        {"via": 3},
        {"via": (1, 1)},
        {"keep_out": np.zeros((2, 2), bool)},
    ],
)
def test_a_bad_setting_is_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        find_path(np.ones((3, 3), bool), (0, 0), (2, 2), **options)


def test_zero_and_inf_among_costs_are_ambiguous():
    with pytest.raises(InputError, match=r"\(0, 1\) is 0 and cell \(1, 1\) is inf"):
        find_path([[1, 0], [2, math.inf]], (0, 0), (1, 0))
    assert find_path(np.ma.masked_equal([[1, -9], [2, math.inf]], -9), (0, 0), (1, 0)).cost == 2


def test_smoothed_routes_in_the_warehouse_keep_their_limits(shared):
    from scipy.spatial import KDTree

    source, rng = load_map(shared / "data/ros/warehouse.yaml"), np.random.default_rng(0)
    zones = load_keep_out(source, shared / "data/ros/warehouse_keepout.yaml")
    prepared = PreparedMap(source.grid, radius=10, margin=15, keep_out=zones)
    blocked = np.argwhere(zones | ~source.grid)
    tree = KDTree(blocked, balanced_tree=False)
    for start, goal in rng.choice(np.argwhere(largest_region(prepared.free)), (8, 2)):
        curve = prepared.smooth(prepared.find_path(start, goal, turn_cost=10))
        nearest = blocked[tree.query(curve[::4], 4)[1]]
        assert np.linalg.norm((abs(curve[::4, None] - nearest) - 0.5).clip(min=0), axis=2).min() >= 10 - 1e-6
        assert sharpest_turn(curve) < 0.3
