import itertools

import numpy as np
import pytest

from daastar import InputError
from daastar.data import Layout, Problems, open_split
from daastar.data.augment import reflected
from daastar.data.datamodule import Batches, ProblemData
from daastar.search.paths import pad_paths, path_masks
from tests.layouts import write_mpd


@pytest.mark.parametrize("symmetry", list(itertools.product([False, True], repeat=3)))
def test_a_symmetry_moves_maps_and_paths_together(symmetry):
    paths = pad_paths([np.array([(0, 0), (0, 1), (1, 2)]), np.array([(2, 4), (1, 3)])])
    on_path = path_masks(paths, (3, 5))
    image = np.kron(on_path, np.ones((2, 2), np.uint8))[:, None].repeat(3, axis=1)
    ends = np.array([(0, 0), (2, 4)]), np.array([(1, 2), (1, 3)])
    moved = reflected(Problems(Layout((3, 6, 10), (3, 5)), image, *ends, paths, on_path), *symmetry)
    assert np.array_equal(path_masks(moved.reference, moved.layout.grid_shape), moved.passable)
    assert np.array_equal(moved.image[:, 0, ::2, ::2], moved.passable)
    assert moved.image.shape[1:] == moved.layout.image_shape
    assert np.array_equal(moved.reference[:, 0], moved.start)
    assert np.array_equal(moved.reference[[0, 1], [2, 1]], moved.goal)
    assert np.array_equal(moved.passable, on_path) == (not any(symmetry))


def test_an_epoch_holds_each_problem_once_and_never_mixes_sizes(tmp_path):
    sets = []
    for size in (16, 24):
        (tmp_path / str(size)).mkdir()
        sets += open_split(write_mpd(tmp_path / str(size), size), "val")
    batches = Batches(sets, 5)
    members = [tuple(member) for batch in batches.members for member in batch]
    assert sorted(members) == [
        (owner, index) for owner in range(len(sets)) for index in range(len(sets[owner]))
    ]
    assert {batches[number].image.shape[-1] for number in range(len(batches))} == {16, 24}


def test_workers_build_the_same_batches(tmp_path):
    path = str(write_mpd(tmp_path))
    alone, forked = (list(ProblemData(path, 2, num_workers=count).train_dataloader()) for count in (0, 2))
    for one, other in zip(alone, forked, strict=True):
        assert np.array_equal(one.image, other.image) and np.array_equal(one.reference, other.reference)


def test_starts_are_drawn_afresh_each_epoch(tmp_path):
    data = ProblemData(str(write_mpd(tmp_path)), 1000, symmetries=False, fresh_goals=False)
    batches = data.train_dataloader().dataset
    first, second = (
        {(*goal, *start) for goal, start in zip(b.goal, b.start, strict=True)}
        for b in (batches[0], batches[1])
    )
    assert first != second and {ends[:2] for ends in first} == {ends[:2] for ends in second}


def test_an_unknown_family_lists_the_known_ones(tmp_path):
    with pytest.raises(InputError, match="no family 'nope' in its train split, only "):
        ProblemData(str(write_mpd(tmp_path)), family="nope").train_dataloader()
