import multiprocessing
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import h5py
import numpy as np
import pytest

from daastar.data import SPLITS, arrays, folds, open_split, sources
from daastar.data.build.mazes import mazes
from daastar.data.build.output import save_store
from daastar.errors import InputError
from daastar.search.paths import path_masks
from tests import layouts
from tests.data.checks import (
    assert_no_image_is_shared,
    assert_same,
    assert_well_formed,
    cells_of,
    everything,
    refusal,
    whole_split,
)
from tests.inputs.samples import STORED


def write_store(folder):
    save_store(folder / "mazes.h5", mazes(layouts.COUNTS, size=16))
    return folder / "mazes.h5"


LAYOUTS = {  # the writer: image, grid, neighbours, and the problems in each split
    layouts.write_mpd: ((1, 32, 32), (32, 32), 8, [8, 12, 30]),
    layouts.write_warcraft: ((3, 96, 96), (12, 12), 8, [16, 4, 4]),
    layouts.write_warcraft_vlastelica: ((3, 96, 96), (12, 12), 8, [8, 2, 2]),
    layouts.write_pokemon: ((3, 320, 320), (20, 20), 8, [4, 4, 4]),
    layouts.write_sdd_processed: ((3, 64, 64), (64, 64), 4, [10, 2, 6]),
    layouts.write_sdd_raw: ((3, 64, 64), (64, 64), 4, [10, 2, 6]),
    layouts.write_aug_tmpd: ((1, 64, 64), (64, 64), 8, [8, 2, 2]),
    write_store: ((1, 16, 16), (16, 16), 8, [8, 12, 30]),
}
every_layout = pytest.mark.parametrize("write", LAYOUTS)


def rewrite(file, **changes):
    """Save an .npz again, with functions applied to some arrays; None removes one."""
    saved = dict(np.load(file))
    for name, change in changes.items():
        old = saved.pop(name)
        if change:
            saved[name] = change(old)
    np.savez_compressed(file, **saved)


@every_layout
def test_each_layout_gives_the_same_record(write, tmp_path):
    path, (image, grid, neighbors, sizes) = write(tmp_path), LAYOUTS[write]
    for split, size in zip(SPLITS, sizes, strict=True):
        problems = whole_split(path, split)
        layout = problems.layout
        assert (layout.image_shape, layout.grid_shape, layout.neighbors, len(problems)) == (
            image,
            grid,
            neighbors,
            size,
        )
        assert (problems.passable is None) == (image[0] == 3)
        assert_well_formed(problems)


@every_layout
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_reading_on_demand_gives_the_same_after_pickling_and_in_a_fork(write, tmp_path, monkeypatch):
    path, indices = write(tmp_path), np.array([3, 0, 3, 1])
    expected = open_split(path, "train")[0].take(indices)
    monkeypatch.setattr(arrays, "RESIDENT_BYTES", 0)
    monkeypatch.chdir(tmp_path)
    (lazy,) = open_split(path.relative_to(tmp_path), "train")
    monkeypatch.chdir("/")
    if write not in (layouts.write_mpd, layouts.write_sdd_processed, layouts.write_sdd_raw):
        assert isinstance(lazy.image, arrays.OnDemand)
    assert_same(pickle.loads(pickle.dumps(lazy)).take(indices), expected)
    if "fork" in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context("fork").Pool(2) as workers:
            for problems in workers.map(lazy.take, [indices] * 4):
                assert_same(problems, expected)


@every_layout
@pytest.mark.parametrize("keep", [0, 0.5])
def test_a_truncated_file_is_named(write, keep, tmp_path):
    path = write(tmp_path)
    victim = path if path.is_file() else max(path.rglob("*.*"))
    victim.write_bytes(victim.read_bytes()[: int(keep * victim.stat().st_size)])
    with pytest.raises(InputError, match=victim.name):
        for split in SPLITS:
            open_split(path, split)


