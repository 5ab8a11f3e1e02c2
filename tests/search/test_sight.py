import itertools
from fractions import Fraction

import numpy as np
import pytest

from daastar.search.lattice import make_lattice
from daastar.search.lines import draw_lines
from daastar.search.sight import POINT, cells_in_sight, first_hit

SHAPES = (1, 9, 11), (5, 6, 7)


def overlap(start, offset, cell, reach):
    """The shares of the move between which it is within `reach` of the cell on every axis, exactly."""
    enters, leaves = Fraction(0), Fraction(1)
    for at, by, centre in zip(map(Fraction, start), map(Fraction, offset), cell, strict=True):
        if by:
            one, other = sorted((centre - at + side) / by for side in (-reach, reach))
            enters, leaves = max(enters, one), min(leaves, other)
        elif abs(centre - at) >= reach:
            return 1, 0
    return enters, leaves


@pytest.mark.parametrize("shape", SHAPES)
def test_the_first_hit_is_the_blocked_cell_that_the_move_enters_first(shape):
    rng, hits = np.random.default_rng(0), 0
    for _ in range(60):
        free = rng.random(shape) > 0.1
        start, end = rng.uniform(-0.49, np.subtract(shape, 0.51), (2, 3))
        times = {
            cell: overlap(start, end - start, cell, Fraction(1, 2))
            for cell in map(tuple, np.argwhere(~free).tolist())
        }
        met = sorted((enters, cell) for cell, (enters, leaves) in times.items() if enters <= leaves)
        found, cell = first_hit(free, tuple(start), tuple(end - start), POINT)
        assert (cell if found else None) == (met[0][1] if met else None)
        hits += found
    assert 15 < hits < 45


@pytest.mark.parametrize("shape", SHAPES)
def test_cells_are_in_sight_by_a_sliding_box_or_by_the_drawn_line(shape):
    rng, lattice, answers = np.random.default_rng(1), make_lattice(shape, None, True), set()
    for _ in range(150):
        free, ends = rng.random(shape) > 0.06, rng.integers(shape, size=(2, 3))
        source, target = map(tuple, ends.tolist())
        times = [
            overlap(source, (ends[1] - ends[0]).tolist(), cell, 1) for cell in np.argwhere(~free).tolist()
        ]
        slides = not any(enters < leaves for enters, leaves in times)
        drawn = free.flat[draw_lines(lattice, np.ravel_multi_index(ends.T, shape))].all()
        assert [cells_in_sight(free, source, target, cutting) for cutting in (False, True)] == [slides, drawn]
        answers.add((slides, drawn))
    assert len(answers) == 3


def test_touching_a_corner_is_a_hit_and_so_is_leaving_the_map():
    free = np.array([[[1, 0], [1, 1]]], bool)
    assert first_hit(free, (0.0, 0.0, 0.0), (0.0, 1.0, 1.0), POINT) == (True, (0, 0, 1))
    for axis, far in itertools.product(range(3), (-1e9, 1e9)):
        assert first_hit(np.ones_like(free), (0.0, 0.0, 0.0), tuple(far * np.eye(3)[axis]), POINT)[0]
