import numpy as np
import pytest

from daastar.data import SPLITS, folds, open_split
from daastar.data.build import benchmarks, drone, terrain
from daastar.data.build.mazes import mazes
from daastar.data.build.output import save_npz_folder, save_store
from daastar.data.build.sampling import distinct_maps, symmetries
from daastar.errors import InputError
from daastar.search.baselines import optimal_costs, search_baseline
from daastar.search.fields import cost_to_go_batch
from daastar.search.paths import path_lengths, path_masks
from tests import layouts
from tests.data.checks import (
    assert_no_image_is_shared,
    assert_same,
    assert_well_formed,
    cells_of,
    whole_split,
)

COUNTS = {"train": 10, "val": 2, "test": 3}


def built(out, blocks):
    save_store(out, blocks)
    return out


def write_cities(folder):
    """Map 2, the test map, is the only one with upright bars."""
    for number in range(3):
        blocked = np.zeros((256, 256), bool)
        for row, col in np.random.default_rng(number).integers(25, size=(60, 2)) * 10:
            blocked[row : row + 4, col : col + 30] = True
        rows = ["".join(row) for row in np.where(blocked.T if number == 2 else blocked, "@", ".")]
        (folder / f"Town_{number}_256.map").write_text(
            "\n".join(["type octile", "height 256", "width 256", "map", *rows])
        )
    return folder


@pytest.mark.parametrize(
    "recipe",
    [
        lambda folder, seed: mazes(COUNTS, 21, seed),
        lambda folder, seed: benchmarks.tmpd(layouts.write_mpd(folder), COUNTS, seed),
        lambda folder, seed: benchmarks.csm(write_cities(folder), COUNTS, seed),
    ],
    ids=["mazes", "tmpd", "csm"],
)
def test_binary_sets_have_shortest_references_and_repeat_with_their_seed(recipe, tmp_path):
    first, again, other = (
        built(tmp_path / f"{n}.h5", recipe(tmp_path, seed)) for n, seed in enumerate((0, 0, 1))
    )
    assert [len(open_split(first, split)[0]) for split in SPLITS] == [10, 12, 45]
    problems = whole_split(first, "test")
    assert_well_formed(problems)
    steps = cost_to_go_batch(problems.passable, problems.goal, **problems.layout.moves, unit_steps=True)
    np.testing.assert_array_equal(
        path_lengths(problems.reference) - 1, steps[np.arange(45), *problems.start.T]
    )
    assert_same(whole_split(again, "test"), problems)
    assert (whole_split(other, "test").image != problems.image).any()
    assert_no_image_is_shared(first)


def test_a_source_with_few_maps_never_repeats_one_even_turned():
    pool = np.random.default_rng(0).random((15, 8, 8)) < 0.9

    def draw(split, number, rng):
        return symmetries(pool[rng.integers(15)])[rng.integers(8)]

    drawn = [grid for _, block, *_ in distinct_maps(draw, COUNTS, 0) for grid in block]
    origins = [
        n for grid in drawn for n in range(15) if any((view == grid).all() for view in symmetries(pool[n]))
    ]
    assert sorted(origins) == list(range(15))
    with pytest.raises(InputError, match="only 10 distinct"):
        list(distinct_maps(draw, COUNTS | {"train": 11}, 0))


def test_tmpd_tiles_come_from_the_same_split(tmp_path):
    source = layouts.write_mpd(tmp_path)
    path = built(tmp_path / "tmpd.h5", benchmarks.tmpd(source, COUNTS))
    for split in SPLITS:
        tiles = whole_split(path, split).passable.reshape(-1, 2, 32, 2, 32).swapaxes(2, 3).reshape(-1, 32, 32)
        assert {tile.tobytes() for tile in tiles} <= {
            tile.tobytes() for tile in whole_split(source, split).passable
        }


def test_csm_tests_on_other_city_maps(tmp_path):
    path = built(tmp_path / "csm.h5", benchmarks.csm(write_cities(tmp_path), COUNTS))
    for split in SPLITS:
        maps = whole_split(path, split).passable
        upright = np.diff(maps, axis=2).sum(axis=(1, 2)) > np.diff(maps, axis=1).sum(axis=(1, 2))
        assert (upright == (split == "test")).all()


def test_aug_tmpd_probabilities_are_one_on_the_reference(tmp_path):
    path = built(tmp_path / "aug.h5", benchmarks.aug_tmpd(layouts.write_mpd(tmp_path), COUNTS))
    problems = whole_split(path, "train")
    assert len(problems) == 10 and len(np.unique(problems.image, axis=0)) == 3
    assert_well_formed(problems)
    from_start, to_goal = (
        cost_to_go_batch(problems.passable, ends, **problems.layout.moves)
        for ends in (problems.start, problems.goal)
    )
    lengths = np.array([np.hypot(*np.diff(path, axis=0).T).sum() for path in cells_of(problems)])
    np.testing.assert_allclose(
        problems.probability, (lengths[:, None, None] / (from_start + to_goal)) ** 10, atol=1e-3
    )
    assert (problems.probability[path_masks(problems.reference, (64, 64))] == 1).all()
    assert_no_image_is_shared(path)


