"""What must hold for any dataset."""

import numpy as np
import pytest

from daastar.data import SPLITS, open_split
from daastar.errors import InputError
from daastar.search.paths import path_lengths


def everything(problem_set):
    return problem_set.take(np.arange(len(problem_set)))


def whole_split(path, split, **options):
    (problem_set,) = open_split(path, split, **options)
    return everything(problem_set)


def cells_of(problems):
    return [
        path[:length]
        for path, length in zip(problems.reference, path_lengths(problems.reference), strict=True)
    ]


def assert_same(first, second):
    assert first.layout == second.layout
    np.testing.assert_equal(first.arrays(), second.arrays())


def assert_well_formed(problems):
    layout = problems.layout
    assert (problems.image.dtype, problems.start.dtype, problems.reference.dtype) == (
        layout.dtype,
        np.int64,
        np.int32,
    )
    assert problems.image.shape == (len(problems), *layout.image_shape)
    for path, start, goal, free in zip(
        cells_of(problems), problems.start, problems.goal, problems.free, strict=True
    ):
        assert (path[0] == start).all() and (path[-1] == goal).all()
        assert len(np.unique(path, axis=0)) == len(path)
        moves = abs(np.diff(path, axis=0))
        assert ((moves.sum(axis=1) if layout.neighbors == 4 else moves.max(axis=1, initial=0)) == 1).all()
        rows, cols = path.T
        assert free[rows, cols].all()
        assert layout.corner_cutting or (free[rows[1:], cols[:-1]] & free[rows[:-1], cols[1:]]).all()


def assert_no_image_is_shared(path, **options):
    """Not even flipped or rotated."""
    owners = {}
    for split in SPLITS:
        for problem_set in open_split(path, split, **options):
            for image in {image.tobytes(): image for image in everything(problem_set).image}.values():
                for view in (
                    np.rot90(side, turns, (1, 2)) for side in (image, image[:, ::-1]) for turns in range(4)
                ):
                    assert owners.setdefault((view.shape, view.tobytes()), split) == split
    assert set(owners.values()) == set(SPLITS)


def refusal(path, split="train", **options):
    with pytest.raises(InputError) as caught:
        whole_split(path, split, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)
