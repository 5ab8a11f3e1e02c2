import numpy as np
import pytest

from daastar.cli import main
from daastar.data import SPLITS, open_split
from daastar.search.paths import path_lengths
from daastar.world import energy, forest, slice_image

COUNTS = "--train=6", "--val=2", "--test=2"


def build(out, *options):
    return main(["data", "build", "slices", "--out", str(out), *map(str, options)])


def problems(file, split):
    return [next(one.batches(999)) for one in open_split(file, split)]


def test_generated_slices_are_seeded_and_take_each_size(tmp_path):
    for name, more in {"a": (), "b": ("--train=2",), "c": ("--seed=1",)}.items():
        assert build(tmp_path / f"{name}.h5", *COUNTS, "--size", 24, 33, "--routes=3", *more) == 0
    a, b, c = (problems(tmp_path / f"{name}.h5", "test") for name in "abc")
    assert [(one.image.shape, one.layout.neighbors) for one in a] == [
        ((3, 3, 24, 24), 4),
        ((3, 3, 33, 33), 4),
    ]
    assert np.array_equal(a[1].reference, b[1].reference) and not np.array_equal(a[1].image, c[1].image)


def test_a_reference_is_the_ground_track_of_a_least_energy_route(tmp_path):
    occupancy = forest(density=0.25).occupancy
    np.save(tmp_path / "wood.npy", occupancy)
    options = "--train=0", "--val=0", "--test=1", "--routes=40", "--altitudes", 8, 8, "--beta=0.2,0.6,0.2"
    assert build(tmp_path / "a.h5", "--source", tmp_path / "wood.npy", *options) == 0
    (batch,) = problems(tmp_path / "a.h5", "test")
    assert np.array_equal(batch.image[0].transpose(1, 2, 0), slice_image(occupancy, 8, "l3"))
    overflights = 0
    for track, length in zip(batch.reference, path_lengths(batch.reference), strict=True):
        curtain = occupancy[:, None, *track[:length].T]
        least = energy.route(occupancy, (8, *track[0]), (8, *track[length - 1]))
        assert (np.abs(np.diff(track[:length], axis=0)).sum(axis=1) == 1).all()
        assert energy.route(curtain, (8, 0, 0), (8, 0, length - 1)).cost == least.cost
        overflights += curtain[8].any()
    assert overflights


@pytest.mark.parametrize("tall", [False, True])
def test_the_splits_of_one_world_share_no_ground(tmp_path, tall):
    ground = np.random.default_rng(0).random((10, 60)) < 0.2
    ground = ground.T if tall else ground
    np.save(tmp_path / "w.npy", ground[None])
    counts = "--train=60", "--val=30", "--test=30"
    assert build(tmp_path / "a.h5", "--source", tmp_path / "w.npy", *counts, "--size=10", "--routes=1") == 0
    crops = np.lib.stride_tricks.sliding_window_view(ground, (10, 10)).reshape(-1, 10, 10)
    lines = []
    for split in SPLITS:
        (batch,) = problems(tmp_path / "a.h5", split)
        firsts = [(crops == (image[1] == 0)).all(axis=(1, 2)).argmax() for image in batch.image]
        lines.append({line for first in firsts for line in range(first, first + 10)})
    assert sum(map(len, lines)) == len(set.union(*lines)) > 50


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--beta", 0.5, 0.5], "odd number"),
        (["--size", 5000], "from 8 to 1024"),
        (["--altitudes", 20, 50], "within layers 0 to 49"),
        (["--cell-size", 2], "--cell-size describes a --source"),
        (["--source", "empty.npy", "--size", 20], "no room for 3 separate splits"),
        (["--source", "empty.npy"], "yields no slice"),
    ],
)
def test_a_wrong_request_is_named_and_leaves_nothing(tmp_path, monkeypatch, capsys, options, cause):
    monkeypatch.chdir(tmp_path)
    np.save("empty.npy", np.zeros((3, 30, 30), bool))
    assert build("a.h5", *COUNTS, *options) == 2
    assert cause in capsys.readouterr().err and [file.name for file in tmp_path.iterdir()] == ["empty.npy"]