@pytest.mark.parametrize("name", terrain.GAMES)
def test_terrain_references_are_the_cheapest_paths(name, tmp_path):
    save_npz_folder(tmp_path / name, terrain.terrain(terrain.GAMES[name], {"train": 6, "val": 1, "test": 1}))
    problems = whole_split(tmp_path / name, "train")
    assert_well_formed(problems)
    np.testing.assert_allclose(np.unique(problems.true_cost), sorted(terrain.GAMES[name].costs), rtol=1e-6)
    spent = (problems.true_cost * path_masks(problems.reference, problems.layout.grid_shape)).sum(axis=(1, 2))
    least = optimal_costs(problems.true_cost, problems.start, problems.goal, **problems.layout.moves)
    np.testing.assert_allclose(spent, least, rtol=1e-5)
    assert_no_image_is_shared(tmp_path / name)


def test_a_terrain_cost_is_no_colour_look_up(tmp_path):
    ((_, arrays),) = terrain.terrain(terrain.GAMES["warcraft"], {"train": 40, "val": 0, "test": 0})
    colours = arrays["maps"].reshape(40, 12, 8, 12, 8, 3).mean(axis=(2, 4)).reshape(-1, 3)
    costs, half = arrays["costs"].ravel(), len(colours) // 2
    nearest = ((colours[half::8, None] - colours[:half]) ** 2).sum(axis=2).argmin(axis=1)
    assert 0.4 < (costs[nearest] == costs[half::8]).mean() < 0.75


def test_the_sdd_store_equals_the_raw_layout_in_every_fold(tmp_path):
    raw = layouts.write_sdd_raw(tmp_path)
    path = built(tmp_path / "sdd.h5", drone.sdd(raw))
    for holdout in (None, *folds(path)):
        for split in SPLITS:
            assert_same(whole_split(path, split, holdout=holdout), whole_split(raw, split, holdout=holdout))


def test_sdd_tracks_come_from_an_npz_or_a_table(tmp_path):
    raw, track = layouts.write_sdd_raw(tmp_path), [(10, 20), (90, 40), (300, 200)]
    np.savez(tmp_path / "tracks.npz", gates_0=[track])
    (tmp_path / "tracks.csv").write_text(
        "scene,video,track,x,y\n" + "".join(f"gates,0,a,{x},{y}\n" for x, y in track)
    )
    first, second = (
        whole_split(built(tmp_path / f"{kind}.h5", drone.sdd(raw, tmp_path / f"tracks.{kind}")), "test")
        for kind in ("npz", "csv")
    )
    assert len(first) == 1
    assert_same(first, second)
    np.savez(tmp_path / "tracks.npz", gates_7=[track])
    with pytest.raises(InputError, match=r"lacks gates/video7/reference\.jpg"):
        list(drone.sdd(raw, tmp_path / "tracks.npz"))


@pytest.mark.parametrize(("save", "name"), [(save_store, "set.h5"), (save_npz_folder, "set")])
def test_an_interrupted_build_leaves_nothing_and_a_second_one_overwrites_nothing(save, name, tmp_path):
    def parts():
        return mazes(COUNTS) if save is save_store else terrain.terrain(terrain.GAMES["warcraft"], COUNTS)

    def interrupted():
        yield next(parts())
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        save(tmp_path / name, interrupted())
    assert not list(tmp_path.iterdir())
    save(tmp_path / name, parts())
    with pytest.raises(InputError, match="exists already"):
        save(tmp_path / name, iter([]))
    assert len(whole_split(tmp_path / name, "train")) >= 10


@pytest.mark.parametrize(
    ("recipe", "source", "published"),
    [(benchmarks.tmpd, "mpd", (94.7, 29.4)), (benchmarks.csm, "street", (94.6, 27.2))],
)
def test_a_star_on_the_rebuilt_test_sets_is_near_the_paper(recipe, source, published, shared, tmp_path):
    blocks = recipe(shared / "data" / source, {"train": 0, "val": 0, "test": 400})
    problems = whole_split(built(tmp_path / "set.h5", blocks), "test")
    paths = search_baseline(
        "astar", problems.passable, problems.start, problems.goal, **problems.layout.moves
    ).paths
    lengths = path_lengths(problems.reference)
    apart = (path_masks(paths, (64, 64)) ^ path_masks(problems.reference, (64, 64))).sum(axis=(1, 2))
    scores = (path_lengths(paths) <= lengths).mean(), 1 - np.minimum(apart / (2 * lengths), 1).mean()
    np.testing.assert_allclose(100 * np.array(scores), published, atol=3)


def test_the_public_tracks_cover_eight_scenes(shared, tmp_path):
    source = shared / "data/sdd"
    path = built(tmp_path / "sdd.h5", drone.sdd(source / "annotations.zip", source / "tracks.npz"))
    assert len(folds(path)) == 8
    train, val, test = ({image.tobytes() for image in whole_split(path, split).image} for split in SPLITS)
    assert not (train & test or train & val or val & test)
