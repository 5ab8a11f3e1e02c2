import math

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from daastar import InputError
from daastar.rl import Shield, demonstrate
from daastar.rl.envs.fire_scenes import CASES
from daastar.rl.routes.baselines import rrt, yardstick
from daastar.rl.routes.lattice import MOVES, MotionLattice
from daastar.rl.routes.smoothing import corners, pulled_taut
from daastar.rl.routes.space import Space, clearance, leg_gap
from daastar.rl.routes.timing import arrival_times, trajectory
from daastar.world import World, forest, from_boxes
from daastar.world.boxes import to_boxes

NAME = "daastar.rl:Firefighting-v0"
TOWER = [(0, 10, 18), (40, 30, 22)]
ENDS = {"start": (1, 20, 5), "goal": (1, 20, 35)}


def move(*offset):
    return MOVES.tolist().index(list(offset))


EAST, UP = move(0, 0, 1), move(1, 0, 0)


def make(*boxes, **settings):
    scene = {"world": from_boxes((40, 40, 40), boxes)} | ENDS if boxes else {}
    env = gymnasium.make(NAME, **scene | settings).unwrapped
    env.reset(seed=0)
    return env


def sampled_gap(route, boxes):
    """The least distance from close points along the route to the boxes."""
    points = np.linspace(route[:-1], route[1:], 400).reshape(-1, 1, 3)
    return np.linalg.norm(points - points.clip(boxes[:, 0], boxes[:, 1]), axis=2).min()


def length_of(route):
    return np.linalg.norm(np.diff(route, axis=0), axis=1).sum()


def test_the_reward_is_time_collision_progress_and_goal():
    env = make(TOWER, goal=(13, 20, 15))
    steps = [env.step(action) for action in (EAST, EAST, EAST, move(-1, 0, 0), UP, UP)]
    gaps = math.hypot(12, 10), math.hypot(12, 5), 12, 12, 12, 7, 2
    events = 0, 0, -50, -50, 0, 1000
    expected = [-0.01 * t**2 + gaps[t - 1] - gaps[t] + events[t - 1] for t in range(1, 7)]
    assert [step[1] for step in steps] == pytest.approx(expected)
    assert [step[2] for step in steps] == [False] * 5 + [True]
    assert steps[-1][4] == {"success": 1, "collisions": 2, "length": 22}


def test_the_state_is_position_goal_and_the_vectors_to_the_nearest_buildings():
    boxes = TOWER, [(20, 0, 0), (25, 4, 4)], [(0, 24, 0), (9, 30, 9)]
    observation = make(*boxes, nearest=2).reset()[0]
    np.testing.assert_allclose(observation[:6] * 20 + 20, [1, 20, 5, 1, 20, 35], 1e-5)
    np.testing.assert_allclose(observation[6:] * 50, [0, 4, 0, 0, 0, 13], 1e-5)


def test_a_collision_is_found_between_two_safe_ends():
    env = make([(0, 0, 7), (30, 40, 8)], safe_distance=1)
    assert env.step(EAST)[4]["collisions"] == 1 and env.step(UP)[4]["collisions"] == 1


def test_the_uav_does_not_arrive_through_a_wall():
    env = make([(0, 0, 12), (30, 40, 13)], safe_distance=1, goal=(1, 20, 14.5))
    assert env.step(EAST)[2] is False


@pytest.mark.parametrize(("limit", "moves"), [({"ceiling": 14}, 2), ({"radius": 31, "goal": (1, 5, 5)}, 6)])
def test_the_ceiling_and_the_radius_stop_a_climb(limit, moves):
    env = make(TOWER, **limit)
    assert [env.step(UP)[4]["collisions"] for _ in range(moves + 1)] == [0] * moves + [1]


def test_the_endurance_ends_a_flight_that_dawdles():
    env = make(TOWER, endurance=20)  # A lone move of 5 m takes √10 s.
    steps = [env.step(move((-1) ** n, 0, 0)) for n in range(7)]
    assert [step[2] for step in steps] == [False] * 6 + [True] and steps[-1][4]["length"] == 30


@given(st.integers(0, 10**6))
def test_the_gap_of_a_leg_is_the_least_along_it(seed):
    rng = np.random.default_rng(seed)
    leg, box = rng.integers(-6, 7, (2, 3)).astype(float), np.sort(rng.uniform(-3, 3, (2, 3)), axis=0)
    gap = leg_gap(*map(tuple, (leg[0], leg[1] - leg[0], *box)))
    assert -1e-9 <= sampled_gap(leg, box[None]) - gap < 0.03


def test_the_shield_allows_exactly_the_moves_that_keep_the_safe_distance():
    env = make(TOWER, [(12, 6, 3), (17, 17, 14)], start=(1.5, 20.3, 5.2), max_steps=999)
    shielded, rng = Shield(env, env.guide()), np.random.default_rng(0)
    (_, info), refused = shielded.reset(), 0
    for _ in range(100):
        here, boxes = env.simulation.route(0)[-1], env.simulation.scenario(0).scene.boxes
        inside = (abs(here + 5 * MOVES - 20) <= 20).all(axis=1)
        clear = np.array([sampled_gap(np.array([here, here + 5 * step]), boxes) >= 2 for step in MOVES])
        np.testing.assert_array_equal(info["action_mask"], inside & clear)
        refused, info = refused + (~clear).sum(), shielded.step(int(rng.integers(26)))[4]
    assert refused > 100 and not info["collisions"]