def test_importing_the_datasets_loads_no_torch():
    code = "import sys, daastar.data, daastar.cli.data; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_published_mpd_test_starts_and_paths(shared):
    expected = np.load(shared / "reference/mpd_test_starts.npz")
    sets = open_split(shared / "data/mpd", "test")
    assert [one.family for one in sets] == sorted(expected)
    for one in sets:
        problems = everything(one)
        np.testing.assert_array_equal(problems.start.reshape(100, 15, 2), expected[one.family])
        steps = -np.load(one.source)["arr_11"][np.arange(1500) // 15, 0, *problems.start.T]
        assert [len(path) - 1 for path in cells_of(problems)] == steps.tolist()
    assert_well_formed(problems)


def test_only_training_starts_depend_on_the_generator(tmp_path):
    path, indices = layouts.write_mpd(tmp_path), np.arange(8)
    for split in SPLITS:
        (one,) = open_split(path, split)
        first, again, other = (one.take(indices, np.random.default_rng(seed)) for seed in (0, 0, 1))
        assert_same(first, again)
        assert_well_formed(other)
        assert (first.start == other.start).all() == (split != "train")


def test_a_folder_gives_one_set_for_each_file(tmp_path):
    layouts.write_mpd(tmp_path, family="forest")
    layouts.write_mpd(tmp_path, size=64, family="all")
    shutil.copy(write_store(tmp_path), tmp_path / "copy.h5")
    (tmp_path / "._forest.npz").write_text("left by a file manager")
    assert [one.family for one in open_split(tmp_path, "val")] == ["tmpd", "copy.h5", "forest", "mazes.h5"]


@pytest.mark.parametrize(
    "change", [np.asfortranarray, lambda array: array.astype(">f8"), lambda array: array.astype(np.float16)]
)
def test_game_arrays_may_have_any_order_and_type(change, tmp_path):
    path = layouts.write_warcraft(tmp_path)
    expected = whole_split(path, "train")
    rewrite(path / "train.npz", **dict.fromkeys(["maps", "targets", "sources", "paths"], change))
    assert_same(whole_split(path, "train"), expected)


def test_game_problems_keep_their_map_source_and_target(tmp_path):
    path = layouts.write_warcraft(tmp_path)
    saved, problems = np.load(path / "train.npz"), whole_split(path, "train")
    for number, (image, target, source) in enumerate(np.ndindex(4, 2, 2)):
        assert (problems.image[number].transpose(1, 2, 0) == saved["maps"][image]).all()
        assert (problems.true_cost[number] == saved["costs"][image]).all()
        assert (problems.goal[number] == saved["targets"][image, target]).all()
        assert (problems.start[number] == saved["sources"][image, target, source]).all()
    assert (path_masks(problems.reference, (12, 12)) == saved["paths"].reshape(16, 12, 12)).all()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"maps": lambda maps: maps / 255}, "0 to 255"),
        ({"maps": lambda maps: maps[:, :90]}, "no multiple"),
        ({"maps": lambda maps: maps[:3]}, "shape"),
        ({"costs": lambda costs: -costs}, "negative"),
        ({"sources": lambda cells: cells + 12}, "off the 12 x 12 grid"),
        ({"sources": lambda cells: cells * np.nan}, "off the 12 x 12 grid"),
        ({"sources": lambda cells: cells + 0.5}, "whole number"),
        ({"costs": lambda costs: costs.astype(float) * 1e300}, "finite"),
        ({"paths": np.zeros_like}, "does not join"),
        ({"targets": None}, "no array named targets"),
    ],
)
def test_a_wrong_game_file(changes, cause, tmp_path):
    path = layouts.write_warcraft(tmp_path)
    rewrite(path / "train.npz", **changes)
    assert "train.npz" in refusal(path) and cause in refusal(path)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"arr_1": np.zeros_like}, "exactly one cell"),
        ({"arr_2": np.zeros_like}, "does not lead to its goal"),
        ({"arr_2": lambda policy: policy[:, :4]}, "shape"),
        ({"arr_3": np.abs}, "negated"),
        ({"arr_3": lambda steps: np.full_like(steps, -1024)}, "no cell that reaches"),
        ({"arr_0": lambda maps: np.where(maps, 1, np.nan)}, "NaN"),
        ({"arr_0": lambda maps: maps.astype(str)}, "not an array of numbers"),
    ],
)
def test_a_wrong_mpd_file(changes, cause, tmp_path):
    path = layouts.write_mpd(tmp_path)
    rewrite(path, **changes)
    assert path.name in refusal(path) and cause in refusal(path)


