import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import daastar
from daastar import InputError
from daastar.world import BETAS, World, check_beta, slice_image


def by_definition(occupancy, beta):
    padded = np.pad(occupancy.astype(float), [(len(beta) // 2,) * 2, (0, 0), (0, 0)], constant_values=1)
    return sum(weight * padded[k : k + len(occupancy)] for k, weight in enumerate(beta))


@given(st.integers(0, 999), st.integers(1, 9), st.sampled_from([(1, 1), (3, 5), (33, 47)]), st.integers(0, 5))
def test_slices_follow_the_definition(seed, layers, ground, reach):
    rng = np.random.default_rng(seed)
    occupancy, beta = rng.random((layers, *ground)) < 0.5, rng.dirichlet(np.ones(2 * reach + 1))
    every = daastar.compress(occupancy, beta=beta)
    np.testing.assert_allclose(every, by_definition(occupancy, beta), rtol=1e-7)
    for altitude in range(layers):
        assert np.array_equal(daastar.compress(occupancy, altitude, beta), every[altitude])


def test_weights_run_from_bottom_to_top_and_the_ground_is_blocked():
    column = np.array([0, 0, 1, 0]).reshape(4, 1, 1)
    assert daastar.compress(column, beta=(0.5, 0.375, 0.125)).ravel().tolist() == [0.5, 0.125, 0.375, 0.625]


@pytest.mark.parametrize("name", BETAS)
def test_a_preset_gives_exactly_one_where_every_layer_is_blocked(name):
    assert check_beta(list(BETAS[name])) == check_beta(name)
    assert (daastar.compress(np.ones((9, 2, 2), bool), beta=name) == 1).all()
    assert (daastar.compress(np.zeros((9, 2, 2), bool), 4, name) == 0).all()


def test_every_form_of_one_occupancy_gives_the_same_slice():
    clean = np.random.default_rng(0).random((6, 7, 8)) < 0.4
    frozen = clean.copy()
    frozen.flags.writeable = False
    masked = np.ma.array(np.zeros(clean.shape), mask=clean)
    forms = np.asfortranarray(clean), clean.astype(np.float16), clean * np.uint8(255), clean.tolist()
    for form in (*forms, frozen, masked, World(clean)):
        for altitude in (None, 1):
            assert np.array_equal(daastar.compress(form, altitude), daastar.compress(clean, altitude))


@pytest.mark.parametrize(
    ("beta", "cause"),
    [
        ((0.5, 0.5), "odd number"),
        ((0.33, 0.33, 0.33), "sum to 0.99"),
        ((-0.1, 1.2, -0.1), "not negative"),
        ((0.5, np.nan, 0.5), "must be numbers"),
        ((0, np.inf, 0), "sum to inf"),
        ((), "list of weights"),
        (1.0, "list of weights"),
        ("l4", "l1, l3, l5, l7, f1, f2"),
    ],
)
def test_a_wrong_beta_is_named(beta, cause):
    with pytest.raises(InputError, match=cause):
        daastar.compress(np.zeros((3, 2, 2)), 1, beta)


@pytest.mark.parametrize("altitude", [-1, 3, 1.5, "1", np.nan])
def test_an_altitude_must_be_a_layer(altitude):
    with pytest.raises(InputError, match="a layer from 0 to 2"):
        daastar.compress(np.zeros((3, 2, 2)), altitude)


@pytest.mark.parametrize("occupancy", [np.zeros((4, 4)), [[[0.5]]], [[[np.nan]]], [[[-1]]], [[[0], [0, 1]]]])
def test_what_is_no_occupancy_is_refused(occupancy):
    with pytest.raises(InputError, match="1 where blocked"):
        daastar.compress(occupancy, 0)


def test_the_image_shows_the_slice_the_layer_and_the_climb():
    # Around layer 2: open air, a roof just below, roofs one and two layers up, a tower, and a deck overhead.
    columns = ["00000", "11000", "11100", "11110", "11111", "00011"]
    occupancy = np.array([list(map(int, column)) for column in columns]).T[:, None]
    red, green, blue = slice_image(occupancy, 2)[0].T.tolist()
    assert red == pytest.approx([255, 178.5, 76.5, 25.5, 0, 178.5], abs=0.5)
    assert green == [255, 255, 0, 0, 0, 255]
    assert blue == [255, 255, 170, 85, 0, 255]
    assert slice_image(occupancy[:3], 2)[0, 2].tolist() == [0, 0, 0]  # There is no climbing past the ceiling.
