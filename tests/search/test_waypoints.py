"""Radius, any-angle paths, pruning and smoothing, against the true geometry of square cells."""

import itertools
import math

import numpy as np
import pytest

from daastar import InputError, PreparedMap, find_path
from tests.search.dijkstra import random_cell, random_mask, walk


def clearances(points, free):
    """From each point to the nearest blocked square, or to the map's edge."""
    gaps = (np.abs(points[:, None] - np.argwhere(~np.pad(free, 1)) + 1) - 0.5).clip(min=0)
    return np.linalg.norm(gaps, axis=2).min(axis=1, initial=np.inf)


def along(waypoints, spacing=0.1):
    legs = [np.linspace(a, b, 2 + int(math.dist(a, b) / spacing)) for a, b in itertools.pairwise(waypoints)]
    return np.concatenate([waypoints, *legs])


def length(waypoints):
    return np.linalg.norm(np.diff(waypoints, axis=0), axis=1).sum()


@pytest.mark.parametrize(
    ("door", "radius", "fits"), [(1, 1, False), (3, 1, True), (1, 0.5, True), (1, 0.6, False)]
)
def test_a_robot_fits_only_through_a_wide_enough_door(door, radius, fits):
    grid = np.ones((9, 9), bool)
    grid[:, 4] = abs(np.arange(9) - 4) <= door // 2
    assert find_path(grid, (4, 1), (4, 7), radius=radius).found == fits


def test_a_robot_stays_on_the_map():
    grid = np.ones((20, 20), bool)
    grid[2:, 10] = False
    assert find_path(grid, (10, 3), (10, 16)).found
    assert not find_path(grid, (10, 3), (10, 16), radius=2).found


@pytest.mark.parametrize("shape", [(30, 40), (9, 10, 11)])
@pytest.mark.parametrize("radius", [1e-9, 0.5, 0.71, 1, 1.5, 2.3, 7])
def test_radius_frees_exactly_the_cells_with_room(shape, radius):
    free = np.random.default_rng(0).random(shape) > 0.005
    roomy = clearances(np.argwhere(np.ones(shape)), free).reshape(shape) >= radius
    assert (PreparedMap(free, radius=radius).free == roomy).all()


@pytest.mark.parametrize(("shape", "radius"), [((24, 30), 0), ((24, 30), 1.2), ((6, 9, 9), 0)])
def test_lines_and_curves_keep_their_distance(shape, radius):
    rng, solved = np.random.default_rng(1), 0
    for _ in range(25):
        free = random_mask(rng, shape, block=2, walls=0.1 if radius else 0.3)
        prepared = PreparedMap(free, radius=radius)
        start, goal = random_cell(rng, prepared.free), random_cell(rng, prepared.free)
        plan, any_angle = prepared.find_path(start, goal), prepared.find_path(start, goal, any_angle=True)
        assert any_angle.found == plan.found
        if not plan.found:
            assert prepared.prune(plan).shape == prepared.smooth(plan).shape == (0, len(shape))
            continue
        solved += 1
        walk(prepared.free, any_angle.cells, start, goal)
        assert length(any_angle.waypoints) == pytest.approx(any_angle.cost)
        assert max(any_angle.cost, length(prepared.prune(plan))) <= plan.cost + 1e-9
        for points in (
            any_angle.waypoints,
            prepared.prune(plan),
            prepared.smooth(plan),
            prepared.smooth(any_angle),
        ):
            np.testing.assert_allclose(points[[0, -1]], [start, goal], atol=1e-9)
            assert clearances(along(points), free).min() >= max(radius, 0.5) - 1e-6
    assert solved > 15


def test_open_ground_needs_one_line():
    prepared = PreparedMap(np.ones((10, 30)))
    assert prepared.prune(prepared.find_path((0, 0), (7, 24))).tolist() == [[0, 0], [7, 24]]
    any_angle = prepared.find_path((0, 0), (7, 24), any_angle=True)
    assert (any_angle.waypoints.tolist(), any_angle.cost) == ([[0, 0], [7, 24]], 25)


def test_smoothing_rounds_a_corner():
    grid = np.ones((40, 40), bool)
    grid[10:, 10:] = False
    prepared = PreparedMap(grid)
    plan = prepared.find_path((35, 6), (6, 35))

    def sharpest_turn(points):
        return np.abs(np.diff(np.unwrap(np.arctan2(*np.diff(points, axis=0).T)))).max()

    assert sharpest_turn(prepared.prune(plan)) > 0.6
    assert sharpest_turn(prepared.smooth(plan)) < 0.1


def test_shortcuts_do_not_cross_dear_ground():
    grid = np.ones((30, 30))
    grid[5:25, 10:20] = 50
    prepared = PreparedMap(grid)
    plan = prepared.find_path((15, 0), (15, 29))
    assert len(prepared.prune(plan)) <= 6
    for points in (prepared.prune(plan), prepared.smooth(plan)):
        assert (grid[tuple(along(points).round().astype(int).T)] == 1).mean() > 0.97


def test_a_plan_from_another_map_is_refused():
    with pytest.raises(InputError, match="outside"):
        PreparedMap(np.ones((3, 3))).prune(find_path(np.ones((9, 9)), (0, 0), (8, 8)))