class Trap:
    def __init__(self, file):
        self.file = file

    def __reduce__(self):
        return Path.touch, (self.file,)


def test_a_pickle_is_refused_and_never_run(tmp_path):
    trap = np.array([Trap(tmp_path / "sprung")])
    mpd, sdd = layouts.write_mpd(tmp_path), layouts.write_sdd_processed(tmp_path)
    rewrite(mpd, arr_0=lambda _: trap)
    rewrite(sdd / "quad/video1/00000000_00.npz", image=lambda _: trap)
    assert "pickled" in refusal(mpd) and "pickled" in refusal(sdd)
    for name in ("bare.npz", "bare.h5"):
        (tmp_path / name).write_bytes(pickle.dumps(trap))
        assert name in refusal(tmp_path / name)
    assert not (tmp_path / "sprung").exists()


def test_paths_that_are_no_dataset(tmp_path):
    assert "does not exist" in refusal(tmp_path / "absent.h5")
    assert "no dataset of a known layout" in refusal(tmp_path)
    (tmp_path / "notes.txt").touch()
    assert "not a dataset" in refusal(tmp_path / "notes.txt")
    game, tasks = layouts.write_warcraft(tmp_path), layouts.write_aug_tmpd(tmp_path)
    assert "give the dataset's folder" in refusal(game / "train.npz")
    assert "give the folder that holds" in refusal(tasks / "train")
    for dataset, file in ((game, game / "train.npz"), (tasks, tasks / "train/focal.npy")):
        file.unlink()
        assert f"{file} is missing" in refusal(dataset)


@pytest.mark.parametrize("write", [layouts.write_sdd_processed, layouts.write_sdd_raw])
def test_scene_folds(write, tmp_path):
    path = write(tmp_path)
    assert folds(path) == list(layouts.SCENES)
    assert [len(open_split(path, split, holdout="gates")[0]) for split in SPLITS] == [10, 2, 6]
    for holdout in (None, "gates"):
        assert_no_image_is_shared(path, holdout=holdout)
    assert "bookstore, gates, quad" in refusal(path, holdout="library")
    assert "it has no scenes" in refusal(layouts.write_mpd(tmp_path), holdout="gates")


def test_raw_sdd_opens_as_a_zip_and_under_annotations(tmp_path):
    path = layouts.write_sdd_raw(tmp_path)
    expected = whole_split(path, "train")
    (tmp_path / "download").mkdir()
    path.rename(tmp_path / "download/annotations")
    assert_same(whole_split(tmp_path / "download", "train"), expected)
    assert_same(
        whole_split(shutil.make_archive(tmp_path / "sdd", "zip", tmp_path / "download"), "train"), expected
    )


def test_a_raw_track_is_cut_where_it_is_lost_and_after_300_frames(tmp_path):
    path = layouts.write_sdd_raw(tmp_path)
    for scene in layouts.SCENES:
        (path / scene / "video0/annotations.txt").write_text("")
    right, lost, back = [(x, 50, 0) for x in range(200)], [(0, 0, 1)], [(x, 90, 0) for x in range(300, 0, -1)]
    track = [*right, *lost, *back, *[(1, y, 0) for y in range(90, 290)]]
    lines = [f'7 {x} {y} {x} {y} {frame} {gone} 0 0 "Biker"' for frame, (x, y, gone) in enumerate(track)]
    (path / "quad/video0/annotations.txt").write_text("\ufeff" + "\r\n".join(lines), encoding="utf-8")
    problems = whole_split(path, "test")
    assert np.sign(problems.goal - problems.start).tolist() == [[0, 1], [0, -1]]


