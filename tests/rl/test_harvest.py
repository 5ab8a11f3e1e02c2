import itertools
import math

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from daastar import InputError, find_path
from daastar.maps.harvest import BUILDING, LANDING, NO_FLY, harvest_city, read_harvest_map
from daastar.rl import Shield, demonstrate
from daastar.rl.envs.harvest_tours import Tours

NAME = "daastar.rl:DataHarvest-v0"
NORTH, EAST, SOUTH, WEST, HOVER, LAND = range(6)
STILL_AIR = {"variances": (0, 0)}


def field(shape=(12, 16), **marks):
    layers = np.zeros((3, *shape), bool)
    layers[LANDING, 0, 0] = True
    for name, cells in marks.items():
        layers[{"no_fly": NO_FLY, "building": BUILDING, "landing": LANDING}[name]][cells] = True
    return layers


def make(**settings):
    env = gymnasium.make(NAME, **settings).unwrapped
    env.reset(seed=0)
    return env


def snr(rows, cols, exponent=2.27):
    """On `field()`, whose half diagonal is 100 m."""
    return 10**-2.5 * 100**2.27 * math.hypot(10 * rows, 10 * cols, 10) ** -exponent


def rate(*link):
    return math.log2(1 + snr(*link))


def image_of(layers):
    return Image.fromarray(layers.transpose(1, 2, 0).astype(np.uint8) * 255)


def test_each_slot_of_a_move_has_the_rate_of_its_place():
    env = make(world=field(), placed=[(1, 3, 99)], **STILL_AIR)
    assert env.step(HOVER)[1] == pytest.approx(4 * rate(1, 3) - 0.2)
    _, reward, *_, info = env.step(EAST)
    assert reward == pytest.approx(sum(rate(1, cols) for cols in (2.75, 2.5, 2.25, 2)) - 0.2)
    assert info["collected"] == pytest.approx((4 * rate(1, 3) + reward + 0.2) / 99)


@pytest.mark.parametrize(("marks", "exponent"), [({"building": (0, 2)}, 3.64), ({"no_fly": (0, 2)}, 2.27)])
def test_a_building_blocks_the_radio_and_a_no_fly_zone_does_not(marks, exponent):
    env = make(world=field(**marks), placed=[(0, 3, 99)], **STILL_AIR)
    assert env.step(HOVER)[1] + 0.2 == pytest.approx(4 * rate(0, 3, exponent))


@pytest.mark.parametrize(("marks", "exponent", "variance"), [({}, 2.27, 2), ({"building": (0, 2)}, 3.64, 5)])
def test_the_shadowing_is_normal_in_decibels(marks, exponent, variance):
    settings = {"world": field(**marks), "placed": [(0, 3, 1e3)], "observe": ["time"]}
    envs = gymnasium.make_vec(NAME, 100, slots=1, step_cost=0, **settings)
    envs.reset(seed=0)
    rates = np.array([envs.step(np.full(100, HOVER))[1] for _ in range(40)])
    decibels = 10 * np.log10((2**rates - 1) / snr(0, 3, exponent))
    assert abs(decibels.mean()) < 0.12 and decibels.var() == pytest.approx(variance, rel=0.08)


def test_a_slot_serves_the_best_link_that_has_data():
    near = 1.5 * rate(0, 1)  # Its second slot is half empty.
    env = make(world=field(), placed=[(3, 0, 50), (0, 1, near), (4, 4, 50)], **STILL_AIR)
    assert env.step(HOVER)[1] + 0.2 == pytest.approx(near + 2 * rate(3, 0))
    assert env.simulation.fleet.data[0] == pytest.approx([50 - 2 * rate(3, 0), 0, 50])


def test_refusals_landing_and_running_out_of_time():
    world = field(no_fly=(1, 1), building=(0, 1))
    env = make(world=world, placed=[(9, 9, 5)], edge_snr=-100, flight_time=(6, 6))
    steps = [env.step(action) for action in (NORTH, EAST, SOUTH, LAND, WEST, LAND)]
    assert [step[1] for step in steps] == pytest.approx([-1.2, -0.2, -1.2, -1.2, -0.2, -0.2])
    assert [step[2] for step in steps] == [False] * 5 + [True]
    assert steps[-1][4]["landed"] == 1 and steps[-1][4]["collisions"] == 2
    env.reset()
    *_, (_, reward, terminated, truncated, info) = (env.step(HOVER) for _ in range(6))
    assert (reward, terminated, truncated, info["landed"]) == (pytest.approx(-150.2), True, False, 0)