@pytest.mark.parametrize("name", CASES)
def test_the_cases_are_the_papers_and_block_the_straight_line(name):
    case = CASES[name]
    assert (len(case.boxes), case.boxes[:, 1, 0].max()) == {"case1": (8, 150), "case2": (12, 200)}[name]
    assert clearance(case.boxes, np.array([case.start, case.goal])) == 0


def test_every_planner_keeps_clear_and_taut_routes_meet_the_worked_length():
    env = make(TOWER)
    space, start, goal = problem = env.simulation.problem(0)
    # Two tangents, two arcs of 2 m about the tower's edges, and its 4 m side
    arc = 2 * (math.atan2(10, 13) + math.asin(2 / math.hypot(10, 13)))
    least = 2 * (math.sqrt(10**2 + 13**2 - 2**2) + arc) + 4
    list(demonstrate(env, env.guide(), episodes=1))
    flown, tree = env.simulation.route(0), rrt(*problem, 5.0, np.random.default_rng(0))
    assert length_of(flown) == pytest.approx(env.simulation.verdict(0)["optimal_length"])
    assert least <= length_of(yardstick(*problem)) < least + 0.05
    for route in (flown, tree):
        taut = pulled_taut(space, route)
        assert min(sampled_gap(route, space.boxes), sampled_gap(taut, space.boxes)) >= 2 - 1e-6
        assert least <= length_of(taut) < 1.02 * least < length_of(route) and len(taut) <= 4
        assert (tuple(taut[0]), tuple(taut[-1])) == (start, goal)


def test_a_trajectory_keeps_to_the_speed_and_the_acceleration():
    route = corners(np.array([(0, 0, 0), (0, 0, 40), (0, 0, 40), (0, 0, 100), (0, 8, 100)], float))
    assert arrival_times(route, 10, 2).tolist() == [0, 100 / 10 + 5, 15 + 4]
    rows = trajectory(route, 10, 2, 0.1)
    speed, push = (np.linalg.norm(np.diff(rows[:, 1:], n, axis=0), axis=1).max() / 0.1**n for n in (1, 2))
    assert (speed, push) == pytest.approx((10, 2))
    np.testing.assert_allclose(
        rows[[0, 150, -1]], [(0, 0, 0, 0), (15, 0, 0, 100), (19, 0, 8, 100)], atol=1e-9
    )


def test_random_fires_are_before_walls_and_within_reach():
    env = make(world="city", shape=(60, 70, 70), worlds=3, endpoints="random")
    for _ in range(30):
        *_, last = demonstrate(env, env.guide(), episodes=1)
        space, start, goal = env.simulation.problem(0)
        assert last.terminated and start[0] == 1 and 2 <= clearance(space.boxes, np.array([goal])) <= 3 + 1e-9


def test_any_world_becomes_boxes_with_the_same_voxels():
    trees = World(forest((9, 12, 14)).occupancy, (1, 2.5, 2.5))
    rebuilt = from_boxes((9, 30, 35), to_boxes(trees, 999), trees.cell_size)
    np.testing.assert_array_equal(rebuilt.occupancy, trees.occupancy)
    case = CASES["case2"]
    assert sorted(to_boxes(from_boxes(case.size, case.boxes), 12).tolist()) == sorted(case.boxes.tolist())
    with pytest.raises(InputError, match="over 3 boxes"):
        to_boxes(trees, 3)


def test_endpoints_count_the_cells_of_a_world():
    env = make(world=from_boxes((40, 40, 40), [TOWER], (1, 2, 2)), start=(1, 10, 2.5), goal=(1, 10, 17.5))
    assert env.simulation.problem(0)[1:] == tuple(ENDS.values())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"start": (5, 20, 20)}, r"start \(5, 20, 20\) m is inside a building"),
        ({"goal": (5, 20, 23)}, "is 1 m from a building; the UAV must keep a safe distance of 2 m"),
        ({"goal": (5, 20, 41)}, r"outside the scene of \(40, 40, 40\) m"),
        ({"goal": (30, 20, 35), "ceiling": 20}, "above the ceiling of 20 m"),
        ({"radius": 29}, "30 m from the start, beyond the radius of 29 m"),
        ({"endurance": 5}, "over the endurance of 5 s"),
        ({"safe_distance": 11}, "unreachable"),
        ({"goal": (1, 20, 5)}, "nothing to fly"),
        ({"goal": None}, "needs a start and a goal"),
        ({"start": None, "goal": None, "endpoints": "random", "radius": 50}, "wider than the radius"),
        ({"world": np.zeros((40, 40, 40)), "goal": None, "endpoints": "random"}, "no wall"),
        ({"world": np.ones((9, 9, 9)), "start": None, "goal": None, "endpoints": "random"}, "no room"),
        ({"step": 0.01, "arrival": 0.01}, "over the limit"),
        ({"world": "case1", "layers": 9}, "how to read a world's file"),
    ],
)
def test_a_scene_that_cannot_be_flown_names_the_cause(settings, message):
    with pytest.raises(InputError, match=message):
        make(TOWER, **settings)


@pytest.mark.parametrize(("wall", "cols"), [(12, range(2, 6)), (42, range(5))])
def test_the_main_body_of_air_is_the_larger_side_of_a_wall_that_no_node_is_near(wall, cols):
    boxes = np.array([[(0, 0, wall), (20, 20, wall + 1)]], float)
    nodes = MotionLattice(Space(boxes, (20.0, 20.0, 50.0), 1.0, (0.0, 0.0, 0.0), 1e3), (0, 0, 0), 10)
    assert nodes.exits.all()
    assert (nodes.main_region().reshape(nodes.shape) == np.isin(range(6), cols)).all()