def test_a_processed_track_with_a_gap_is_left_out_with_a_warning(tmp_path):
    path = layouts.write_sdd_processed(tmp_path)
    rewrite(path / "quad/video0/00000000_00.npz", traj_image=np.zeros_like)
    with pytest.warns(UserWarning, match="left out 1 samples"):
        assert len(whole_split(path, "test")) == 5


def test_aug_tmpd_drops_a_task_without_a_likely_path(tmp_path):
    path = layouts.write_aug_tmpd(tmp_path)
    before, focal = whole_split(path, "train"), np.load(path / "train/focal.npy")
    assert (before.passable == (np.load(path / "train/maps.npy")[:, 0] == 0)).all()
    focal[2] *= 0.9
    np.save(path / "train/focal.npy", focal)
    after = whole_split(path, "train")
    for name in ("image", "start", "probability"):
        np.testing.assert_array_equal(getattr(after, name), np.delete(getattr(before, name), 2, axis=0))


def test_aug_tmpd_prefers_stored_paths_and_reads_their_parts_in_order(tmp_path):
    path = layouts.write_aug_tmpd(tmp_path)
    expected = whole_split(path, "train")
    np.save(path / "train/focal.npy", np.zeros((8, 1, 64, 64)))
    for number, part in zip(
        (1, 2, 10, 11), np.split(path_masks(expected.reference, (64, 64)), 4), strict=True
    ):
        np.save(path / f"train/dijkstra_part{number}.npy", part)
    assert list(map(np.ndarray.tolist, cells_of(whole_split(path, "train")))) == list(
        map(np.ndarray.tolist, cells_of(expected))
    )
    (path / "train/dijkstra_part2.npy").unlink()
    assert "6 paths for 8 maps" in refusal(path)


def test_the_published_aug_tmpd_examples(shared):
    problems = whole_split(shared / "data/aug_tmpd", "test")
    assert len(problems) == 9
    assert_well_formed(problems)
    assert problems.probability[path_masks(problems.reference, (64, 64))].min() >= 0.95


def test_a_foreign_newer_or_linking_hdf5_file_is_refused(tmp_path):
    path = write_store(tmp_path)
    with h5py.File(shutil.copy(path, tmp_path / "linking.h5"), "r+") as file:
        del file["train/2/image"]
        file["train/2/image"] = h5py.ExternalLink(path, "train/2/image")
    assert "must hold its own data" in refusal(tmp_path / "linking.h5")
    for attributes, cause in (
        ({"version": 3}, "upgrade daastar"),
        ({"format": "other"}, "not a daastar store"),
    ):
        with h5py.File(path, "r+") as file:
            file.attrs.update(attributes)
        assert cause in refusal(path)


@pytest.mark.parametrize("kind", ["external", "virtual"])
def test_a_store_cannot_keep_its_arrays_in_other_files(kind, tmp_path):
    path = write_store(tmp_path)
    other = shutil.copy(path, tmp_path / "other.h5")
    with h5py.File(path, "r+") as file:
        shape = file.pop("train/2/image").shape
        if kind == "external":
            file.create_dataset("train/2/image", shape, np.uint8, external=str(other))
        else:
            layout = h5py.VirtualLayout(shape, np.uint8)
            layout[:] = h5py.VirtualSource(other, "train/2/image", shape)
            file.create_virtual_dataset("train/2/image", layout)
    assert "must hold its own data" in refusal(path)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [("policy", 8, "moves from 0 to 7"), ("scene", -1, "negative"), ("probability", np.nan, "NaN")],
)
def test_a_store_with_a_value_that_means_nothing_is_refused(name, value, cause, tmp_path):
    path = shutil.copy(STORED / "store_v1.h5", tmp_path)
    with h5py.File(path, "r+") as file:
        file[file.visit(lambda found: found if found.endswith(name) else None)][0] = value
    assert cause in refusal(path, "val" if name == "policy" else "test")