def test_scenarios_cover_their_ranges_and_keep_off_buildings_and_landing_zones():
    envs = gymnasium.make_vec(NAME, 500, flight_time=(50, 60), observe=["time"])
    envs.reset(seed=0)
    fleet = envs.simulation.fleet
    used, (layers,) = fleet.data > 0, fleet.layers
    assert set(used.sum(axis=1)) == set(range(3, 11)) and set(fleet.time_left) == set(range(50, 61))
    assert 5 <= fleet.data[used].min() < 5.1 and 19.9 < fleet.data.max() <= 20
    assert not layers[1:, *fleet.devices[used].T].any()
    assert set(map(tuple, fleet.cell)) == set(map(tuple, np.argwhere(layers[LANDING])))


@pytest.mark.parametrize(("shape", "pool"), [((32, 32), 3), ((9, 50), 5)])
def test_the_maps_are_centred_on_the_uav(shape, pool):
    layers = harvest_city(shape, seed=1)
    env = make(world=layers, observe=["local", "global", "uncentred"])
    fleet, data = env.simulation.fleet, np.zeros((1, *shape))
    for action in (EAST, SOUTH, EAST):
        observation = env.step(action)[0]
    np.add.at(data[0], tuple(fleet.devices[0].T), fleet.data[0] / 20)
    (row, col), far = fleet.cell[0], 21 * pool // 2
    wide = np.pad(np.concatenate([~layers[:1], layers[1:], data]), [(0, 0), (far, far), (far, far)])
    wide[NO_FLY] = 1 - wide[NO_FLY]
    around = wide[:, row : row + 2 * far + 1, col : col + 2 * far + 1]
    local, pooled, whole = np.split(observation, np.cumsum([4 * 17**2, 4 * 21**2]))
    np.testing.assert_allclose(local, around[:, far - 8 : far + 9, far - 8 : far + 9].ravel(), 1e-6)
    sums = around.reshape(4, 21, pool, 21, pool).sum(axis=(2, 4))
    np.testing.assert_allclose(pooled, np.append(sums[:3] / pool**2, sums[3].clip(max=1)), 1e-6)
    np.testing.assert_allclose(whole[: -data.size], np.append(layers, data), 1e-6)
    assert whole[-data.size :].nonzero()[0].tolist() == [row * shape[1] + col]


def test_the_list_of_targets_is_blind_to_what_lies_between():
    """So it holds no route. It has the ten nearest devices."""
    settings = {"placed": [(0, 30, 8), *((row, 20, 10) for row in range(10))], "observe": ["targets"]}
    open_, walled = (
        make(world=field((12, 32), **marks), **settings).reset(seed=0)[0].reshape(12, -1)
        for marks in ({}, {"no_fly": np.s_[:11, 10]})
    )
    np.testing.assert_array_equal(open_, walled)
    assert (open_[2:, 5:7] * 32).tolist() == [[row, 20] for row in range(10)]
    assert open_[:2, 0].tolist() == [1, 0]


@given(st.integers(0, 10**6))
def test_the_shield_lands_a_pilot_that_never_would(seed):
    env = make(world_seed=seed, shape=(12, 14), flight_time=(3, 40), observe=["time"])
    shielded, rng, over = Shield(env, env.guide()), np.random.default_rng(seed), False
    shielded.reset(seed=seed)
    while not over:
        *_, over, _, info = shielded.step(int(rng.choice(5, p=[0.1, 0.4, 0.3, 0.1, 0.1])))
    assert info["landed"] and not info["collisions"] and env.simulation.fleet.time_left == 0


@pytest.mark.parametrize("seed", range(3))
def test_the_planner_knows_the_shortest_tours(seed):
    layers = harvest_city((16, 16), seed)
    cells = np.random.default_rng(seed).permutation(np.argwhere(~layers.any(axis=0)))[:4].tolist()
    simulation = make(world=layers, placed=[(*cell, 9) for cell in cells]).simulation
    simulation.lessons()

    def moves(one, other):
        return find_path(~layers[NO_FLY], one, other, neighbors=4).cost

    def tour(*order):
        home = min(moves(order[-1], pad) for pad in np.argwhere(layers[LANDING]))
        return sum(itertools.starmap(moves, itertools.pairwise(order))) + home

    best = min(tour(cells[0], *order) for order in itertools.permutations(cells[1:]))
    assert Tours(*simulation._tours).tour_length[0, 0b1111, 0] == best


