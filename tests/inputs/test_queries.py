"""Awkward queries, through each kind of planner."""

import tracemalloc

import numpy as np
import pytest
import torch

from daastar import InputError, OnnxPlanner, Planner, PreparedMap, angular_astar, find_path
from tests.inputs.samples import STORED


@pytest.fixture(params=["exact", "learned", "onnx"])
def plan(request):
    if request.param == "onnx":
        return OnnxPlanner.load(STORED / "planner_v1.onnx").plan
    return find_path if request.param == "exact" else Planner.load(STORED / "planner_v1.safetensors").plan


def test_a_serpentine_corridor_is_followed_to_its_end(plan):
    grid = np.ones((64, 64), bool)
    grid[1::4, :-1] = grid[3::4, 1:] = False
    assert len(plan(grid, (0, 0), (63, 0)).cells) == grid.sum()


def test_start_equal_to_goal_is_a_path_of_one_cell(plan):
    found = plan(np.ones((3, 4), bool), (1, 2), (1, 2))
    assert (found.found, found.cells.tolist(), found.cost) == (True, [[1, 2]], 0)


def test_the_layer_marks_one_cell_where_start_is_goal():
    out = angular_astar(torch.ones(1, 3, 4), [[1, 2]], [[1, 2]])
    assert out.solved.all() and out.path.nonzero().tolist() == [[0, 1, 2]]


@pytest.mark.parametrize("end", ["start", "goal"])
@pytest.mark.parametrize(("point", "fault"), [((0, 1), "blocked on"), ((2, 0), "outside")])
def test_a_wrong_end_is_named_with_the_maps_size(plan, end, point, fault):
    with pytest.raises(InputError, match=rf"{end} \({point[0]}, {point[1]}\) is {fault} the 2 x 3 map"):
        plan([[1, 0, 1], [1, 1, 1]], **{"start": (0, 0), "goal": (0, 2), end: point})


@pytest.mark.parametrize("weighted", [False, True])
def test_a_thousand_short_queries_allocate_nothing_of_the_maps_size(weighted):
    rng = np.random.default_rng(0)
    prepared = PreparedMap(rng.uniform(1, 2, (1024, 1024)) if weighted else np.ones((1024, 1024), bool))
    starts = rng.integers(1014, size=(1000, 2))
    prepared.find_path((0, 0), (0, 10))
    tracemalloc.start()
    most = max(prepared.find_path((row, col), (row, col + 10)).expanded for row, col in starts)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert most < 1000 and peak < 1024**2
