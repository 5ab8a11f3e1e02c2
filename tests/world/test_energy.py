import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import daastar
from daastar import InputError
from daastar.world import energy, from_boxes, load_world


def relaxed(occupancy, goal):
    """Bellman-Ford."""
    field = np.full(np.add(occupancy.shape, 2), np.inf)
    inner = field[1:-1, 1:-1, 1:-1]
    inner[goal] = 0
    while True:
        offers = [np.roll(field, step, axis) + (0.5 if axis else 2) for axis in range(3) for step in (-1, 1)]
        best = np.where(occupancy, np.inf, np.min([field, *offers], axis=0)[1:-1, 1:-1, 1:-1])
        if np.array_equal(best, inner):
            return best
        inner[:] = best


@given(st.integers(0, 9999), st.tuples(*[st.integers(1, 9)] * 3), st.sampled_from([0, 0.2, 0.4, 0.6]))
def test_routes_and_fields_are_exact(seed, shape, density):
    rng = np.random.default_rng(seed)
    occupancy = rng.random(shape) < density
    start, goal = map(tuple, rng.integers(shape, size=(2, 3)).tolist())
    occupancy[start] = occupancy[goal] = False
    field, plan = energy.cost_to_go(occupancy, goal), energy.route(occupancy, start, goal)
    assert np.array_equal(field, relaxed(occupancy, goal))
    assert plan.cost == field[start] and plan.found == (plan.cost < np.inf)
    for cells in plan.cells, energy.descend(field, start, goal):
        assert bool(len(cells)) == plan.found
        if plan.found:
            assert (tuple(cells[0]), tuple(cells[-1])) == (start, goal) and not occupancy[*cells.T].any()
            assert (np.abs(np.diff(cells, axis=0)).sum(axis=1) == 1).all()
            assert energy.spent_on(cells) == plan.cost


@pytest.mark.parametrize(("wall_top", "cost", "highest"), [(2, 2 + 2 * 4, 2), (9, 2 + 19, 0)])
def test_a_low_wall_is_overflown_and_a_tall_one_rounded(wall_top, cost, highest):
    world = from_boxes((10, 20, 5), [((0, 0, 2), (wall_top, 19, 3))])
    plan = energy.route(world, (0, 0, 0), (0, 0, 4))
    assert (plan.cost, plan.cells[:, 0].max()) == (cost, highest)
    # The search's memory is shared with the exact planner's, which must find it clean.
    assert daastar.find_path(np.ones((3, 3, 3)), (0, 0, 0), (2, 2, 2), neighbors=6).cost == 6


def test_bad_ends_are_named():
    world = from_boxes((5, 4, 4), [(0, 0, 0, 3, 1, 1)])
    with pytest.raises(InputError, match=r"start \(1, 0, 0\) is blocked, inside a building.* above is 3"):
        energy.route(world, (1, 0, 0), (1, 3, 3))
    with pytest.raises(InputError, match=r"goal \(5, 0, 0\) is outside the 5 x 4 x 4"):
        energy.cost_to_go(world, (5, 0, 0))


def test_the_bilbao_window(shared):
    world = load_world(shared / "data/city/bilbao_buildings.tif", window=(520, 67, 100, 100), layers=50)
    assert world.shape == (50, 100, 100) and world.cell_size == pytest.approx((1, 2.5, 2.5), abs=0.01)
    assert world.occupancy[20].mean() == pytest.approx(0.38, abs=0.001)
    assert energy.route(world, (20, 0, 0), (20, 99, 99)).cost == 99


@pytest.mark.parametrize("walls", [0.0, 0.3, 0.62])
def test_a_large_world_gives_the_same_route_from_a_growing_box(monkeypatch, walls):
    rng = np.random.default_rng(0)
    occupancy = rng.random((7, 30, 30)) < walls
    queries = rng.choice(np.argwhere(~occupancy), (40, 2)).tolist()
    whole = [energy.route(occupancy, *ends) for ends in queries]
    monkeypatch.setattr(energy, "SHARED_WORKSPACE_CELLS", 0)
    monkeypatch.setattr(energy, "FIRST_SLACK", 0.5)
    for ends, expected in zip(queries, whole, strict=True):
        plan = energy.route(occupancy, *ends)
        assert (plan.found, plan.cost) == (expected.found, expected.cost)
        assert np.array_equal(plan.cells, expected.cells)