def test_short_of_time_the_planner_takes_the_richer_device_even_in_a_no_fly_zone():
    world = field((32, 32), no_fly=np.s_[:2, 13:16])
    env = make(world=world, placed=[(12, 0, 6), (0, 13, 18)], flight_time=(30, 30), **STILL_AIR)
    *_, last = demonstrate(env, env.guide("tour"), episodes=1, seed=0)
    assert last.action == LAND and env.simulation.fleet.data[0, 0] > 0 == env.simulation.fleet.data[0, 1]


SAVERS = {
    "rgba.png": lambda image, file: image.convert("RGBA").save(file),
    "palette.png": lambda image, file: image.quantize().save(file),
    "карта é.png": lambda image, file: image.save(file),
    "paint.bmp": lambda image, file: image.point(lambda level: 36 + level * 0.6).save(file),
    "fine.jpg": lambda image, file: image.save(file, quality=95, subsampling=0),
    "clear.png": lambda image, file: Image.composite(
        image.convert("RGBA"), Image.new("RGBA", image.size, "#fff0"), image.convert("L").point(bool, "1")
    ).save(file),
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_map_is_the_same_however_it_is_saved(name, tmp_path):
    layers = harvest_city((20, 33))
    SAVERS[name](image_of(layers), tmp_path / name)
    np.testing.assert_array_equal(read_harvest_map(tmp_path / name), layers)


def test_the_authors_maps_load(shared):
    manhattan, urban = (
        read_harvest_map(shared / f"data/harvest/{n}.png") for n in ("manhattan32", "urban50")
    )
    assert manhattan.sum(axis=(1, 2)).tolist() == [219, 254, 18]
    assert urban.sum(axis=(1, 2)).tolist() == [493, 636, 40]


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (Image.new("RGB", (9, 9)), "no landing zone: paint"),
        (Image.new("1", (9, 9), 1), "open ground is black"),
        (Image.new("RGB", (9, 9), "blue"), "no cell for a device"),
        (Image.new("RGB", (1025, 1024)), "over the limit"),
        (image_of(harvest_city()).resize((45, 45)), "smooth scaling"),
    ],
)
def test_a_map_that_cannot_be_flown_names_its_file_and_the_cause(image, message, tmp_path):
    image.save(tmp_path / "map.png")
    with pytest.raises(InputError, match=f"map.png.*{message}"):
        make(world=tmp_path / "map.png")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"flight_time": (2, 90)}, "too short to get home: that takes 3 steps"),
        ({"flight_time": (20, 90), "start": (0, 2)}, "too short to get home: that takes 25 steps"),
        ({"start": (0, 1)}, r"\(0, 1\) is in a no-fly zone"),
        ({"start": (0, 15)}, "cut off from every landing zone"),
        ({"start": (12, 0)}, r"\(12, 0\).*12 . 16"),
        ({"placed": [(0, 0, 5)]}, "neither a building nor a landing zone"),
        ({"devices": (1, 200)}, "room for 191 devices"),
        ({"devices": (5, 2)}, r"devices must be \[least, most\]"),
        ({"devices": (1, 13), "hints": ["teacher"]}, "up to 12 devices"),
        ({"world": "forest"}, "city or an image"),
        ({"world": "nowhere.png"}, "no file nowhere.png"),
    ],
)
def test_a_scenario_that_cannot_be_flown_names_the_cause(settings, message):
    world = field(no_fly=np.s_[:11, 1]) | field(no_fly=np.s_[:, 14])
    with pytest.raises(InputError, match=message):
        make(**{"world": world} | settings)


def test_the_picture_has_each_step_in_the_colour_of_its_device(tmp_path):
    env = make(world=field((16, 16)), placed=[(0, 5, 4), (9, 5, 50)], **STILL_AIR)
    for action in [EAST] * 5 + [HOVER] * 5 + [SOUTH] * 6:
        env.step(action)
    env.simulation.export(0, tmp_path)
    route = np.loadtxt(tmp_path / "route.csv", delimiter=",", skiprows=1)
    assert route[[0, 2, -1]].tolist() == [[0, 0, 5, 5, 0], [0, 2, 5, 25, 1], [6, 5, 65, 55, 2]]
    pixel = Image.open(tmp_path / "flight.png").getpixel  # 40 to a cell
    assert pixel((80, 26)) == pixel((228, 18)) != pixel((214, 200)) == pixel((221, 372))
