import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from daastar import InputError
from daastar.world import city, cruise_altitude, energy, forest


def overhangs(world):
    return (world.occupancy[1:] & ~world.occupancy[:-1]).sum()


@pytest.mark.parametrize("generate", [city, forest])
def test_a_seed_decides_the_world(generate):
    first, again, other = (generate(seed=seed).occupancy for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@given(st.sampled_from([city, forest]), st.tuples(*[st.integers(1, 40)] * 3), st.integers(0, 999))
def test_a_route_joins_the_corners_at_any_size(generate, shape, seed):
    world, z = generate(shape, seed), cruise_altitude(shape[0])
    assert world.shape == shape
    assert energy.route(world, (z, 0, 0), (z, shape[1] - 1, shape[2] - 1)).found


def test_cities_span_the_densities_and_some_routes_must_climb():
    cities = [city(seed=seed) for seed in range(40)]
    shares = [world.occupancy[20].mean() for world in cities]
    assert 0.08 < min(shares) < 0.15 and 0.42 < max(shares) < 0.52
    climbs = [np.ptp(energy.route(world, (20, 0, 0), (20, 99, 99)).cells[:, 0]) > 0 for world in cities]
    assert 0 < sum(climbs) < len(climbs)
    assert city(density=0.25, overpasses=0, tunnels=0).occupancy[20].mean() == pytest.approx(0.25, abs=0.005)


def test_passages_are_what_a_height_map_cannot_hold():
    plain, decks, tunnels = (city(overpasses=up, tunnels=down) for up, down in ((0, 0), (3, 0), (0, 3)))
    assert overhangs(plain) == 0 and overhangs(decks) > 50 and overhangs(tunnels) > 20
    assert tunnels.occupancy.sum() < plain.occupancy.sum() < decks.occupancy.sum()
    assert overhangs(forest()) > 50


@pytest.mark.parametrize("generate", [city, forest])
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"shape": (20, 20)}, "shape must be"),
        ({"shape": (100, 10**5, 10**5)}, "over the limit"),
        ({"seed": -1}, "seed must be"),
        ({"density": 30}, "from 0 to 1"),
    ],
)
def test_wrong_options_are_named(generate, options, cause):
    with pytest.raises(InputError, match=cause):
        generate(**options)