@pytest.mark.parametrize("write", [write_store, layouts.write_mpd])
def test_a_damaged_byte_is_noticed_or_changes_nothing(write, tmp_path):
    path, rng, refused = write(tmp_path), np.random.default_rng(0), 0
    content, expected = np.fromfile(path, np.uint8), whole_split(path, "train")
    for position in rng.choice(np.flatnonzero(content), 100):
        damaged = content.copy()
        damaged[position] ^= 1 << rng.integers(8)
        damaged.tofile(path)
        try:
            assert_same(whole_split(path, "train"), expected)
        except InputError as error:
            assert path.name in str(error)
            refused += 1
    assert refused > 20


@pytest.mark.parametrize("resident", [0, 1 << 30])
def test_warcraft_in_parts_is_one_array(tmp_path, monkeypatch, resident):
    folder = layouts.write_warcraft_vlastelica(tmp_path)
    whole = whole_split(folder, "train")
    maps = np.load(folder / "train_maps.npy")
    (folder / "train_maps.npy").unlink()
    for number in range(11):  # So part10 must come after part2.
        np.save(folder / f"train_maps_part{number}.npy", maps[:0])
    for number, part in zip((0, 2, 10), np.array_split(maps, 3), strict=True):
        np.save(folder / f"train_maps_part{number}.npy", part)
    monkeypatch.setattr(arrays, "RESIDENT_BYTES", resident)
    (parts,) = open_split(folder, "train")
    order = np.arange(len(maps))[::-1]
    assert np.array_equal(parts.take(order).image, whole.image[order])
    (folder / "train_maps_part2.npy").unlink()
    with pytest.raises(InputError, match="the array of all parts has the shape"):
        open_split(folder, "train")


@pytest.mark.parametrize(
    "name", ["mpd", "warcraft", "warcraft_vlastelica", "sdd_processed", "sdd_raw", "aug_tmpd"]
)
def test_a_download_unpacked_two_folders_deeper_is_found(tmp_path, name):
    written = getattr(layouts, f"write_{name}")(tmp_path / "written")
    deep = shutil.copytree(written if written.is_dir() else written.parent, tmp_path / "set/a/b")
    assert np.array_equal(
        whole_split(tmp_path / "set", "test").reference, whole_split(deep, "test").reference
    )
    assert sources.fingerprint(tmp_path / "set") == sources.fingerprint(written)
    assert set(sources.dataset_files(tmp_path / "set")) == {
        file for file in deep.rglob("*.*") if file.is_file()
    }
    shutil.copytree(deep, deep.with_name("c"))
    with pytest.raises(InputError, match=r"several datasets; give one of .*a/b, .*a/c"):
        open_split(tmp_path / "set", "test")


def test_a_box_whose_centre_is_just_off_the_image_is_kept(tmp_path):
    (video := tmp_path / "raw/inner/quad/video0").mkdir(parents=True)
    cv2.imwrite(str(video / "reference.jpg"), np.zeros((100, 300, 3), np.uint8))

    def cells(last):
        lines = (f'0 {x - 10} 40 {x + 10} 60 {n} 0 0 0 "Biker"' for n, x in enumerate((20, 150, last)))
        (video / "annotations.txt").write_text("\n".join(lines))
        return whole_split(
            shutil.make_archive(str(tmp_path / "raw"), "zip", tmp_path / "raw"), "test"
        ).reference

    assert np.array_equal(cells(304), cells(300))
    with pytest.raises(InputError, match="off the image"):
        cells(600)
