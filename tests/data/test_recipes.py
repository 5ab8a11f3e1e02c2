"""The pieces of the labelling recipes, against plain NumPy or cases worked out by hand."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from daastar.data import SPLITS, Layout
from daastar.data.labels import corner_goal, largest_region, policy_columns
from daastar.data.scenes import videos_in_split
from daastar.data.starts import band_bits, fixed_starts, random_starts
from daastar.data.tracks import Cropping
from daastar.data.walks import MOVES, order_masks, trace

seeds = st.integers(0, 2**32 - 1)


@given(seeds, st.integers(1, 20), st.integers(1, 20))
def test_bands_and_fixed_starts_follow_the_published_recipe(seed, height, width):
    rng, cells = np.random.default_rng(seed), height * width
    steps = np.where(rng.random(cells) < 0.3, cells, rng.integers(min(cells, 25), size=cells))
    steps[0] = 0
    bounds = np.percentile(-steps[steps < cells].astype(float), 100 * (1 - np.array([0.55, 0.70, 0.85, 1.0])))
    bands = [np.flatnonzero((-steps <= bounds[n]) & (-steps >= bounds[n + 1])) for n in range(3)]
    bits = band_bits(steps.reshape(1, height, width))
    for number, band in enumerate(bands):
        if len(band):
            assert np.flatnonzero(bits >> number & 1).tolist() == band.tolist()
    if all(map(len, bands)):
        state = np.random.RandomState(0)
        expected = [divmod(state.choice(band), width) for band in bands * 5]
        np.testing.assert_array_equal(fixed_starts(bits.repeat(15, axis=0), np.arange(15)), expected)


def test_a_training_start_draws_a_band_and_then_a_cell():
    bits = np.array([[[1, 2, 2, 4, 4, 4, 4, 0]]], np.uint8).repeat(12000, axis=0)
    counts = np.bincount(random_starts(bits, np.random.default_rng(0))[:, 1], minlength=8)
    np.testing.assert_allclose(counts, [4000, 2000, 2000, 1000, 1000, 1000, 1000, 0], rtol=0.1)


def test_goals_lie_in_the_corners_of_the_largest_region():
    rng, free = np.random.default_rng(0), np.ones((8, 8), bool)
    free[:, 2] = False
    assert {corner_goal(largest_region(free), rng) for _ in range(200)} == {
        (row, col) for row in (0, 1, 6, 7) for col in (6, 7)
    }
    island = np.pad(np.ones((1, 2), bool), 3)
    assert {corner_goal(largest_region(island), rng) for _ in range(20)} == {(3, 3), (3, 4)}


def test_the_policy_draws_evenly_among_the_best_moves():
    labels = policy_columns(
        np.ones((900, 7, 31), bool), Layout((1, 7, 31), (7, 31)), np.random.default_rng(0)
    )
    moves = MOVES[labels["policy"][:, 3, 15]]
    assert (moves[:, 1] == np.sign(labels["goal"][:, 1] - 15)).all()
    np.testing.assert_allclose(np.bincount(moves[:, 0] + 1), 300, rtol=0.15)


def test_a_mask_is_ordered_from_the_goal_and_backtracks_at_a_dead_end():
    mask = np.array([[0, 0, 1, 0], [0, 0, 1, 0], [1, 1, 1, 1], [0, 0, 0, 0]])
    (path,) = order_masks(mask[None], np.array([[2, 0]]), np.array([[2, 3]]))
    # From (2, 2) the walk goes up first, finds (0, 2) a dead end, and leaves (1, 2) by the diagonal.
    assert path[:6].tolist() == [[2, 0], [2, 1], [1, 2], [2, 2], [2, 3], [-1, -1]]
    assert (order_masks(np.eye(4)[None] * [1, 1, 0, 1], np.array([[0, 0]]), np.array([[3, 3]])) == -1).all()


@given(seeds, st.sampled_from([4, 8]))
def test_a_traced_line_is_as_short_and_as_straight_as_can_be(seed, neighbors):
    first, last = ends = np.random.default_rng(seed).integers(40, size=(2, 2))
    path, (rows, cols) = trace(ends, neighbors), last - first
    assert path[[0, -1]].tolist() == ends.tolist()
    assert len(path) - 1 == (sum if neighbors == 4 else max)(abs(last - first))
    assert abs((path - first) @ (cols, -rows)).max() <= 0.71 * np.hypot(rows, cols)


def test_tracing_cuts_out_a_loop():
    path = trace(np.array([(1, 0), (1, 3), (0, 3), (0, 1), (2, 1)]), 4)
    assert path.tolist() == [[1, 0], [1, 1], [2, 1]]


def test_a_crop_shows_the_ground_under_its_track():
    image = np.zeros((300, 500, 3), np.uint8)
    image[10:30, 290:310] = (255, 0, 0)
    track = np.array([(100.0, 20), (300, 20)])
    too_short, winding = np.array([(0.0, 0), (128, 128)]), np.array([(0.0, 0), (300, 0), (150, 0)])
    ((crop, path),) = Cropping().samples(image, [too_short, track, winding])
    assert path[[0, -1]].tolist() == [[32, 10], [32, 53]]
    assert crop[32, 53].tolist() == [255, 0, 0] and not crop[32, 10].any()


@pytest.mark.parametrize("holdout", [None, "a", "c"])
def test_every_video_is_in_exactly_one_split(holdout):
    videos = [(scene, number) for scene in "abc" for number in range(6) for _ in range(9 - number)]
    members = {split: np.flatnonzero(videos_in_split(videos, split, holdout)) for split in SPLITS}
    splits = {split: {videos[index] for index in indices} for split, indices in members.items()}
    assert sum(map(len, members.values())) == len(videos)
    assert set(Counter(video for split in splits.values() for video in split).values()) == {1}
    assert splits["test"] == (
        {(holdout, n) for n in range(6)} if holdout else {(scene, 0) for scene in "abc"}
    )
    assert 0 < len(members["val"]) < 0.15 * len(members["train"])
